#include "exporter/discover/cpu_times.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace exporter {

std::optional<Schedstat> ParseSchedstat(absl::string_view line) {
  const std::vector<absl::string_view> words = absl::StrSplit(line, ' ');
  Schedstat times;
  if (words.size() < 2 || !absl::SimpleAtoi(words[0], &times.used) ||
      !absl::SimpleAtoi(words[1], &times.delayed))
    return std::nullopt;
  return times;
}

std::optional<Schedstat> ReadSchedstat(const std::string& task_folder) {
  return ParseSchedstat(pmu::ReadValue(task_folder + "/schedstat"));
}

std::string FolderOfThread(const Instance& thread, const pmu::Roots& roots) {
  return absl::StrCat(roots.proc, "/", thread.process, "/task/", thread.id.first);
}

std::optional<std::uint64_t> NumberAfter(absl::string_view text, absl::string_view key) {
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    std::uint64_t number = 0;
    if (absl::ConsumePrefix(&line, key) && absl::ConsumePrefix(&line, " ") &&
        absl::SimpleAtoi(line, &number))
      return number;
  }
  return std::nullopt;
}

// In version 1, container runtimes and libvirt give a cgroup the same path in each hierarchy.
std::optional<std::uint64_t> UsedTimeOfCgroup(const Instance& cgroup, const pmu::Roots& roots) {
  if (const auto used =
          NumberAfter(pmu::ReadValue(cgroup.cgroup_directory + "/cpu.stat"), "usage_usec"))
    return *used * 1000;
  std::uint64_t used = 0;
  const std::string path =
      absl::StrCat(roots.sys, "/fs/cgroup/cpuacct", cgroup.cgroup_path, "/cpuacct.usage");
  return absl::SimpleAtoi(pmu::ReadValue(path), &used) ? std::optional(used) : std::nullopt;
}

std::uint64_t UsedTimeOf(const Instance& instance, const pmu::Roots& roots) {
  if (!instance.cgroup_directory.empty()) return UsedTimeOfCgroup(instance, roots).value_or(0);
  return ReadSchedstat(FolderOfThread(instance, roots)).value_or(Schedstat()).used;
}

}  // namespace exporter
