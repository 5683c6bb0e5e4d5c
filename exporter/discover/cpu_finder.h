#pragma once

#include "exporter/discover/finder.h"

namespace exporter {

class CpuFinder final : public Finder {
 public:
  explicit CpuFinder(TargetConfig target) : target_(std::move(target)) {}
  FoundInstances Find(const Host& host, const GroupLayout& layout) override;

 private:
  const TargetConfig target_;
};

}  // namespace exporter
