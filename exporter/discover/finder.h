#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "exporter/config/target_config.h"
#include "exporter/discover/labels.h"
#include "exporter/plan/bundle_plan.h"
#include "exporter/plan/group_layout.h"
#include "exporter/plan/host.h"
#include "pmu/perf/group.h"

namespace exporter {

// One CPU, thread, cgroup or unit of a target.
struct Instance {
  // It differs for a new thing under an old name, such as a thread whose id is reused.
  using Id = std::pair<std::uint64_t, std::uint64_t>;

  struct Placement {
    std::size_t domain = 0;
    pmu::Site site;

    bool operator==(const Placement&) const = default;
  };

  Id id;
  std::shared_ptr<const Labels> labels;  // Instances with equal labels share their series.
  std::string packet_key;                // Its name in PacketReading::by_instance.
  std::vector<Placement> placements;
  std::string cgroup_directory;  // For a cgroup, whose inode is the first half of `id`.
};

struct FoundInstances {
  std::vector<Instance> instances;
  std::size_t missing = 0;  // Asked for, and not among the instances.
  absl::Status problem;     // Why some are missing, or why there are none.
};

// Looks for the instances that a target selects.
class Finder {
 public:
  virtual ~Finder() = default;
  virtual FoundInstances Find(const Host& host, const GroupLayout& layout) = 0;
};

// For any scope but region, whose threads announce themselves through the probe.
std::unique_ptr<Finder> MakeFinder(const TargetConfig& target);

}  // namespace exporter
