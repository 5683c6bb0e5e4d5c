#pragma once

#include <memory>

#include "pmu/machine.h"
#include "pmu/topology.h"

namespace exporter {

// The machine as it was last seen.
struct Host {
  std::shared_ptr<const pmu::Machine> machine;
  pmu::Topology topology;

  const pmu::Roots& roots() const { return machine->roots; }
};

}  // namespace exporter
