#pragma once

#include <map>
#include <string>

#include "pmu/machine/machine.h"
#include "pmu/machine/topology.h"

namespace exporter {

// Numbers that formulas take by name. NaN means unknown.
using NamedValues = std::map<std::string, double>;

// All that a formula can name as host.NAME, for one kind of core. A machine from the catalog has no
// topology, so only its SMT is known.
NamedValues HostValues(const pmu::Machine& machine, const pmu::Core& core,
                       const pmu::Topology& topology);

}  // namespace exporter
