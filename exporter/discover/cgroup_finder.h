#pragma once

#include <string>

#include "exporter/discover/finder.h"

namespace exporter {

// The hierarchy that has the perf_event controller. Empty if none is mounted.
std::string FindCgroupRoot(const pmu::Roots& roots);

// The label `cgroup`, and those of the pod and container if the path names them.
Labels::Pairs CgroupLabels(const std::string& path);

class CgroupFinder {
 public:
  explicit CgroupFinder(TargetConfig target) : target_(std::move(target)) {}
  FoundInstances operator()(const Host& host, const GroupLayout& layout);

 private:
  const TargetConfig target_;
  // The labels of each path, kept so that a scan need not run the regular expressions again.
  std::map<std::string, std::shared_ptr<const Labels>> labels_;
};

}  // namespace exporter
