#include "exporter/discover/thread_finder.h"

#include <sys/stat.h>

#include "absl/strings/str_cat.h"
#include "pmu/base/status.h"

namespace exporter {

Instance ThreadInstance(const TargetConfig& target, const ProcessMatch& process, int tid,
                        const ThreadState& thread, std::span<const PmuDomain> domains) {
  Labels::Pairs labels = {{"process", process.name}, {"thread", thread.name}};
  if (target.by_tid) labels.emplace_back("tid", absl::StrCat(tid));
  if (!target.threads.labels.empty()) {
    pmu::Pattern::Captures captures = process.captures;
    target.threads.thread.Matches(thread.name, &captures);
    AddCapturedLabels(target.threads, captures, labels);
  }
  Instance instance{.id = {tid, thread.start_time},
                    .labels = MakeLabels(std::move(labels)),
                    .packet_key = thread.name};
  for (std::size_t domain = 0; domain < domains.size(); ++domain)
    instance.placements.push_back({domain, {.pid = tid}});
  return instance;
}

FoundInstances ThreadFinder::operator()(const Host& host, const GroupLayout& layout) {
  const std::span<const PmuDomain> domains = layout.domains;
  const pmu::Roots& roots = host.roots();
  FoundInstances found{.problem = CheckPidNamespace(roots)};
  const absl::StatusOr<int> only = OnlyProcess(target_.threads);
  found.problem.Update(only.status());
  if (!found.problem.ok()) return found;

  other_processes_.BeginScan();
  other_threads_.BeginScan();
  processes_without_match_.BeginScan();
  if (*only != 0) {
    AddProcess(roots, *only, domains, found);
  } else {
    for (const TaskEntry& process : ListTasks(roots.proc)) {
      if (other_processes_.IsDue(process)) ScanProcess(roots, process, domains, found);
    }
  }
  if (found.instances.empty()) {
    found.problem = pmu::Problem(
        pmu::BundleStatus::kNoMatch,
        absl::StrCat("no thread matches ", target_.threads.Describe(),
                     " yet. A pattern must match the whole name, which the kernel cuts at 15 "
                     "bytes; see: ps -eLo pid,comm"));
  }
  return found;
}

void ThreadFinder::ScanProcess(const pmu::Roots& roots, const TaskEntry& process,
                               std::span<const PmuDomain> domains, FoundInstances& found) {
  // The link count of the task folder gives the number of threads, far more cheaply than a listing.
  // A process whose number of threads has changed is checked as if it were new.
  struct stat tasks {};
  // With `process` or `cmdline`, few processes get this far, so each is checked at every scan.
  const bool selects_any_process =
      !target_.threads.process.is_set() && !target_.threads.cmdline.is_set();
  if (selects_any_process)
    ::stat(absl::StrCat(roots.proc, "/", process.id, "/task").c_str(), &tasks);
  const TaskEntry state{process.id, process.inode << 20 ^ tasks.st_nlink};
  if (!processes_without_match_.IsDue(state)) return;
  const std::size_t before = found.instances.size();
  if (!AddProcess(roots, process.id, domains, found)) return other_processes_.Add(process);
  other_processes_.Remove(process);
  if (!selects_any_process || found.instances.size() > before)
    return processes_without_match_.Remove(state);
  processes_without_match_.Add(state, std::max<std::size_t>(tasks.st_nlink, 1));
}

bool ThreadFinder::AddProcess(const pmu::Roots& roots, int pid, std::span<const PmuDomain> domains,
                              FoundInstances& found) {
  const std::optional<ProcessMatch> process = MatchProcess(roots, target_.threads, pid);
  if (!process) return false;
  for (const TaskEntry& task : ListTasks(absl::StrCat(roots.proc, "/", pid, "/task"))) {
    if (!other_threads_.IsDue(task)) continue;
    const std::optional<ThreadState> thread = ReadThread(roots, pid, task.id);
    if (thread && target_.threads.thread.Matches(thread->name)) {
      other_threads_.Remove(task);
      found.instances.push_back(ThreadInstance(target_, *process, task.id, *thread, domains));
      found.instances.back().process = pid;
      if (task.id == pid) found.instances.back().exec_hint = thread->minor_faults;
    } else {
      other_threads_.Add(task);
    }
  }
  return true;
}

}  // namespace exporter
