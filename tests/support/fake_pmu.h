#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "pmu/base/cpu_list.h"

namespace testing_support {

struct FakeEvent {
  std::uint32_t type = 0;    // For a generic event, that of its PMU.
  std::uint64_t config = 0;  // For a generic event, the native code.
  std::uint64_t config1 = 0;
  bool is_long = false;  // Arm's 64-bit count.
  bool excludes_guests = false;
  int cpu = 0;  // Where it is counting now.
  int tid = -1;
  int counter = -1;  // The general counter that it has now, if any.
};

// The counters of one kind of core or of an uncore unit, and the rules by which its driver hands
// them out.
struct FakePmu {
  // The events whose code lies in a range may use only some of the general counters.
  struct Limit {
    std::uint64_t bits = 0;  // The part of `config` that is compared.
    std::uint64_t first = 0;
    std::uint64_t last = 0;
    std::uint64_t counters = 0;
  };

  // The general counter of each event, or -1 for one that needs none. None if they do not all fit.
  // The check at opening, `is_validation`, leaves out Haswell's halving.
  std::optional<std::vector<int>> Assign(const std::vector<FakeEvent>& events,
                                         bool is_validation) const;

  // The pinned events on a CPU: the NMI watchdog's, and those of another user.
  std::vector<FakeEvent> Pinned(int cpu) const;

  int general = 0;
  std::vector<std::uint64_t> fixed;  // The code that each fixed counter takes.
  std::vector<Limit> limits;         // The first that matches holds.
  std::set<std::uint64_t> halving;   // While one of these counts, half of the counters are off.
  std::set<std::uint64_t> filtered;  // These share one register, so they must agree in config1.
  pmu::CpuList cpus;
  std::map<std::uint64_t, std::uint64_t> generic;  // From PERF_COUNT_HW_* to the native code.
  bool is_uncore = false;
  bool is_arm = false;
  bool has_long_counters = false;  // Without them, a long event takes two.
  bool has_watchdog = false;
  // As under KVM: if set, only so many general counters count at once. The newest events get none.
  std::optional<int> backed;
  int held = 0;          // General counters that another user has pinned.
  pmu::CpuList held_on;  // Empty means on every CPU.
};

bool IsTopdownMetric(std::uint64_t config);

}  // namespace testing_support
