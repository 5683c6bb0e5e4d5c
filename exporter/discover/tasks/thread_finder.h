#pragma once

#include <map>

#include "exporter/discover/finder.h"
#include "exporter/discover/tasks/processes.h"
#include "exporter/discover/tasks/task_cache.h"

namespace exporter {

// A thread that a target selects, as it was last read.
struct SelectedThread {
  SelectedThread(const TargetConfig& target, const ProcessMatch& process, int tid,
                 const ThreadState& thread);

  Instance MakeInstance(std::span<const PmuDomain> domains) const;

  int tid = 0;
  uid_t user = 0;
  ThreadState state;
  std::shared_ptr<const Labels> labels;
};

class ThreadFinder {
 public:
  explicit ThreadFinder(TargetConfig target) : target_(std::move(target)) {}
  FoundInstances operator()(const Host& host, const GroupLayout& layout);

 private:
  struct Thread {
    std::uint64_t first_scan = 0;                    // 0 until it has been read.
    std::shared_ptr<const SelectedThread> selected;  // Null if its name does not match.
  };

  // One that passes the selector's `process` and `cmdline`.
  struct Process {
    ProcessMatch match;
    std::uint64_t last_scan = 0;
    std::vector<TaskEntry> tasks;
    std::vector<Thread> threads;  // One for each of `tasks`.
    std::size_t selected = 0;
  };

  void BeginScan();
  void ScanProcess(const pmu::Roots& roots, const TaskEntry& entry);
  // Null if the process does not match.
  const Process* CheckProcess(const pmu::Roots& roots, const TaskEntry& entry);
  bool ListThreads(const pmu::Roots& roots, int pid, Process& process);
  void CheckThread(const pmu::Roots& roots, int pid, Process& process, std::size_t index);
  std::vector<Instance> MakeInstances(std::span<const PmuDomain> domains) const;

  const TargetConfig target_;
  std::map<int, Process> processes_;
  Reasons unanswered_;       // The processes that hung in the last scan.
  bool has_changed_ = true;  // Since the last scan that gave a list of instances.
  CheckTurns selected_threads_{CheckTurns::kForMatches};
  CheckTurns other_threads_{CheckTurns::kForOthers};
  TaskCache matching_processes_{CheckTurns::kForMatches};
  TaskCache other_processes_;
  // Processes that match, although none of their threads does.
  TaskCache processes_without_match_;
};

}  // namespace exporter
