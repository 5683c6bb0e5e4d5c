#pragma once

#include "exporter/discover/finder.h"

namespace exporter {

// One instance for each unit that a bundle counts on, and each CPU of that unit's cpumask.
class UncoreFinder final : public Finder {
 public:
  explicit UncoreFinder(TargetConfig target) : target_(std::move(target)) {}
  FoundInstances Find(const Host& host, const GroupLayout& layout) override;

 private:
  const TargetConfig target_;
};

}  // namespace exporter
