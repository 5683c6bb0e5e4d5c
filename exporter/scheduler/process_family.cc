#include "exporter/scheduler/process_family.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"
#include "exporter/discover/cpu_times.h"
#include "exporter/discover/tasks/processes.h"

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

class OwnCommand final : public ProcessFamily {
 public:
  OwnCommand(const std::string& proc, pid_t pid)
      : own_folder_(proc + "/self"),
        pid_(pid),
        before_exec_(ReadSchedstat(absl::StrCat(proc, "/", pid)).value_or(Schedstat()).used) {
    // The command's orphans then become our children, and do not take their CPU time to init.
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  }

  void AddStrays(std::set<int>& processes) override {
    orphans_ = ChildrenOf(own_folder_);
    for (const int child : first_children_) orphans_.erase(child);
    processes.insert(orphans_.begin(), orphans_.end());
  }
  void AfterReading() override {
    for (const int orphan : orphans_)
      of_ended_orphans_ += UsedTimeOfEndedChild(orphan, 0).value_or(0);
  }
  std::uint64_t Used() const override {
    const std::uint64_t all = UsedTimeOfEndedChild(pid_, WNOWAIT).value_or(0) + of_ended_orphans_;
    return all - std::min(all, before_exec_);
  }
  std::uint64_t Precision() const override { return 5'000'000; }

 private:
  const std::string own_folder_;
  const pid_t pid_;
  const std::uint64_t before_exec_;
  const std::set<int> first_children_ = ChildrenOf(own_folder_);
  std::set<int> orphans_;
  std::uint64_t of_ended_orphans_ = 0;
};

// As in perf, the children that it already has are not counted.
class RunningProcess final : public ProcessFamily {
 public:
  RunningProcess(const pmu::Roots& roots, pid_t pid)
      : roots_(roots),
        pid_(pid),
        first_children_(ChildrenOf(absl::StrCat(roots.proc, "/", pid))),
        last_(ReadProcess(roots, pid).value_or(ProcessState())) {}

  void AfterReading() override {
    const std::optional<ProcessState> now = ReadProcess(roots_, pid_);
    if (!now || now->start_time != last_.start_time) return;
    const bool has_reaped_stranger = now->reaped > last_.reaped && ForgetReapedChildren();
    used_ +=
        now->used - last_.used + (has_reaped_stranger ? pmu::Nanos() : now->reaped - last_.reaped);
    last_ = *now;
  }
  bool IsMember(int child) const override { return !first_children_.contains(child); }
  std::uint64_t Used() const override { return used_.count(); }
  // /proc gives each of four times in ticks of 10 ms.
  std::uint64_t Precision() const override { return 40'000'000; }

 private:
  bool ForgetReapedChildren() {
    return std::erase_if(first_children_, [&](int child) {
             return ::access(absl::StrCat(roots_.proc, "/", child).c_str(), F_OK) != 0;
           }) > 0;
  }

  const pmu::Roots roots_;
  const pid_t pid_;
  std::set<int> first_children_;
  ProcessState last_;
  pmu::Nanos used_{};
};

}  // namespace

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

std::unique_ptr<ProcessFamily> FamilyOfCommand(const pmu::Roots& roots, pid_t pid) {
  return std::make_unique<OwnCommand>(roots.proc, pid);
}

std::unique_ptr<ProcessFamily> FamilyOfRunning(const pmu::Roots& roots, pid_t pid) {
  return std::make_unique<RunningProcess>(roots, pid);
}

}  // namespace exporter
