#pragma once

#include "exporter/discover/finder.h"
#include "exporter/discover/processes.h"

namespace exporter {

Instance ThreadInstance(const std::string& process, int tid, const ThreadState& thread, bool by_tid,
                        std::span<const PmuDomain> domains);

class ThreadFinder {
 public:
  ThreadFinder(ThreadSelector selector, bool by_tid)
      : selector_(std::move(selector)), by_tid_(by_tid) {}
  FoundInstances operator()(const Host& host, const GroupLayout& layout);

 private:
  void ScanProcess(const pmu::Roots& roots, const TaskEntry& process,
                   std::span<const PmuDomain> domains, FoundInstances& found);
  // Returns whether the process matches.
  bool AddProcess(const pmu::Roots& roots, int pid, std::span<const PmuDomain> domains,
                  FoundInstances& found);

  const ThreadSelector selector_;
  const bool by_tid_;
  NonMatchCache other_processes_;
  NonMatchCache other_threads_;
  // Processes that match, although none of their threads does.
  NonMatchCache processes_without_match_;
};

}  // namespace exporter
