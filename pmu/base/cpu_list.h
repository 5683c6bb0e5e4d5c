#pragma once

#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace pmu {

using CpuList = std::set<int>;

// The largest NR_CPUS that Linux can be built with.
inline constexpr int kMaxCpus = 8192;

// Of the CPUs from `first` to `last`, the first `used` of every `group`.
struct CpuRange {
  static constexpr int kLastPossible = -1;  // What the kernel's command line writes as N.

  int first = 0;
  int last = 0;
  int used = 1;
  int group = 1;

  bool DependsOnMachine() const { return first == kLastPossible || last == kLastPossible; }
  bool Contains(int cpu, int last_possible) const;
};

// Parses "0-3,8", taskset's "0-10:2", and the kernel's "4-N" and "0-15:2/4".
absl::StatusOr<std::vector<CpuRange>> ParseCpuRanges(absl::string_view text);

// The CPUs of those ranges that do not depend on the machine.
CpuList FixedCpusOf(const std::vector<CpuRange>& ranges);

// As ParseCpuRanges, but it refuses N. The empty text is the empty list.
absl::StatusOr<CpuList> ParseCpuList(absl::string_view text);

// The list in a sysfs file. Empty if there is no such file.
CpuList ReadCpuList(const std::string& path);

std::string FormatCpuList(const CpuList& cpus);

}  // namespace pmu
