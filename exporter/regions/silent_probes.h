#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "exporter/base/reasons.h"
#include "exporter/discover/tasks/task_cache.h"
#include "exporter/regions/probe_client.h"

namespace exporter {

// Finds the processes whose probe has stopped for good while it counted no thread. Such a probe has
// no descriptor or no system call left to say so, but its own thread ends without a goodbye.
class SilentProbes {
 public:
  using Clock = std::chrono::steady_clock;

  // For each client of each round, the departed ones first.
  void Watch(const ProbeClient& client);

  // Returns the processes with a silent probe, other than those in `skipped`. A process that exits
  // or execs loses the probe's thread too. So the thread must have been gone for a second, and the
  // process must have kept its name.
  std::vector<int> Find(const pmu::Roots& roots, const std::set<int>& skipped,
                        Clock::time_point now);

  // A probe never starts in a program that has already added a seccomp filter. This counts the
  // selected processes that have had more filters than their parent, and no probe, for a second.
  std::size_t CountFiltered(const pmu::Roots& roots, absl::FunctionRef<bool(int pid)> is_selected,
                            const std::set<int>& skipped, Clock::time_point now);

 private:
  struct Watched {
    ProbeClient::Origin origin;
    std::optional<Clock::time_point> silent_since;
  };

  std::map<int, Watched> watched_;  // By process.
  TaskCache unselected_;
  Clock::time_point scanned_at_;
  std::set<int> suspects_;  // As of the last scan.
  std::set<int> filtered_;  // As of the last two.
};

Reason SilentProbeProblem();
Reason FilteredProgramProblem();

}  // namespace exporter
