#pragma once

#include "exporter/count/backend.h"
#include "pmu/perf/descriptor_budget.h"

namespace exporter {

// Counts cgroups or processes with one set of groups on each CPU, whose counts a BPF program
// charges to whatever runs there. The build takes it from charging/, or without clang from absent/.
class BpfBackend : public ReplaceableBackend {
 public:
  // The Problem for which the last Survey could not load the program. Nothing counts then.
  virtual absl::Status refusal() const PMU_REQUIRES(change_mutex) = 0;
};

std::unique_ptr<BpfBackend> MakeBpfBackend(pmu::DescriptorBudget& kernel);

}  // namespace exporter
