#include "exporter/discover/tasks/thread_finder.h"

#include <sys/stat.h>

#include "absl/strings/str_cat.h"
#include "pmu/base/status.h"

namespace exporter {

SelectedThread::SelectedThread(const TargetConfig& target, const ProcessMatch& process, int tid,
                               const ThreadState& thread)
    : tid(tid), user(process.user), state(thread) {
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
  Instance instance{
      .id = {tid, state.start_time}, .labels = labels, .key = state.name, .user = user};
  for (std::size_t domain = 0; domain < domains.size(); ++domain)
    instance.placements.push_back({domain, {.pid = tid}});
  return instance;
}

FoundInstances ThreadFinder::operator()(const Host& host, const GroupLayout& layout) {
  const pmu::Roots& roots = host.roots();
  const absl::StatusOr<int> only = OnlyProcess(target_.threads);
  Reason problem = CheckPidNamespace(roots);
  problem.Update(Reason::Of(only.status()));
  if (!problem.ok()) {
    has_changed_ = true;
    return {.left_out = {problem, 0}};
  }
  has_changed_ |= !unanswered_.empty();
  unanswered_.clear();
  BeginScan();
  if (*only != 0) {
    CheckProcess(roots, {.id = *only});
  } else {
    for (const TaskEntry& process : ListTasks(roots.proc)) {
      if (other_processes_.IsDue(process)) ScanProcess(roots, process);
    }
  }
  std::erase_if(processes_, [&](const auto& known) {
    const bool is_gone = known.second.last_scan != selected_threads_.scan();
    has_changed_ |= is_gone && known.second.selected > 0;
    return is_gone;
  });
  has_changed_ |= !unanswered_.empty();
  FoundInstances found{.left_out = unanswered_};
  if (std::ranges::none_of(processes_, [](const auto& known) { return known.second.selected > 0; }))
    found.left_out.Add(NoTaskMatches("thread", target_.threads), 0);
  if (std::exchange(has_changed_, false)) {
    found.instances = MakeInstances(layout.domains);
  } else {
    found.same_as_before = [this, &layout] { return MakeInstances(layout.domains); };
  }
  return found;
}

void ThreadFinder::BeginScan() {
  std::size_t all = 0;
  std::size_t selected = 0;
  for (const auto& [pid, process] : processes_) {
    all += process.threads.size();
    selected += process.selected;
  }
  selected_threads_.BeginScan(selected);
  other_threads_.BeginScan(all - selected);
  matching_processes_.BeginScan();
  other_processes_.BeginScan();
  processes_without_match_.BeginScan();
}

void ThreadFinder::ScanProcess(const pmu::Roots& roots, const TaskEntry& entry) {
  // The link count of the task folder gives the number of threads, far more cheaply than a listing.
  // A process whose number of threads has changed is checked as if it were new.
  struct stat tasks {};
  // With `process` or `cmdline`, few processes get this far, so each is checked at every scan.
  const bool selects_any_process =
      !target_.threads.process.is_set() && !target_.threads.cmdline.is_set();
  const auto known = processes_.find(entry.id);
  if (selects_any_process && (known == processes_.end() || known->second.selected == 0))
    ::stat(absl::StrCat(roots.proc, "/", entry.id, "/task").c_str(), &tasks);
  const TaskEntry state{entry.id, entry.inode << 20 ^ tasks.st_nlink};
  if (!processes_without_match_.IsDue(state)) return;
  const std::size_t unanswered_before = unanswered_.instances();
  const Process* const process = CheckProcess(roots, entry);
  if (unanswered_.instances() > unanswered_before) return other_processes_.Remove(entry);
  if (process == nullptr) return other_processes_.Add(entry);
  other_processes_.Remove(entry);
  if (!selects_any_process || process->selected > 0) return processes_without_match_.Remove(state);
  processes_without_match_.Add(state, std::max<std::size_t>(tasks.st_nlink, 1));
}

const ThreadFinder::Process* ThreadFinder::CheckProcess(const pmu::Roots& roots,
                                                        const TaskEntry& entry) {
  const bool is_due = matching_processes_.IsDue(entry) || !processes_.contains(entry.id);
  std::optional<ProcessMatch> match;
  if (is_due) {
    const auto read = MatchProcess(roots, target_.threads, entry.id);
    const auto known = processes_.find(entry.id);
    if (!read.ok() && known == processes_.end()) unanswered_.Add(Reason::Of(read.status()));
    // One that hangs stays what it was.
    match = read.value_or(known != processes_.end() ? std::optional(known->second.match)
                                                    : std::nullopt);
    if (!match) return nullptr;
    matching_processes_.Add(entry);
  }
  Process& process = processes_[entry.id];
  process.last_scan = selected_threads_.scan();
  const bool has_new_labels = is_due && std::exchange(process.match, *match) != *match;
  // An exec shows in the main thread's state, and ends all other threads.
  const bool may_have_execed =
      ListThreads(roots, entry.id, process) || (is_due && process.tasks.size() == 1);
  for (std::size_t i = 0; i < process.tasks.size(); ++i) {
    const int tid = process.tasks[i].id;
    const Thread& thread = process.threads[i];
    const CheckTurns& turns = thread.selected != nullptr ? selected_threads_ : other_threads_;
    const bool must_read =
        thread.selected != nullptr && (has_new_labels || (tid == entry.id && may_have_execed));
    if (thread.first_scan == 0 || must_read || turns.IsDue(tid, thread.first_scan))
      CheckThread(roots, entry.id, process, i);
  }
  return &process;
}

// Returns whether any thread has come or gone.
bool ThreadFinder::ListThreads(const pmu::Roots& roots, int pid, Process& process) {
  std::optional<std::vector<TaskEntry>> tasks = ListThreadsIfChanged(roots, pid, process.tasks);
  if (!tasks) return false;
  std::unordered_map<int, std::size_t> places;
  for (std::size_t i = 0; i < process.tasks.size(); ++i) places[process.tasks[i].id] = i;
  std::vector<Thread> threads(tasks->size());
  std::size_t selected = 0;
  for (std::size_t i = 0; i < threads.size(); ++i) {
    const auto known = places.find((*tasks)[i].id);
    if (known != places.end() && process.tasks[known->second] == (*tasks)[i])
      threads[i] = std::move(process.threads[known->second]);
    selected += threads[i].selected != nullptr ? 1 : 0;
  }
  has_changed_ |= std::exchange(process.selected, selected) != selected;
  process.tasks = *std::move(tasks);
  process.threads = std::move(threads);
  return true;
}

void ThreadFinder::CheckThread(const pmu::Roots& roots, int pid, Process& process,
                               std::size_t index) {
  const int tid = process.tasks[index].id;
  Thread& thread = process.threads[index];
  if (thread.first_scan == 0) thread.first_scan = selected_threads_.scan();
  std::optional<ThreadState> state = ReadThread(roots, pid, tid);
  // A process has its main thread's name. If the two differ, an exec or a rename came between the
  // reads, and the next scan reads both again.
  if (state && tid == pid && state->name != process.match.name) {
    matching_processes_.Remove({.id = pid});
    thread.first_scan = 0;
    return;
  }
  std::shared_ptr<const SelectedThread> selected;
  if (state && target_.threads.thread.Matches(state->name)) {
    if (tid != pid) state->minor_faults = 0;  // Only the main thread's can tell of an exec.
    selected = std::make_shared<const SelectedThread>(target_, process.match, tid, *state);
  }
  const SelectedThread* const before = thread.selected.get();
  if (selected == nullptr ? before == nullptr
                          : before != nullptr && before->state == selected->state &&
                                before->labels->text == selected->labels->text)
    return;
  process.selected += (selected != nullptr ? 1 : 0) - (before != nullptr ? 1 : 0);
  thread.selected = std::move(selected);
  has_changed_ = true;
}

std::vector<Instance> ThreadFinder::MakeInstances(std::span<const PmuDomain> domains) const {
  std::vector<Instance> instances;
  for (const auto& [pid, process] : processes_) {
    for (const Thread& thread : process.threads) {
      if (thread.selected == nullptr) continue;
      Instance& instance = instances.emplace_back(thread.selected->MakeInstance(domains));
      instance.process = pid;
      instance.exec_hint = thread.selected->state.minor_faults;
    }
  }
  return instances;
}

}  // namespace exporter
