#include "exporter/discover/tasks/task_cache.h"

namespace exporter {

void TaskCache::BeginScan() {
  std::erase_if(known_,
                [this](const auto& entry) { return entry.second.last_scan != turns_.scan(); });
  std::size_t cost = 0;
  for (const auto& [id, known] : known_) cost += known.cost;
  turns_.BeginScan(cost);
}

bool TaskCache::IsDue(const TaskEntry& task) {
  const auto entry = known_.find(task.id);
  if (entry == known_.end() || entry->second.inode != task.inode) return true;
  entry->second.last_scan = turns_.scan();
  return turns_.IsDue(task.id, entry->second.first_scan);
}

void TaskCache::Add(const TaskEntry& task, std::size_t cost) {
  const auto [entry, is_new] = known_.try_emplace(task.id);
  if (is_new || entry->second.inode != task.inode)
    entry->second = {task.inode, turns_.scan(), turns_.scan()};
  entry->second.cost = cost;
}

}  // namespace exporter
