#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "exporter/series/delta_accumulator.h"
#include "pmu/base/files.h"

namespace exporter {

// What one cgroup's files tell of its CPU limit. Times are in nanoseconds.
struct CpuLimit {
  std::uint64_t throttled = 0;  // By its own limit, summed over CPUs.
  std::uint64_t throttled_periods = 0;
  std::uint64_t quota = 0;                        // For each period.
  std::optional<std::uint64_t> throttled_by_any;  // Also by a limit above it. From Linux 6.6.
};

// Reads the hierarchy that has the cpu controller, each file once between two calls of Forget.
class CpuLimits {
 public:
  explicit CpuLimits(const pmu::Roots& roots);

  void Forget() { by_path_.clear(); }

  // Paths are as in CgroupPlace.
  const CpuLimit& Of(const std::string& path);
  std::vector<CpuLimit> OfAndAbove(std::string path);
  std::vector<std::string> ChildrenOf(const std::string& path) const;
  // None if its cgroup cannot be found.
  std::optional<std::string> PathOfTask(const std::string& task_folder);

 private:
  std::optional<std::string> FromOtherNamespace(absl::string_view path) const;

  std::string root_;
  bool is_version_1_ = false;
  std::map<std::string, CpuLimit> by_path_;
  std::map<std::string, std::optional<std::string>, std::less<>> foreign_paths_;
};

// Holds while a limit that is shared with others has throttled, and for a while after that, so that
// no range of a query takes a counter that stood still for a whole one.
class SharedLimit {
 public:
  void Note(pmu::Nanos now) { until_ = now + std::chrono::minutes(2); }
  bool HoldsAt(pmu::Nanos now) const { return now < until_; }
  static Reason Why();

 private:
  pmu::Nanos until_{};
};

// Splits a task's delay into waiting and throttling. The cgroup's throttled time is the task's own
// only if that task has used up the quota by itself.
class DelaySplit {
 public:
  struct Increase {
    std::uint64_t used = 0;  // By the busiest of the tasks.
    std::uint64_t delayed = 0;
  };

  // Looks up the task's cgroup, and takes the baseline.
  DelaySplit(CpuLimits& limits, std::string task_folder);

  void FollowMoves();  // Add does this too.
  void Add(Increase increase, pmu::Nanos now, DeltaAccumulator& counts);

 private:
  // Returns the throttled time since the last call.
  std::uint64_t FollowLimits(std::uint64_t used);

  CpuLimits& limits_;
  const std::string task_folder_;
  std::optional<std::string> path_ = "";
  std::vector<CpuLimit> last_;
  // Since it was last judged whether the task is alone under its limit.
  std::uint64_t used_ = 0;
  std::uint64_t quota_spent_ = 0;
  bool is_alone_ = true;
  SharedLimit shared_;
};

}  // namespace exporter
