#pragma once

#include <string>

#include "exporter/discover/labels.h"
#include "exporter/plan/host.h"

namespace exporter {

// What sysfs says that an uncore unit leads to, as labels: `pci_bus`, `nics` and `interfaces` for
// a PCIe stack, and `peer` for a link between sockets. Empty if it says nothing. `cpu` is one of
// `cpumask`, which has a CPU for each die.
Labels::Pairs ReadWiring(const Host& host, const std::string& unit, const pmu::CpuList& cpumask,
                         int cpu);

}  // namespace exporter
