#include <unistd.h>

#include "exporter/discover/cpu_times.h"
#include "exporter/scheduler/cpu_limits.h"
#include "exporter/scheduler/last_stretch.h"
#include "exporter/scheduler/scheduler_events.h"
#include "exporter/scheduler/time_meters.h"

namespace exporter {
namespace {

class ThreadTimeMeter final : public Meter {
 public:
  explicit ThreadTimeMeter(const pmu::Roots& roots) : roots_(roots), limits_(roots) {}

  void Refresh(pmu::Nanos now) override {
    now_ = now;
    limits_.Forget();
  }

  std::unique_ptr<InstanceMeter> Start(const Instance& thread, DeltaAccumulator& counts) override {
    auto meter = std::make_unique<OfThread>(*this, FolderOfThread(thread, roots_));
    meter->Read(counts);
    return meter;
  }

  bool accounts_for_time() const override { return true; }

 private:
  class OfThread final : public InstanceMeter {
   public:
    OfThread(ThreadTimeMeter& all, std::string folder)
        : all_(all), folder_(std::move(folder)), split_(all.limits_, folder_), stretch_(all.now_) {}

    void Read(DeltaAccumulator& counts) override {
      const std::optional<Schedstat> times = ReadSchedstat(folder_);
      if (!times && !last_ && ::access(folder_.c_str(), F_OK) == 0) {
        for (const char* event : {kUsedTime, kWaitTime, kThrottledTime})
          counts.MarkLack(event, NoSchedstat());
        return;
      }
      if (!last_) last_ = times.value_or(Schedstat());
      const Schedstat latest = times.value_or(*last_);  // It may have ended.
      const DelaySplit::Increase increase{RiseTo(latest.used, last_->used),
                                          RiseTo(latest.delayed, last_->delayed)};
      AddUsedTime(increase.used, counts);
      split_.Add(increase, all_.now_, counts);
      is_idle_ = increase.used == 0;
      if (!times) return stretch_.End(all_.now_, counts);
      stretch_.AddUsed(increase.used, all_.now_);
    }

    void NoteRunTime(std::uint64_t time) override { stretch_.NoteRunTime(time); }
    std::uint64_t accounted_time() const override { return stretch_.accounted_time(); }

    void Poll(DeltaAccumulator& counts, bool is_among_many) override {
      if (!is_among_many || !is_idle_) Read(counts);
    }

   private:
    ThreadTimeMeter& all_;
    const std::string folder_;
    DelaySplit split_;
    LastStretch stretch_;
    std::optional<Schedstat> last_;
    bool is_idle_ = false;
  };

  const pmu::Roots roots_;
  CpuLimits limits_;
  pmu::Nanos now_{};
};

}  // namespace

Reason NoSchedstat() {
  return {Cause::kNoSchedulerTimes,
          "/proc has no schedstat for a thread. The kernel must be built with CONFIG_SCHED_INFO"};
}

std::unique_ptr<Meter> MakeThreadTimeMeter(const pmu::Roots& roots) {
  return std::make_unique<ThreadTimeMeter>(roots);
}

}  // namespace exporter
