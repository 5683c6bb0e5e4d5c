#pragma once

#include <string>

#include "exporter/discover/cgroups/pod_names.h"
#include "exporter/discover/labels.h"

namespace exporter {

// The label `cgroup`, and those of the pod and container if the path names them.
Labels::Pairs CgroupLabels(const std::string& path);

// The labels of pmu_cgroup_info for a cgroup that has `labels`. `earlier` may be null. It is
// returned unless more is known now, so a name stays when the pod's logs are removed.
std::shared_ptr<const Labels> CgroupInfo(const Labels& labels, const PodNames& pods,
                                         std::shared_ptr<const Labels> earlier);

}  // namespace exporter
