#pragma once

#include <string>

#include "exporter/discover/labels.h"

namespace exporter {

// The label `cgroup`, and those of the pod and container if the path names them.
Labels::Pairs CgroupLabels(const std::string& path);

}  // namespace exporter
