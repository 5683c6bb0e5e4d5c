#include "exporter/discover/cgroups/cgroup_finder.h"

#include "exporter/discover/cgroups/cgroup_labels.h"
#include "exporter/plan/cpu_selection.h"
#include "pmu/base/status.h"

namespace exporter {

absl::StatusOr<std::vector<Instance::Placement>> PlaceOnEachCpu(const TargetConfig& target,
                                                                const Host& host, bool is_cgroup) {
  std::vector<Instance::Placement> placements;
  for (const int cpu : SelectCpus(target, host.topology))
    placements.push_back({host.topology.cpus.at(cpu).kind, {.cpu = cpu, .is_cgroup = is_cgroup}});
  if (!placements.empty()) return placements;
  return pmu::Problem(pmu::BundleStatus::kNoMatch,
                      "exclude_cpus leaves no CPU to count on; exclude fewer CPUs");
}

// Returns whether the selected cgroups have changed.
bool CgroupFinder::Walk(const std::string& root) {
  decltype(as_walked_) selected;
  selected.reserve(as_walked_.size());
  globs_.Walk(root, [&](std::uint64_t inode, const CgroupPlace& place) {
    if (place.IsSelected()) selected.emplace_back(place.path, inode);
  });
  if (selected == as_walked_) return false;
  as_walked_ = std::move(selected);
  auto before = std::exchange(by_path_, {});
  for (const auto& [path, inode] : as_walked_) {
    by_path_.insert(before.extract(path));
    Known& known = by_path_[path];
    known.inode = inode;
    if (known.labels == nullptr) known.labels = MakeLabels(CgroupLabels(path));
  }
  return true;
}

FoundInstances CgroupFinder::operator()(const Host& host, const GroupLayout& /*layout*/) {
  const absl::StatusOr<std::string> root = FindCgroupRoot(host.roots());
  const auto placements = PlaceOnEachCpu(target_, host, /*is_cgroup=*/true);
  if (!root.ok() || !placements.ok()) {
    as_walked_.clear();
    by_path_.clear();
    return {.problem = root.ok() ? placements.status() : root.status()};
  }
  const bool has_changed = Walk(*root);
  if (by_path_.empty()) return {.problem = globs_.NoMatch(*root)};
  const auto make_instances = [this, root = *root, placements = *placements] {
    std::vector<Instance> instances;
    instances.reserve(by_path_.size());
    for (const auto& [path, known] : by_path_) {
      instances.push_back({.id = {known.inode, 0},
                           .labels = known.labels,
                           .placements = placements,
                           .cgroup_directory = root + path});
    }
    return instances;
  };
  const bool has_moved = std::exchange(placements_, *placements) != *placements;
  if (has_changed || has_moved) return {.instances = make_instances()};
  return {.same_as_before = make_instances};
}

}  // namespace exporter
