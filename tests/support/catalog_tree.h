#pragma once

#include <string>

#include "pmu/machine/catalog.h"

namespace testing_support {

// A host tree with SMT and the NMI watchdog on, one core of each kind, and the catalog's sources.
// It needs the test data, for the vendor's limits on counters.
std::string TreeOf(const pmu::CpuModel& model);

}  // namespace testing_support
