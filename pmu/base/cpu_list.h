#pragma once

#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace pmu {

using CpuList = std::set<int>;

// The largest NR_CPUS that Linux can be built with.
inline constexpr int kMaxCpus = 8192;

// Parses the kernel's form, "0-3,8". The empty text is the empty list.
absl::StatusOr<CpuList> ParseCpuList(absl::string_view text);

// The list in a sysfs file. Empty if there is no such file.
CpuList ReadCpuList(const std::string& path);

std::string FormatCpuList(const CpuList& cpus);

}  // namespace pmu
