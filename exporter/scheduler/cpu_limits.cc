#include "exporter/scheduler/cpu_limits.h"

#include <unistd.h>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "exporter/discover/cpu_times.h"
#include "exporter/scheduler/scheduler_events.h"

namespace exporter {
namespace {

std::optional<std::uint64_t> ThrottledIn(const std::string& text) {
  if (const auto microseconds = NumberAfter(text, "throttled_usec")) return *microseconds * 1000;
  return NumberAfter(text, "throttled_time");
}

std::uint64_t RiseFrom(std::uint64_t from, std::uint64_t to) { return to - std::min(from, to); }

}  // namespace

CpuLimits::CpuLimits(const pmu::Roots& roots) : root_(roots.sys + "/fs/cgroup") {
  is_version_1_ = ::access((root_ + "/cpu/cpu.shares").c_str(), F_OK) == 0;
  if (is_version_1_) root_ += "/cpu";
}

const CpuLimit& CpuLimits::Of(const std::string& path) {
  const auto [known, is_new] = by_path_.try_emplace(path);
  CpuLimit& limit = known->second;
  if (!is_new || path.empty()) return limit;  // The root has none.
  const std::string folder = root_ + path;
  const std::string stat = pmu::ReadValue(folder + "/cpu.stat");
  const std::optional<std::uint64_t> throttled = ThrottledIn(stat);
  if (!throttled) return limit;
  limit = {.throttled = *throttled,
           .throttled_periods = NumberAfter(stat, "nr_throttled").value_or(0),
           .throttled_by_any = ThrottledIn(pmu::ReadValue(folder + "/cpu.stat.local"))};
  if (limit.throttled_periods == 0) return limit;
  const std::string quota =
      pmu::ReadValue(folder + (is_version_1_ ? "/cpu.cfs_quota_us" : "/cpu.max"));
  if (absl::SimpleAtoi(quota.substr(0, quota.find(' ')), &limit.quota)) limit.quota *= 1000;
  return limit;
}

std::vector<CpuLimit> CpuLimits::OfAndAbove(std::string path) {
  std::vector<CpuLimit> limits;
  for (; !path.empty(); path.resize(path.rfind('/'))) limits.push_back(Of(path));
  return limits;
}

std::vector<std::string> CpuLimits::ChildrenOf(const std::string& path) const {
  std::vector<std::string> children;
  pmu::VisitDirectory(root_ + path, [&](const dirent& entry) {
    if (entry.d_type == DT_DIR) children.push_back(path + "/" + entry.d_name);
  });
  return children;
}

std::optional<std::string> CpuLimits::PathOfTask(const std::string& task_folder) {
  const std::string text = pmu::ReadValue(task_folder + "/cgroup");
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() < 3 || !fields[2].starts_with('/')) continue;
    if (is_version_1_ ? !absl::StrContains("," + fields[1] + ",", ",cpu,") : !fields[1].empty())
      continue;
    if (!fields[2].starts_with("/..")) return std::string(absl::StripSuffix(fields[2], "/"));
    if (foreign_paths_.size() > 4096) foreign_paths_.clear();
    const auto [known, is_new] = foreign_paths_.try_emplace(fields[2]);
    return is_new ? known->second = FromOtherNamespace(fields[2]) : known->second;
  }
  return "";  // The task has ended, or the kernel has no cgroups.
}

// In a container, /proc gives the way from the container's own cgroup, which hides the part of the
// path that the two have in common.
std::optional<std::string> CpuLimits::FromOtherNamespace(absl::string_view path) const {
  constexpr int kMostHidden = 6;
  while (absl::ConsumePrefix(&path, "/..")) continue;
  std::vector<std::string> places = {""};
  for (int hidden = 0; hidden <= kMostHidden; ++hidden) {
    std::vector<std::string> below;
    for (const std::string& place : places) {
      const std::string whole = absl::StrCat(place, path);
      if (::access((root_ + whole + "/cgroup.procs").c_str(), F_OK) == 0) return whole;
      std::ranges::move(ChildrenOf(place), std::back_inserter(below));
    }
    places = std::move(below);
  }
  return std::nullopt;
}

Reason SharedLimit::Why() {
  return {Cause::kSharedLimit,
          "some instances are throttled by a CPU limit that they share with other threads or "
          "cgroups, and the "
          "kernel's files do not tell each one's part. "
          "So they have no throttled time, and no wait. Count their process or cgroup with BPF"};
}

DelaySplit::DelaySplit(CpuLimits& limits, std::string task_folder)
    : limits_(limits), task_folder_(std::move(task_folder)) {
  FollowMoves();
  last_ = limits_.OfAndAbove(path_.value_or(""));
}

void DelaySplit::FollowMoves() {
  std::optional<std::string> path = limits_.PathOfTask(task_folder_);
  // Version 1 shows a task that has ended in the root.
  if (path == path_ || path == "") return;
  path_ = std::move(path);
  // A task mostly moves to a cgroup that was made for it.
  last_.assign(std::ranges::count(path_.value_or(""), '/'), {});
}

std::uint64_t DelaySplit::FollowLimits(std::uint64_t used) {
  FollowMoves();
  const std::vector<CpuLimit> before = std::exchange(last_, limits_.OfAndAbove(path_.value_or("")));
  std::uint64_t throttled = 0;
  const CpuLimit* strictest = nullptr;
  std::uint64_t periods = 0;
  for (std::size_t level = 0; level < last_.size(); ++level) {
    const std::uint64_t rise = RiseFrom(before[level].throttled, last_[level].throttled);
    if (rise <= throttled) continue;
    throttled = rise;
    strictest = &last_[level];
    periods = RiseFrom(before[level].throttled_periods, strictest->throttled_periods);
  }
  if (strictest == nullptr) return 0;
  constexpr std::uint64_t kPeriodsToJudge = 8;
  used_ += used;
  quota_spent_ += periods * strictest->quota;
  if (quota_spent_ >= kPeriodsToJudge * strictest->quota) {
    is_alone_ = used_ + strictest->quota >= quota_spent_ / 10 * 9;
    used_ = quota_spent_ = 0;
  }
  return std::max(throttled, RiseFrom(before[0].throttled_by_any.value_or(0),
                                      last_[0].throttled_by_any.value_or(0)));
}

void DelaySplit::Add(Increase increase, pmu::Nanos now, DeltaAccumulator& counts) {
  const bool has_run = increase.used > 0 || increase.delayed > 0;
  const std::uint64_t throttled =
      has_run ? std::min(FollowLimits(increase.used), increase.delayed) : 0;
  if (throttled > 0 && !is_alone_) shared_.Note(now);
  if (path_ && !shared_.HoldsAt(now)) {
    counts.AddReported(kWaitTime, increase.delayed - throttled);
    return counts.AddReported(kThrottledTime, throttled);
  }
  const Reason why =
      path_
          ? SharedLimit::Why()
          : Reason(Cause::kNoSchedulerTimes,
                   "a thread's cgroup cannot be found, so waiting cannot be told from throttling. "
                   "Mount the host's /sys, and check --path.sysfs");
  counts.MarkLack(kWaitTime, why);
  counts.MarkLack(kThrottledTime, why);
}

}  // namespace exporter
