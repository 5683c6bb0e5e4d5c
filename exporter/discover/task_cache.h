#pragma once

#include <cstdint>
#include <unordered_map>
#include <variant>

#include "exporter/discover/processes.h"

namespace exporter {

// Remembers what a check of each task found, so that a scan need not read thousands of names. A
// task can still exec or rename itself, which it mostly does soon after it starts. So new tasks are
// checked at each scan, and older ones take turns.
template <typename Finding, std::size_t kChecksPerScan>
class TaskCache {
 public:
  // Forgets the tasks that the last scan did not meet.
  void BeginScan() {
    std::size_t cost = 0;
    std::erase_if(known_, [&](const auto& entry) {
      const bool is_gone = entry.second.last_scan != scan_;
      cost += is_gone ? 0 : entry.second.cost;
      return is_gone;
    });
    ++scan_;
    turns_ = cost / kChecksPerScan + 1;
  }

  // What the last check found. Null if the task is due for one.
  const Finding* UnlessDue(const TaskEntry& task) {
    constexpr std::uint64_t kYoungScans = 5;
    const auto entry = known_.find(task.id);
    if (entry == known_.end() || entry->second.inode != task.inode) return nullptr;
    Known& known = entry->second;
    known.last_scan = scan_;
    const bool is_young = known.first_scan > 1 && scan_ - known.first_scan <= kYoungScans;
    // Ids often rise in even steps, so they are hashed to spread them over the turns.
    const std::uint64_t spread = static_cast<std::uint64_t>(task.id) * 0x9e3779b97f4a7c15 >> 40;
    return is_young || (scan_ + spread) % turns_ == 0 ? nullptr : &known.finding;
  }
  bool IsDue(const TaskEntry& task) { return UnlessDue(task) == nullptr; }

  // `cost` is the number of names that a check reads. Returns whether the finding is a new one.
  bool Add(const TaskEntry& task, Finding finding = {}, std::size_t cost = 1) {
    const auto [entry, is_new] = known_.try_emplace(task.id);
    Known& known = entry->second;
    const bool is_new_task = is_new || known.inode != task.inode;
    const bool has_changed = is_new_task || known.finding != finding;
    known = {task.inode, is_new_task ? scan_ : known.first_scan, scan_, cost, std::move(finding)};
    return has_changed;
  }
  void Remove(const TaskEntry& task) { known_.erase(task.id); }

 private:
  struct Known {
    std::uint64_t inode = 0;
    std::uint64_t first_scan = 0;
    std::uint64_t last_scan = 0;
    std::size_t cost = 1;
    Finding finding;
  };

  std::unordered_map<int, Known> known_;
  std::uint64_t scan_ = 0;
  std::uint64_t turns_ = 1;
};

using NonMatchCache = TaskCache<std::monostate, 256>;

// A late check of a task that is counted puts its work under an old name, so these get more checks.
template <typename Finding>
using MatchCache = TaskCache<Finding, 512>;

}  // namespace exporter
