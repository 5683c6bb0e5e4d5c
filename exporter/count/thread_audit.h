#pragma once

#include <cstdint>
#include <map>

#include "exporter/discover/finder.h"
#include "exporter/discover/tasks/task_cache.h"

namespace exporter {

// For a target that selects every thread of its processes. A process's CPU time includes that of
// its ended threads, so what its instances do not explain went to threads that were never found.
//
// Each round of discovery calls the methods in this order, and nothing else calls them.
class ThreadAudit {
 public:
  // It must come before the finder's scan, so that a thread whose time it meets is either found in
  // the same round or has ended.
  void Read(const pmu::Roots& roots, pmu::Nanos now);

  // Takes in those that are new. What they have used so far is not this audit's to report.
  void Add(const std::vector<const Instance*>& threads, const pmu::Roots& roots, pmu::Nanos now);
  bool has_unseen_time() const;

  // For a thread whose counting ends, or starts afresh: its CPU time that is accounted for.
  void Credit(const Instance& thread, std::uint64_t time);
  void Remove(const Instance& thread, pmu::Nanos now);

  std::uint64_t TakeUnseenTime();

 private:
  struct Thread {
    std::int64_t used = 0;  // In its whole life, as of `read_at`.
    pmu::Nanos read_at{};
    std::int64_t accounted = 0;  // The same by the credits.
  };

  struct Process {
    std::uint64_t start_time = 0;
    pmu::Nanos used{};
    // Its time less that of its threads. It is negative while those are ahead.
    std::int64_t unseen = 0;
    std::map<Instance::Id, Thread> threads;
  };

  static void ReadOne(int pid, Process& process, const pmu::Roots& roots, pmu::Nanos now);

  std::map<int, Process> processes_;
  CheckTurns turns_{CheckTurns::kForMatches};
};

}  // namespace exporter
