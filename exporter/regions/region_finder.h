#pragma once

#include "exporter/discover/finder.h"

namespace exporter {

// The threads that use the probe and that the target selects. Their regions show only when their
// memory is read.
class RegionFinder final : public Finder {
 public:
  RegionFinder(TargetConfig target, RegionSetting context)
      : target_(std::move(target)), setting_(std::move(context)) {}

  FoundInstances Find(const Host& host, const GroupLayout& layout) override;

 private:
  std::optional<std::string> SelectedProcess(const pmu::Roots& roots,
                                             const ThreadSelector& selector, int pid);
  void AddClient(const pmu::Roots& roots, const std::shared_ptr<ProbeClient>& client,
                 const GroupLayout& layout, FoundInstances& found);

  const TargetConfig target_;
  const RegionSetting setting_;
  std::map<const ThreadSelector*, int> only_processes_;  // Each pidfile is read once a round.
  std::map<Instance::Id, Instance> ever_found_;  // For `stat`, which reports after they have ended.
};

}  // namespace exporter
