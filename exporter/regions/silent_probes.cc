#include "exporter/regions/silent_probes.h"

#include "exporter/discover/tasks/processes.h"

namespace exporter {

void SilentProbes::Watch(const ProbeClient& client) {
  const int pid = client.peer().pid;
  const std::optional<ProbeClient::Origin> origin = client.origin();
  if (!origin) {
    watched_.erase(pid);
    return;
  }
  Watched& known = watched_.try_emplace(pid, Watched{*origin}).first->second;
  if (known.origin.probe_tid != origin->probe_tid) known = {*origin};
}

std::vector<int> SilentProbes::Find(const pmu::Roots& roots, const std::set<int>& skipped,
                                    Clock::time_point now) {
  std::vector<int> silent;
  for (auto next = watched_.begin(); next != watched_.end();) {
    const auto known = next++;
    const int pid = known->first;
    if (skipped.contains(pid)) continue;
    auto& [origin, silent_since] = known->second;
    const std::optional<ThreadState> main = ReadThread(roots, pid, pid);
    const bool is_alive = main && main->start_time == origin.start_time;
    if (is_alive && ReadThread(roots, pid, origin.probe_tid)) {
      origin.process = main->name;
    } else if (!is_alive || main->name != origin.process) {
      watched_.erase(known);
    } else if (!silent_since) {
      silent_since = now;
    } else if (now - *silent_since >= std::chrono::seconds(1)) {
      silent.push_back(pid);
    }
  }
  return silent;
}

std::size_t SilentProbes::CountFiltered(const pmu::Roots& roots,
                                        absl::FunctionRef<bool(int pid)> is_selected,
                                        const std::set<int>& skipped, Clock::time_point now) {
  if (now - scanned_at_ >= std::chrono::seconds(1)) {
    scanned_at_ = now;
    const std::set<int> earlier = std::exchange(suspects_, {});
    filtered_.clear();
    unselected_.BeginScan();
    for (const TaskEntry& process : ListTasks(roots.proc)) {
      if (skipped.contains(process.id) || watched_.contains(process.id) ||
          !unselected_.IsDue(process))
        continue;
      if (!is_selected(process.id)) {
        unselected_.Add(process);
        continue;
      }
      unselected_.Remove(process);
      if (!HasOwnSeccompFilter(roots, process.id)) continue;
      suspects_.insert(process.id);
      if (earlier.contains(process.id)) filtered_.insert(process.id);
    }
  }
  return std::ranges::count_if(filtered_, [&](int pid) { return !skipped.contains(pid); });
}

Reason FilteredProgramProblem() {
  return {Cause::kProbeStopped,
          "a selected program has a seccomp filter, and its probe has not connected. A probe stays "
          "idle under a filter that came after the program started. If the filter does not kill "
          "the program for the probe's calls, set PMU_PROBE_TRUST_SECCOMP=1. If the program has no "
          "regions, narrow the selector"};
}

Reason SilentProbeProblem() {
  return {
      Cause::kProbeStopped,
      "a program has closed its probe's file descriptors or added a seccomp filter, so its probe "
      "has stopped. Register regions after closing file descriptors (as with closefrom). If the "
      "filter does not kill the program for the probe's calls, set PMU_PROBE_TRUST_SECCOMP=1"};
}

}  // namespace exporter
