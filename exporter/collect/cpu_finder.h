#pragma once

#include "exporter/collect/finder.h"

namespace exporter {

// The online CPUs on which a target opens groups.
pmu::CpuList SelectCpus(const TargetConfig& target, const pmu::Topology& topology);

class CpuFinder final : public Finder {
 public:
  explicit CpuFinder(TargetConfig target) : target_(std::move(target)) {}
  FoundInstances Find(const Host& host, const GroupLayout& layout) override;

 private:
  const TargetConfig target_;
};

}  // namespace exporter
