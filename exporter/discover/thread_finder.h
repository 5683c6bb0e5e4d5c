#pragma once

#include "exporter/discover/finder.h"
#include "exporter/discover/processes.h"
#include "exporter/discover/task_cache.h"

namespace exporter {

// A thread that a target selects, as it was last read.
struct SelectedThread {
  SelectedThread() = default;
  SelectedThread(const TargetConfig& target, const ProcessMatch& process, int tid,
                 const ThreadState& thread);

  Instance MakeInstance(std::span<const PmuDomain> domains) const;
  bool operator==(const SelectedThread&) const = default;

  int tid = 0;
  ThreadState state;
  std::shared_ptr<const Labels> labels;
};

class ThreadFinder {
 public:
  explicit ThreadFinder(TargetConfig target) : target_(std::move(target)) {}
  FoundInstances operator()(const Host& host, const GroupLayout& layout);

 private:
  struct Scan {
    const pmu::Roots& roots;
    std::span<const PmuDomain> domains;
    FoundInstances& found;
  };

  void ScanProcess(const TaskEntry& process, const Scan& scan);
  // Returns whether the process matches.
  bool AddProcess(const TaskEntry& process, const Scan& scan);
  void AddThread(int pid, const ProcessMatch& match, const TaskEntry& task, bool must_read,
                 const Scan& scan);

  const TargetConfig target_;
  std::size_t last_count_ = 0;
  MatchCache<ProcessMatch> processes_;
  MatchCache<SelectedThread> threads_;
  // The threads of each matching process, as of the last scan and of this one.
  std::unordered_map<int, std::vector<TaskEntry>> last_listings_;
  std::unordered_map<int, std::vector<TaskEntry>> listings_;
  NonMatchCache other_processes_;
  NonMatchCache other_threads_;
  // Processes that match, although none of their threads does.
  NonMatchCache processes_without_match_;
};

}  // namespace exporter
