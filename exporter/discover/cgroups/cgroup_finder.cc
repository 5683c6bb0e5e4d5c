#include "exporter/discover/cgroups/cgroup_finder.h"

#include "exporter/base/reasons.h"
#include "exporter/discover/cgroups/cgroup_labels.h"
#include "exporter/plan/host.h"

namespace exporter {

absl::StatusOr<std::vector<Instance::Placement>> PlaceOnEachCpu(const TargetConfig& target,
                                                                const Host& host, bool is_cgroup) {
  std::vector<Instance::Placement> placements;
  for (const int cpu : SelectCpus(target, host.topology))
    placements.push_back({host.topology.cpus.at(cpu).kind, {.cpu = cpu, .is_cgroup = is_cgroup}});
  if (!placements.empty()) return placements;
  return Reason(Cause::kCpuExcluded, "exclude_cpus leaves no CPU to count on; exclude fewer CPUs");
}

// Returns whether the selected cgroups have changed.
bool CgroupFinder::Walk(const std::string& root) {
  decltype(as_walked_) selected;
  selected.reserve(as_walked_.size());
  std::vector<std::string> unreadable =
      globs_.Walk(root, [&](std::uint64_t inode, const CgroupPlace& place) {
        if (place.IsSelected()) selected.emplace_back(place.path, inode);
      });
  if (selected == as_walked_ && unreadable == unreadable_) return false;
  unreadable_ = std::move(unreadable);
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
    return {.left_out = {Reason::Of(root.ok() ? placements.status() : root.status()), 0}};
  }
  const bool has_changed = Walk(*root);
  Reasons left_out = UnlistedCgroups(unreadable_);
  if (by_path_.empty()) left_out.Add(globs_.NoMatch(*root), 0);
  const auto make_instances = [this, root = *root, placements = *placements] {
    std::vector<Instance> instances;
    instances.reserve(by_path_.size());
    for (const auto& [path, known] : by_path_) {
      instances.push_back({.id = {known.inode, 0},
                           .labels = known.labels,
                           .placements = placements,
                           .cgroup_directory = root + path,
                           .cgroup_path = path});
    }
    return instances;
  };
  const bool has_moved = std::exchange(placements_, *placements) != *placements;
  if (has_changed || has_moved || by_path_.empty()) return {make_instances(), left_out};
  return {.left_out = left_out, .same_as_before = make_instances};
}

}  // namespace exporter
