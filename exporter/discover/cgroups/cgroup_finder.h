#pragma once

#include <map>
#include <string>

#include "exporter/discover/cgroups/cgroup_tree.h"
#include "exporter/discover/finder.h"

namespace exporter {

// Each CPU that the target counts on. Fails if there is none.
absl::StatusOr<std::vector<Instance::Placement>> PlaceOnEachCpu(const TargetConfig& target,
                                                                const Host& host, bool is_cgroup);

class CgroupFinder {
 public:
  explicit CgroupFinder(TargetConfig target) : target_(std::move(target)), globs_(target_) {}
  FoundInstances operator()(const Host& host, const GroupLayout& layout);

 private:
  struct Known {
    std::uint64_t inode = 0;
    std::shared_ptr<const Labels> labels;
  };

  bool Walk(const std::string& root);

  const TargetConfig target_;
  const CgroupGlobs globs_;
  // Both have the selected cgroups. They are kept so that a walk that finds no change need not sort
  // the paths, nor run the regular expressions again.
  std::vector<std::pair<std::string, std::uint64_t>> as_walked_;
  std::map<std::string, Known> by_path_;
  std::vector<std::string> unreadable_;
  std::vector<Instance::Placement> placements_;  // Those of the last round.
};

}  // namespace exporter
