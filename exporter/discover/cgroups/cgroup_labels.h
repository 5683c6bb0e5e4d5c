#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "exporter/discover/labels.h"
#include "pmu/base/files.h"

namespace exporter {

// The names of a node's pods and containers. The kubelet puts them in the names of its logs, so
// they need no API server or runtime socket. No log is opened.
struct PodNames {
  struct Names {
    std::string name_space;
    std::string pod;
    std::string container;
  };

  std::unordered_map<std::string, Names> by_pod_uid;
  // The kubelet cuts a log's name at 255 bytes, so a key may be only the start of an id.
  std::map<std::string, Names> by_container_id;
  absl::Status problem;  // Why neither folder could be read.
  // When the folders had last changed. Empty if that was too recent to rule out a further change.
  std::vector<absl::Time> changed_at;
};

// Returns `last`, which may be null, unless the folders have changed since it was read.
std::shared_ptr<const PodNames> RefreshPodNames(const std::shared_ptr<const PodNames>& last,
                                                const pmu::Roots& roots);

// The label `cgroup`, and those of the pod and container if the path names them.
Labels::Pairs CgroupLabels(const std::string& path);

// The labels of pmu_cgroup_info for a cgroup that has `labels`. `earlier` may be null. It is
// returned unless more is known now, so a name stays when the pod's logs are removed.
std::shared_ptr<const Labels> CgroupInfo(const Labels& labels, const PodNames& pods,
                                         std::shared_ptr<const Labels> earlier);

}  // namespace exporter
