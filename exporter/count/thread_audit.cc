#include "exporter/count/thread_audit.h"

#include <algorithm>

#include "exporter/discover/cpu_times.h"

namespace exporter {

void ThreadAudit::Read(const pmu::Roots& roots, pmu::Nanos now) {
  std::size_t threads = 0;
  for (const auto& [pid, process] : processes_) threads += process.threads.size();
  turns_.BeginScan(threads);
  for (auto& [pid, process] : processes_) {
    if (turns_.IsDue(pid, 0)) ReadOne(pid, process, roots, now);
  }
}

// The process is read before its threads, so that work in between never looks unexplained.
void ThreadAudit::ReadOne(int pid, Process& process, const pmu::Roots& roots, pmu::Nanos now) {
  const std::optional<ProcessState> state = ReadProcess(roots, pid);
  if (!state || state->start_time != process.start_time || state->used <= process.used) return;
  std::int64_t unseen = (state->used - std::exchange(process.used, state->used)).count();
  bool has_schedstat = false;
  for (auto& [id, thread] : process.threads) {
    const auto used = static_cast<std::int64_t>(UsedTimeOf({.id = id, .process = pid}, roots));
    if (used > 0) {
      unseen -= std::max<std::int64_t>(used - std::exchange(thread.used, used), 0);
      thread.read_at = now;
    }
    has_schedstat |= thread.used > 0;
  }
  if (has_schedstat) process.unseen += unseen;
}

void ThreadAudit::Add(const std::vector<const Instance*>& threads, const pmu::Roots& roots,
                      pmu::Nanos now) {
  std::set<int> new_processes;
  for (const Instance* thread : threads) {
    const auto [process, is_new] = processes_.try_emplace(thread->process);
    if (is_new) new_processes.insert(thread->process);
    if (process->second.threads.contains(thread->id)) continue;
    const auto used = static_cast<std::int64_t>(UsedTimeOf(*thread, roots));
    process->second.threads[thread->id] = {used, now, used};
    process->second.unseen -= used;
  }
  // /proc rounds a process's user time and system time down, each to 10 ms.
  constexpr std::int64_t kRounding = 20'000'000;
  for (const int pid : new_processes) {
    const ProcessState state = ReadProcess(roots, pid).value_or(ProcessState());
    Process& process = processes_[pid];
    process.start_time = state.start_time;
    process.used = state.used;
    process.unseen = -kRounding;
  }
}

bool ThreadAudit::has_unseen_time() const {
  return std::ranges::any_of(processes_, [](const auto& one) { return one.second.unseen > 0; });
}

void ThreadAudit::Credit(const Instance& thread, std::uint64_t time) {
  const auto process = processes_.find(thread.process);
  if (process == processes_.end() || !process->second.threads.contains(thread.id)) return;
  process->second.threads[thread.id].accounted += static_cast<std::int64_t>(time);
}

// What a thread used after its last reading here is in its process's time, and was counted.
void ThreadAudit::Remove(const Instance& thread, pmu::Nanos now) {
  const auto process = processes_.find(thread.process);
  if (process == processes_.end() || !process->second.threads.contains(thread.id)) return;
  const Thread ended = process->second.threads[thread.id];
  process->second.unseen -=
      std::clamp<std::int64_t>(ended.accounted - ended.used, 0, (now - ended.read_at).count());
  process->second.threads.erase(thread.id);
  if (process->second.threads.empty()) processes_.erase(process);
}

std::uint64_t ThreadAudit::TakeUnseenTime() {
  std::uint64_t time = 0;
  for (auto& [pid, process] : processes_) {
    if (process.unseen > 0) time += std::exchange(process.unseen, 0);
  }
  return time;
}

}  // namespace exporter
