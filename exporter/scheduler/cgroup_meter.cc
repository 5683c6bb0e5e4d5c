#include "exporter/discover/cpu_times.h"
#include "exporter/scheduler/cpu_limits.h"
#include "exporter/scheduler/last_stretch.h"
#include "exporter/scheduler/scheduler_events.h"
#include "exporter/scheduler/time_meters.h"

namespace exporter {
namespace {

class CgroupTimeMeter final : public Meter {
 public:
  explicit CgroupTimeMeter(const pmu::Roots& roots) : roots_(roots), limits_(roots) {}

  void Refresh(pmu::Nanos now) override {
    now_ = now;
    limits_.Forget();
  }

  std::unique_ptr<InstanceMeter> Start(const Instance& cgroup, DeltaAccumulator& counts) override {
    auto meter = std::make_unique<OfCgroup>(*this, cgroup);
    meter->MarkLacks(counts);
    return meter;
  }

 private:
  class OfCgroup final : public InstanceMeter {
   public:
    OfCgroup(CgroupTimeMeter& all, const Instance& cgroup)
        : all_(all),
          cgroup_{.cgroup_directory = cgroup.cgroup_directory, .cgroup_path = cgroup.cgroup_path},
          used_(UsedTimeOfCgroup(cgroup, all.roots_)),
          stretch_(all.now_) {
      FollowThrottling();
    }

    void Read(DeltaAccumulator& counts) override {
      const std::optional<std::uint64_t> total = UsedTimeOfCgroup(cgroup_, all_.roots_);
      const std::uint64_t used = used_ ? RiseTo(total.value_or(0), *used_) : 0;
      if (total) stretch_.AddUsed(used, all_.now_);
      if (used_ && !total) stretch_.End(all_.now_, counts);
      is_idle_ = used_ && used == 0;
      AddUsedTime(used, counts);
      counts.AddReported(kThrottledTime, is_idle_ ? 0 : FollowThrottling());
      MarkLacks(counts);
    }

    void NoteRunTime(std::uint64_t time) override { stretch_.NoteRunTime(time); }

    void Poll(DeltaAccumulator& counts, bool is_among_many) override {
      if (!is_among_many || !is_idle_) Read(counts);
    }

    void MarkLacks(DeltaAccumulator& counts) const {
      static const Reason kNeedsBpf(
          Cause::kWaitsNeedBpf,
          "only BPF can tell how long a cgroup's tasks wait for a CPU, "
          "and this target counts by events. Allow BPF, and do not set method: events. If BPF was "
          "refused, the log and doctor give the reason with the target's method");
      counts.MarkLack(kWaitTime, kNeedsBpf);
      counts.MarkLack(kWaitByCulprit, kNeedsBpf);
      if (shared_.HoldsAt(all_.now_)) counts.MarkLack(kThrottledTime, SharedLimit::Why());
      if (used_) return;
      counts.MarkLack(kUsedTime, {Cause::kNoSchedulerTimes,
                                  "a cgroup has neither cpu.stat with usage_usec, nor a cgroup of "
                                  "the same path under cpuacct. Count it with BPF"});
    }

   private:
    struct Throttled {
      std::uint64_t by_own_limit = 0;
      std::uint64_t by_any_limit = 0;
    };
    using ByPath = std::map<std::string, Throttled>;

    std::uint64_t FollowThrottling() {
      const std::vector<CpuLimit> limits = all_.limits_.OfAndAbove(cgroup_.cgroup_path);
      std::uint64_t above = 0;
      for (std::size_t level = 1; level < limits.size(); ++level) above += limits[level].throttled;
      const bool is_throttled_above = above > above_.value_or(above);
      above_ = above;
      if (is_throttled_above && !limits[0].throttled_by_any) shared_.Note(all_.now_);
      const ByPath before = std::exchange(throttled_, {});
      const Throttled rise = RiseBelow(cgroup_.cgroup_path, before);
      return std::max(rise.by_own_limit, rise.by_any_limit);
    }

    // cpu.stat leaves out the limits below a cgroup, as those of a pod's containers. A parent and
    // its children are mostly throttled at the same time, so the larger figure stands for both.
    // What a limit above has throttled is in the local figure of each child, and counts once.
    Throttled RiseBelow(const std::string& path, const ByPath& before) {
      const CpuLimit limit = all_.limits_.Of(path);
      const Throttled now{limit.throttled, limit.throttled_by_any.value_or(0)};
      if (now.by_own_limit > 0 || now.by_any_limit > 0) throttled_[path] = now;
      Throttled below;
      for (const std::string& child : all_.limits_.ChildrenOf(path)) {
        const Throttled rise = RiseBelow(child, before);
        below = {below.by_own_limit + rise.by_own_limit,
                 std::max(below.by_any_limit, rise.by_any_limit)};
      }
      Throttled last = before.contains(path) ? before.at(path) : Throttled();
      return {std::max(RiseTo(now.by_own_limit, last.by_own_limit), below.by_own_limit),
              std::max(RiseTo(now.by_any_limit, last.by_any_limit), below.by_any_limit)};
    }

    CgroupTimeMeter& all_;
    const Instance cgroup_;
    std::optional<std::uint64_t> used_;
    LastStretch stretch_;
    ByPath throttled_;
    std::optional<std::uint64_t> above_;  // The throttled time of its ancestors.
    SharedLimit shared_;
    bool is_idle_ = false;
  };

  const pmu::Roots roots_;
  CpuLimits limits_;
  pmu::Nanos now_{};
};

}  // namespace

std::unique_ptr<Meter> MakeCgroupTimeMeter(const pmu::Roots& roots) {
  return std::make_unique<CgroupTimeMeter>(roots);
}

}  // namespace exporter
