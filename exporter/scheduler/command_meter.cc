#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"
#include "exporter/base/ticker.h"
#include "exporter/discover/cpu_times.h"
#include "exporter/discover/tasks/processes.h"
#include "exporter/scheduler/cpu_limits.h"
#include "exporter/scheduler/scheduler_events.h"
#include "exporter/scheduler/time_meters.h"

namespace exporter {
namespace {

// The CPU time of a child with that of its descendants, if it has ended. It is reaped unless the
// flags have WNOWAIT.
std::optional<std::uint64_t> UsedTimeOfEndedChild(pid_t child, int flags) {
  siginfo_t info{};
  rusage usage{};
  ::syscall(SYS_waitid, P_PID, child, &info, WEXITED | WNOHANG | flags, &usage);
  if (info.si_pid == 0) return std::nullopt;
  return absl::ToInt64Nanoseconds(absl::DurationFromTimeval(usage.ru_utime) +
                                  absl::DurationFromTimeval(usage.ru_stime));
}

std::set<int> ChildrenOf(const std::string& process_folder) {
  std::set<int> children;
  for (const TaskEntry& thread : ListTasks(process_folder + "/task")) {
    const std::string words =
        pmu::ReadValue(absl::StrCat(process_folder, "/task/", thread.id, "/children"));
    for (const absl::string_view word : absl::StrSplit(words, ' ')) {
      if (int child = 0; absl::SimpleAtoi(word, &child)) children.insert(child);
    }
  }
  return children;
}

// The kernel adds a task's CPU time to its parent's, but drops its waits when it ends. So the
// command's tasks are read again and again, and the CPU time shows how much of them that has
// caught.
class CommandTimes final : public InstanceMeter {
 public:
  CommandTimes(const pmu::Roots& roots, pid_t pid)
      : proc_(roots.proc),
        pid_(pid),
        before_exec_(ReadSchedstat(absl::StrCat(proc_, "/", pid))),
        limits_(roots),
        split_(limits_, absl::StrCat(proc_, "/", pid)),
        processes_{pid} {
    // The command's orphans then become our children, and do not take their CPU time to init.
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  }

  // It is called once, when the command has ended.
  void Read(DeltaAccumulator& counts) override {
    ticker_.reset();
    ReadTasks();
    Schedstat seen;
    std::uint64_t of_busiest = 0;
    for (const auto& [task, times] : tasks_) {
      seen = {seen.used + times.used, seen.delayed + times.delayed};
      of_busiest = std::max(of_busiest, times.used);
    }
    const std::uint64_t used =
        std::max(seen.used, UsedTimeOfEndedChild(pid_, WNOWAIT).value_or(0) + of_ended_orphans_);
    Schedstat before = before_exec_.value_or(Schedstat());
    counts.AddReported(kUsedTime, RiseTo(used, before.used));
    constexpr std::uint64_t kTrifle = 5'000'000;
    if (before_exec_ && used - seen.used <= std::max(used / 20, kTrifle)) {
      limits_.Forget();
      return split_.Add({of_busiest, RiseTo(seen.delayed, before.delayed)}, {}, counts);
    }
    const Reason why = before_exec_ ? Reason(Cause::kBriefTasks,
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
    std::set<int> orphans = ChildrenOf(proc_ + "/self");
    for (const int child : first_children_) orphans.erase(child);
    processes_.insert(orphans.begin(), orphans.end());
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
        if (processes_.insert(child).second) pending.push_back(child);
      }
    }
    for (const int orphan : orphans)
      of_ended_orphans_ += UsedTimeOfEndedChild(orphan, 0).value_or(0);
  }

  const std::string proc_;
  const pid_t pid_;
  const std::optional<Schedstat> before_exec_;
  const std::set<int> first_children_ = ChildrenOf(proc_ + "/self");
  // These five are the ticker's while it exists.
  CpuLimits limits_;
  DelaySplit split_;
  std::set<int> processes_;
  std::map<int, Schedstat> tasks_;
  std::uint64_t of_ended_orphans_ = 0;
  std::optional<Ticker> ticker_{std::in_place, "pmu-tasks", std::chrono::milliseconds(25),
                                [this] { ReadTasks(); }};
};

struct CommandTimeMeter final : Meter {
  explicit CommandTimeMeter(pmu::Roots of) : roots(std::move(of)) {}

  void Refresh(pmu::Nanos /*now*/) override {}
  std::unique_ptr<InstanceMeter> Start(const Instance& command,
                                       DeltaAccumulator& /*counts*/) override {
    return std::make_unique<CommandTimes>(roots, static_cast<pid_t>(command.id.first));
  }

  const pmu::Roots roots;
};

}  // namespace

std::unique_ptr<Meter> MakeCommandTimeMeter(const pmu::Roots& roots) {
  return std::make_unique<CommandTimeMeter>(roots);
}

}  // namespace exporter
