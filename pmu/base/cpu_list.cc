#include "pmu/base/cpu_list.h"

#include <bitset>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "pmu/base/files.h"
#include "pmu/base/text.h"

namespace pmu {

absl::StatusOr<CpuList> ParseCpuList(absl::string_view text) {
  std::bitset<kMaxCpus> members;
  for (const absl::string_view part : absl::StrSplit(text, ',', absl::SkipWhitespace())) {
    const std::vector<absl::string_view> ends = absl::StrSplit(part, '-');
    unsigned first = 0;
    unsigned last = 0;
    if (ends.size() > 2 || !absl::SimpleAtoi(ends.front(), &first) ||
        !absl::SimpleAtoi(ends.back(), &last)) {
      return absl::InvalidArgumentError(
          absl::StrCat(Quoted(part), " is not a CPU number or range; write it like 0-3,8"));
    }
    if (first > last) {
      return absl::InvalidArgumentError(
          absl::StrCat("CPU range ", Quoted(part), " runs backwards; write ", last, "-", first));
    }
    if (last >= kMaxCpus) {
      return absl::InvalidArgumentError(
          absl::StrCat("there is no CPU ", last, "; the limit is ", kMaxCpus - 1));
    }
    members |= ~std::bitset<kMaxCpus>() >> (kMaxCpus - 1 - (last - first)) << first;
  }
  CpuList cpus;
  const std::size_t count = members.count();
  for (int cpu = 0; cpus.size() < count; ++cpu) {
    if (members[cpu]) cpus.insert(cpus.end(), cpu);
  }
  return cpus;
}

CpuList ReadCpuList(const std::string& path) {
  return ParseCpuList(ReadValue(path)).value_or(CpuList{});
}

std::string FormatCpuList(const CpuList& cpus) {
  std::string text;
  for (auto cpu = cpus.begin(); cpu != cpus.end();) {
    const int first = *cpu;
    int last = first;
    while (++cpu != cpus.end() && *cpu == last + 1) ++last;
    absl::StrAppend(&text, text.empty() ? "" : ",", first);
    if (last > first) absl::StrAppend(&text, "-", last);
  }
  return text;
}

}  // namespace pmu
