#pragma once

#include <map>
#include <memory>

#include "exporter/count/backend.h"
#include "exporter/discover/finder.h"
#include "exporter/regions/probe_client.h"

namespace exporter {

// How to reach one thread's probe.
struct ProbeLink {
  std::shared_ptr<ProbeClient> client;
  std::uint32_t thread_token = 0;
};

// Finds the threads that use the probe and that a target selects. Which regions a thread has shows
// only when its shared memory is read.
class RegionFinder {
 public:
  RegionFinder(std::shared_ptr<const TargetSpec> spec, const ProbeRegistry& probes)
      : spec_(std::move(spec)), probes_(probes) {}

  FoundInstances Find(const Host& host, const GroupLayout& layout);

  // For an instance that the last Find returned.
  const ProbeLink& LinkOf(const Instance& thread) const { return links_.at(thread.id); }

 private:
  void AddThreadsOf(const std::shared_ptr<ProbeClient>& client, const pmu::Roots& roots,
                    const GroupLayout& layout, FoundInstances& found);
  std::optional<std::string> NameIfSelected(const pmu::Roots& roots, const TargetConfig& target,
                                            int pid);
  const TargetConfig* EarlierOwner(const pmu::Roots& roots, int pid, const std::string& thread);

  const std::shared_ptr<const TargetSpec> spec_;
  const ProbeRegistry& probes_;
  std::map<Instance::Id, ProbeLink> links_;
  std::map<std::string, int> only_processes_;    // By target, so a round reads each pidfile once.
  std::map<Instance::Id, Instance> ever_found_;  // For `stat`, which reports after threads end.
};

}  // namespace exporter
