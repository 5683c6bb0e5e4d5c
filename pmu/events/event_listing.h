#pragma once

#include <string>
#include <vector>

#include "pmu/events/event.h"
#include "pmu/machine/machine.h"

namespace pmu {

struct ListedEvent {
  Event event;
  std::string unit;  // arch, fixed, model or misc.
  std::string description;
};

// Every named event of a machine but its tracepoints, once for each kind of core that has it. Of
// a family of uncore units, only the first is listed.
std::vector<ListedEvent> ListEvents(const Machine& machine);

// "event=0x28, umask=0x07", in the terms of the event's source.
std::string DescribeEvent(const Machine& machine, const Event& event);

}  // namespace pmu
