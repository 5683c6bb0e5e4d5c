#pragma once

#include "exporter/collect/finder.h"

namespace exporter {

// One instance for each unit that a bundle counts on, and each CPU of that unit's cpumask.
class UncoreFinder final : public Finder {
 public:
  explicit UncoreFinder(TargetConfig target) : target_(std::move(target)) {}
  FoundInstances Find(const Host& host, const GroupLayout& layout) override;

 private:
  const TargetConfig target_;
};

// Those of the unit's CPUs on which the target opens groups.
pmu::CpuList UnitCpus(const TargetConfig& target, const Host& host, const std::string& unit);

}  // namespace exporter
