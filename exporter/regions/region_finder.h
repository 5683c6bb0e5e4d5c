#pragma once

#include <map>
#include <memory>

#include "exporter/count/count_source.h"
#include "exporter/discover/finder.h"
#include "exporter/discover/tasks/processes.h"
#include "exporter/regions/probe_client.h"
#include "exporter/regions/silent_probes.h"

namespace exporter {

// How to reach one thread's probe.
struct ProbeLink {
  std::shared_ptr<ProbeClient> client;
  ProbeClient::Thread thread;
  bool is_newly_announced = false;  // Since the round of discovery before.
};

// The Reason of threads that ended before they could be counted.
Reason BriefThreadProblem();

// Finds the threads that use the probe and that a target selects. Which regions a thread has shows
// only when its shared memory is read.
class RegionFinder {
 public:
  explicit RegionFinder(const ProbeRegistry& probes) : probes_(probes) {}

  FoundInstances Find(const Round& round);

  // For an instance that the last Find returned.
  const ProbeLink& LinkOf(const Instance& thread) const { return links_.at(thread.id); }

  // The thread's probe has stopped for good. It counts as missing for as long as it lives.
  void NoteAbandoned(const ProbeLink& link, const Reason& problem) {
    abandoned_[link.thread.tid] = {link.client->peer().pid, link.thread.start_time, problem};
  }

 private:
  // How much of a client's reports the earlier rounds have dealt with.
  struct Seen {
    std::uint64_t announced = 0;
    std::uint64_t ended_early = 0;
    std::uint64_t over_thread_limit = 0;
    bool is_selected = false;
  };
  struct Abandoned {
    int pid = 0;
    std::uint64_t start_time = 0;
    Reason problem;
  };

  void AddClient(const std::shared_ptr<ProbeClient>& client, bool is_connected, Seen& seen,
                 const Round& round, FoundInstances& found);
  bool AddThread(const ProbeLink& link, const ProcessMatch& process, const Round& round,
                 FoundInstances& found);
  void DropNamesakesOfOtherUsers(FoundInstances& found) const;
  void AddAbsentees(const ProbeRegistry::State& probes, const pmu::Roots& roots,
                    FoundInstances& found);
  bool AllowsPid(const TargetConfig& target, int pid);
  std::optional<ProcessMatch> MatchIfSelected(const pmu::Roots& roots, const TargetConfig& target,
                                              int pid);
  const TargetConfig* EarlierOwner(const pmu::Roots& roots, int pid, const std::string& thread);

  const ProbeRegistry& probes_;
  std::shared_ptr<const TargetSpec> spec_;
  std::map<Instance::Id, ProbeLink> links_;
  std::map<std::string, int> only_processes_;  // By target, so a round reads each pidfile once.
  std::map<std::weak_ptr<ProbeClient>, Seen, std::owner_less<>> seen_;
  std::map<int, Abandoned> abandoned_;  // By thread.
  SilentProbes silent_;
};

}  // namespace exporter
