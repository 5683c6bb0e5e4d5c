#include "exporter/collect/thread_finder.h"

#include "absl/strings/str_cat.h"
#include "pmu/status.h"

namespace exporter {

Instance ThreadInstance(const std::string& process, int tid, const ThreadState& thread, bool by_tid,
                        std::span<const Lane> lanes) {
  Labels::Pairs labels = {{"process", process}, {"thread", thread.name}};
  if (by_tid) labels.emplace_back("tid", absl::StrCat(tid));
  Instance instance{.id = {tid, thread.start_time},
                    .labels = MakeLabels(std::move(labels)),
                    .packet_key = thread.name};
  for (std::size_t lane = 0; lane < lanes.size(); ++lane)
    instance.places.push_back({lane, {.pid = tid}});
  return instance;
}

Found ThreadFinder::Find(const Host& host, const Layout& layout) {
  const std::span<const Lane> lanes = layout.lanes;
  const pmu::Roots& roots = host.roots();
  Found found{.problem = CheckPidNamespace(roots)};
  const absl::StatusOr<int> only = OnlyProcess(selector_);
  found.problem.Update(only.status());
  if (!found.problem.ok()) return found;

  other_processes_.BeginScan();
  other_threads_.BeginScan();
  if (*only != 0) {
    AddProcess(roots, *only, lanes, found);
  } else {
    for (const TaskEntry& process : ListTasks(roots.proc)) {
      if (!other_processes_.IsDue(process)) continue;
      if (AddProcess(roots, process.id, lanes, found)) {
        other_processes_.Remove(process);
      } else {
        other_processes_.Add(process);
      }
    }
  }
  if (found.instances.empty()) {
    found.problem = pmu::Problem(
        pmu::BundleStatus::kNoMatch,
        absl::StrCat("no thread matches ", selector_.Describe(),
                     " yet. A pattern must match the whole name, which the kernel cuts at 15 "
                     "bytes; see: ps -eLo pid,comm"));
  }
  return found;
}

bool ThreadFinder::AddProcess(const pmu::Roots& roots, int pid, std::span<const Lane> lanes,
                              Found& found) {
  const std::optional<std::string> process = MatchProcess(roots, selector_, pid);
  if (!process) return false;
  for (const TaskEntry& task : ListTasks(absl::StrCat(roots.proc, "/", pid, "/task"))) {
    if (!other_threads_.IsDue(task)) continue;
    const std::optional<ThreadState> thread = ReadThread(roots, pid, task.id);
    if (thread && selector_.thread.Matches(thread->name)) {
      other_threads_.Remove(task);
      found.instances.push_back(ThreadInstance(*process, task.id, *thread, by_tid_, lanes));
    } else {
      other_threads_.Add(task);
    }
  }
  return true;
}

}  // namespace exporter
