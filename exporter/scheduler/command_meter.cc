#include "exporter/base/ticker.h"
#include "exporter/discover/cpu_times.h"
#include "exporter/discover/tasks/processes.h"
#include "exporter/scheduler/cpu_limits.h"
#include "exporter/scheduler/process_family.h"
#include "exporter/scheduler/scheduler_events.h"
#include "exporter/scheduler/time_meters.h"

namespace exporter {
namespace {

// The kernel adds a task's CPU time to its parent's, but drops its waits when it ends. So the
// command's tasks are read again and again, and the CPU time shows how much of them that has
// caught.
class CommandTimes final : public InstanceMeter {
 public:
  CommandTimes(const pmu::Roots& roots, pid_t pid, std::unique_ptr<ProcessFamily> family)
      : proc_(roots.proc),
        family_(std::move(family)),
        limits_(roots),
        split_(limits_, absl::StrCat(proc_, "/", pid)),
        processes_{pid} {
    ReadTasks();
    before_ = tasks_;
    // What a thread does after its last reading is lost, so a young command is read more often.
    ticker_.emplace("pmu-tasks", pmu::Nanos(), [this, start = std::chrono::steady_clock::now()] {
      ReadTasks();
      return std::clamp<pmu::Nanos>((std::chrono::steady_clock::now() - start) / 50,
                                    std::chrono::milliseconds(3), std::chrono::milliseconds(25));
    });
  }

  // It is called once, at the end.
  void Read(DeltaAccumulator& counts) override {
    ticker_.reset();
    ReadTasks();
    const bool has_schedstat = !before_.empty();
    Schedstat seen;
    std::uint64_t of_busiest = 0;
    for (const auto& [task, times] : tasks_) {
      Schedstat& before = before_[task];
      const std::uint64_t used = RiseTo(times.used, before.used);
      seen = {seen.used + used, seen.delayed + RiseTo(times.delayed, before.delayed)};
      of_busiest = std::max(of_busiest, used);
    }
    const std::uint64_t used = std::max(seen.used, family_->Used());
    counts.AddReported(kUsedTime, used);
    if (has_schedstat && used - seen.used <= std::max(used / 20, family_->Precision())) {
      limits_.Forget();
      return split_.Add({of_busiest, seen.delayed}, {}, counts);
    }
    const Reason why = has_schedstat ? Reason(Cause::kBriefTasks,
                                              "over 5% of the command's CPU time went to threads "
                                              "that ended before their waits could be read. "
                                              "For the waits of such a command, count it with the "
                                              "daemon, on a target with processes")
                                     : NoSchedstat();
    counts.MarkLack(kWaitTime, why);
    counts.MarkLack(kThrottledTime, why);
  }

 private:
  void ReadTasks() {
    split_.FollowMoves();
    family_->AddStrays(processes_);
    std::vector<int> pending(processes_.begin(), processes_.end());
    while (!pending.empty()) {
      const std::string folder = absl::StrCat(proc_, "/", pending.back());
      const std::vector<TaskEntry> threads = ListTasks(folder + "/task");
      if (threads.empty()) processes_.erase(pending.back());
      pending.pop_back();
      for (const TaskEntry& thread : threads) {
        if (const auto times = ReadSchedstat(absl::StrCat(folder, "/task/", thread.id)))
          tasks_[thread.id] = *times;
      }
      for (const int child : ChildrenOf(folder)) {
        if (family_->IsMember(child) && processes_.insert(child).second) pending.push_back(child);
      }
    }
    family_->AfterReading();
  }

  const std::string proc_;
  std::map<int, Schedstat> before_;
  // These five are the ticker's while it exists.
  const std::unique_ptr<ProcessFamily> family_;
  CpuLimits limits_;
  DelaySplit split_;
  std::set<int> processes_;
  std::map<int, Schedstat> tasks_;
  std::optional<Ticker> ticker_;
};

// A running process has an instance for each thread. The first gives the times of them all.
class CommandTimeMeter final : public Meter {
 public:
  explicit CommandTimeMeter(pmu::Roots roots) : roots_(std::move(roots)) {}

  void Refresh(pmu::Nanos /*now*/) override {}
  std::unique_ptr<InstanceMeter> Start(const Instance& thread,
                                       DeltaAccumulator& /*counts*/) override {
    struct Silent final : InstanceMeter {
      void Read(DeltaAccumulator& /*counts*/) override {}
    };
    if (std::exchange(has_started_, true)) return std::make_unique<Silent>();
    const pid_t pid = thread.process;
    const bool is_ours = thread.placements[0].site.start == pmu::Site::Start::kAtExec;
    return std::make_unique<CommandTimes>(
        roots_, pid, is_ours ? FamilyOfCommand(roots_, pid) : FamilyOfRunning(roots_, pid));
  }

 private:
  const pmu::Roots roots_;
  bool has_started_ = false;
};

}  // namespace

std::unique_ptr<Meter> MakeCommandTimeMeter(const pmu::Roots& roots) {
  return std::make_unique<CommandTimeMeter>(roots);
}

}  // namespace exporter
