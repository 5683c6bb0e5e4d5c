#pragma once

#include <cstddef>

#include "exporter/config/target_kind.h"
#include "pmu/perf/kernel.h"

namespace exporter {

struct GroupLayout;

// The most hardware groups of ours that can take turns in one place, over all targets.
struct OwnGroups {
  std::size_t on_cpus = 0;
  std::size_t on_threads = 0;
  std::size_t on_units = 0;
  pmu::Nanos rotation{};  // How long a turn on a core takes.

  void Add(const GroupLayout& layout);

  // A group of this kind of target runs for at least one in so many turns, unless another program
  // interferes.
  std::size_t TurnsOf(const TargetKind& kind) const;
};

}  // namespace exporter
