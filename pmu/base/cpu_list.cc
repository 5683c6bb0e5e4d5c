#include "pmu/base/cpu_list.h"

#include <array>
#include <bitset>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "pmu/base/files.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"
#include "re2/re2.h"

namespace pmu {
namespace {

absl::StatusOr<CpuRange> ParseCpuRange(absl::string_view part) {
  static const RE2 kRange(
      R"((?i)\s*(?:all|(n|\+?\d+)(?:\s*-\s*(n|\+?\d+))?)(?:\s*:\s*(\d{1,4})(?:/(\d{1,4}))?)?\s*)");
  std::array<std::string, 4> words;
  CpuRange range{.last = CpuRange::kLastPossible};
  const auto read = [](const std::string& word, int& number) {
    if (word == "n" || word == "N") number = CpuRange::kLastPossible;
    return word.empty() || word == "n" || word == "N" || absl::SimpleAtoi(word, &number);
  };
  if (!RE2::FullMatch(std::string(part), kRange, words.data(), &words[1], &words[2], &words[3]) ||
      !read(words[0], range.first) || !read(words[1].empty() ? words[0] : words[1], range.last)) {
    return Invalid(Quoted(part), " is not a CPU number or range; write it like 0-3,8");
  }
  read(words[2], words[3].empty() ? range.group : range.used);
  read(words[3], range.group);
  if (range.group == 0 || range.used > range.group) {
    return Invalid("CPU range ", Quoted(part),
                   " has a bad step; write it like 0-10:2, or 0-15:2/4");
  }
  if (!range.DependsOnMachine() && range.first > range.last) {
    return Invalid("CPU range ", Quoted(part), " runs backwards; write ", range.last, "-",
                   range.first);
  }
  if (const int most = std::max(range.first, range.last); most >= kMaxCpus)
    return Invalid("there is no CPU ", most, "; the limit is ", kMaxCpus - 1);
  return range;
}

}  // namespace

bool CpuRange::Contains(int cpu, int last_possible) const {
  const int start = first == kLastPossible ? last_possible : first;
  const int end = last == kLastPossible ? last_possible : last;
  return cpu >= start && cpu <= end && (cpu - start) % group < used;
}

absl::StatusOr<std::vector<CpuRange>> ParseCpuRanges(absl::string_view text) {
  std::vector<CpuRange> ranges;
  for (const absl::string_view part : absl::StrSplit(text, ',', absl::SkipWhitespace())) {
    PMU_ASSIGN_OR_RETURN(const CpuRange range, ParseCpuRange(part));
    ranges.push_back(range);
  }
  return ranges;
}

absl::StatusOr<CpuList> ParseCpuList(absl::string_view text) {
  const absl::StatusOr<std::vector<CpuRange>> ranges = ParseCpuRanges(text);
  PMU_RETURN_IF_ERROR(ranges.status());
  if (std::ranges::any_of(*ranges, &CpuRange::DependsOnMachine))
    return Invalid("\"N\" and \"all\" cannot be used here; write a number");
  return FixedCpusOf(*ranges);
}

CpuList FixedCpusOf(const std::vector<CpuRange>& ranges) {
  using Bits = std::bitset<kMaxCpus>;
  Bits members;
  for (const CpuRange& range : ranges) {
    if (range.DependsOnMachine()) continue;
    // The pattern doubles at each step, so a file full of wide ranges is still read quickly.
    Bits pattern = ~Bits() >> (kMaxCpus - std::min(range.used, kMaxCpus));
    for (int width = range.group; width <= range.last - range.first; width *= 2)
      pattern |= pattern << width;
    members |= (pattern & ~Bits() >> (kMaxCpus - 1 - (range.last - range.first))) << range.first;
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
