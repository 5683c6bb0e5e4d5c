#include "exporter/discover/thread_finder.h"

#include <sys/stat.h>

#include "absl/strings/str_cat.h"
#include "pmu/base/status.h"

namespace exporter {

SelectedThread::SelectedThread(const TargetConfig& target, const ProcessMatch& process, int tid,
                               const ThreadState& thread)
    : tid(tid), state(thread) {
  Labels::Pairs pairs = {{"process", process.name}, {"thread", thread.name}};
  if (target.by_tid) pairs.emplace_back("tid", absl::StrCat(tid));
  if (!target.threads.labels.empty()) {
    pmu::Pattern::Captures captures = process.captures;
    target.threads.thread.Matches(thread.name, &captures);
    AddCapturedLabels(target.threads, captures, pairs);
  }
  labels = MakeLabels(std::move(pairs));
}

Instance SelectedThread::MakeInstance(std::span<const PmuDomain> domains) const {
  Instance instance{.id = {tid, state.start_time}, .labels = labels, .packet_key = state.name};
  for (std::size_t domain = 0; domain < domains.size(); ++domain)
    instance.placements.push_back({domain, {.pid = tid}});
  return instance;
}

FoundInstances ThreadFinder::operator()(const Host& host, const GroupLayout& layout) {
  const pmu::Roots& roots = host.roots();
  FoundInstances found{.problem = CheckPidNamespace(roots)};
  const absl::StatusOr<int> only = OnlyProcess(target_.threads);
  found.problem.Update(only.status());
  if (!found.problem.ok()) return found;

  processes_.BeginScan();
  threads_.BeginScan();
  other_processes_.BeginScan();
  other_threads_.BeginScan();
  processes_without_match_.BeginScan();
  last_listings_ = std::exchange(listings_, {});
  found.instances.reserve(last_count_);
  const Scan scan{roots, layout.domains, found};
  if (*only != 0) {
    AddProcess({.id = *only}, scan);
  } else {
    for (const TaskEntry& process : ListTasks(roots.proc)) {
      if (other_processes_.IsDue(process)) ScanProcess(process, scan);
    }
  }
  last_count_ = found.instances.size();
  if (found.instances.empty()) found.problem = NoTaskMatches("thread", target_.threads);
  return found;
}

void ThreadFinder::ScanProcess(const TaskEntry& process, const Scan& scan) {
  // The link count of the task folder gives the number of threads, far more cheaply than a listing.
  // A process whose number of threads has changed is checked as if it were new.
  struct stat tasks {};
  // With `process` or `cmdline`, few processes get this far, so each is checked at every scan.
  const bool selects_any_process =
      !target_.threads.process.is_set() && !target_.threads.cmdline.is_set();
  if (selects_any_process)
    ::stat(absl::StrCat(scan.roots.proc, "/", process.id, "/task").c_str(), &tasks);
  const TaskEntry state{process.id, process.inode << 20 ^ tasks.st_nlink};
  if (!processes_without_match_.IsDue(state)) return;
  const std::size_t before = scan.found.instances.size();
  if (!AddProcess(process, scan)) return void(other_processes_.Add(process));
  other_processes_.Remove(process);
  if (!selects_any_process || scan.found.instances.size() > before)
    return processes_without_match_.Remove(state);
  processes_without_match_.Add(state, {}, std::max<std::size_t>(tasks.st_nlink, 1));
}

bool ThreadFinder::AddProcess(const TaskEntry& process, const Scan& scan) {
  const ProcessMatch* const known = processes_.UnlessDue(process);
  const std::optional<ProcessMatch> match =
      known != nullptr ? *known : MatchProcess(scan.roots, target_.threads, process.id);
  if (!match) {
    processes_.Remove(process);
    return false;
  }
  const bool has_new_labels = known == nullptr && processes_.Add(process, *match);
  listings_.insert(last_listings_.extract(process.id));
  std::vector<TaskEntry>& tasks = listings_[process.id];
  const bool has_changed = RefreshThreads(scan.roots, process.id, tasks);
  // An exec shows in the main thread's state, and ends all other threads.
  const bool may_have_execed = has_changed || (tasks.size() == 1 && known == nullptr);
  for (const TaskEntry& task : tasks) {
    const bool must_read = has_new_labels || (task.id == process.id && may_have_execed);
    if (other_threads_.IsDue(task)) AddThread(process.id, *match, task, must_read, scan);
  }
  return true;
}

void ThreadFinder::AddThread(int pid, const ProcessMatch& match, const TaskEntry& task,
                             bool must_read, const Scan& scan) {
  const auto add = [&](const SelectedThread& thread) {
    Instance& instance = scan.found.instances.emplace_back(thread.MakeInstance(scan.domains));
    instance.process = pid;
    if (task.id == pid) instance.exec_hint = thread.state.minor_faults;
  };
  if (const SelectedThread* known = must_read ? nullptr : threads_.UnlessDue(task))
    return add(*known);
  const std::optional<ThreadState> state = ReadThread(scan.roots, pid, task.id);
  if (!state || !target_.threads.thread.Matches(state->name)) {
    threads_.Remove(task);
    other_threads_.Add(task);
    return;
  }
  other_threads_.Remove(task);
  SelectedThread thread(target_, match, task.id, *state);
  add(thread);
  threads_.Add(task, std::move(thread));
}

}  // namespace exporter
