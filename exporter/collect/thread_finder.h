#pragma once

#include "exporter/collect/finder.h"
#include "exporter/collect/processes.h"

namespace exporter {

Instance ThreadInstance(const std::string& process, int tid, const ThreadState& thread, bool by_tid,
                        std::span<const Lane> lanes);

class ThreadFinder final : public Finder {
 public:
  ThreadFinder(ThreadSelector selector, bool by_tid)
      : selector_(std::move(selector)), by_tid_(by_tid) {}
  Found Find(const Host& host, const Layout& layout) override;

 private:
  void LookAt(const pmu::Roots& roots, const TaskEntry& process, std::span<const Lane> lanes,
              Found& found);
  // Returns whether the process matches.
  bool AddProcess(const pmu::Roots& roots, int pid, std::span<const Lane> lanes, Found& found);

  const ThreadSelector selector_;
  const bool by_tid_;
  Rejects other_processes_;
  Rejects other_threads_;
  Rejects barren_processes_;  // They match, and none of their threads does.
};

}  // namespace exporter
