#pragma once

#include <cstdint>
#include <unordered_map>

#include "exporter/discover/tasks/processes.h"

namespace exporter {

// Says which tasks a scan checks, so that it need not read thousands of names. A task can exec or
// rename itself, which it mostly does soon after it starts. So new tasks are checked at each scan,
// and older ones take turns.
class CheckTurns {
 public:
  // A late check of a task that is counted puts its work under an old name, so those get more.
  static constexpr std::size_t kForMatches = 512;
  static constexpr std::size_t kForOthers = 256;

  explicit CheckTurns(std::size_t checks_per_scan) : checks_per_scan_(checks_per_scan) {}

  // `checks` is how many it would take to check every task.
  void BeginScan(std::size_t checks) {
    ++scan_;
    turns_ = checks / checks_per_scan_ + 1;
  }

  bool IsDue(int id, std::uint64_t first_scan) const {
    constexpr std::uint64_t kYoungScans = 5;
    // Ids often rise in even steps, so they are hashed to spread them over the turns.
    const std::uint64_t spread = static_cast<std::uint64_t>(id) * 0x9e3779b97f4a7c15 >> 40;
    return (first_scan > 1 && scan_ - first_scan <= kYoungScans) || (scan_ + spread) % turns_ == 0;
  }

  std::uint64_t scan() const { return scan_; }

 private:
  std::size_t checks_per_scan_;
  std::uint64_t scan_ = 0;
  std::uint64_t turns_ = 1;
};

// Remembers the tasks that have been checked, until their next turn.
class TaskCache {
 public:
  explicit TaskCache(std::size_t checks_per_scan = CheckTurns::kForOthers)
      : turns_(checks_per_scan) {}

  // Forgets the tasks that the last scan did not meet.
  void BeginScan();
  bool IsDue(const TaskEntry& task);
  // `cost` is the number of names that a check reads.
  void Add(const TaskEntry& task, std::size_t cost = 1);
  void Remove(const TaskEntry& task) { known_.erase(task.id); }

 private:
  struct Known {
    std::uint64_t inode = 0;
    std::uint64_t first_scan = 0;
    std::uint64_t last_scan = 0;
    std::size_t cost = 1;
  };

  CheckTurns turns_;
  std::unordered_map<int, Known> known_;
};

}  // namespace exporter
