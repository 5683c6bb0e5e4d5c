#pragma once

#include "exporter/discover/finder.h"
#include "exporter/discover/processes.h"

namespace exporter {

// For a thread that the target selects.
Instance ThreadInstance(const TargetConfig& target, const ProcessMatch& process, int tid,
                        const ThreadState& thread, std::span<const PmuDomain> domains);

class ThreadFinder {
 public:
  explicit ThreadFinder(TargetConfig target) : target_(std::move(target)) {}
  FoundInstances operator()(const Host& host, const GroupLayout& layout);

 private:
  void ScanProcess(const pmu::Roots& roots, const TaskEntry& process,
                   std::span<const PmuDomain> domains, FoundInstances& found);
  // Returns whether the process matches.
  bool AddProcess(const pmu::Roots& roots, int pid, std::span<const PmuDomain> domains,
                  FoundInstances& found);

  const TargetConfig target_;
  NonMatchCache other_processes_;
  NonMatchCache other_threads_;
  // Processes that match, although none of their threads does.
  NonMatchCache processes_without_match_;
};

}  // namespace exporter
