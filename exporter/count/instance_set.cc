#include "exporter/count/instance_set.h"

#include <algorithm>
#include <unordered_set>

#include "absl/strings/str_cat.h"

namespace exporter {

InstanceChanges InstanceSet::Update(FoundInstances found, const DiscoveryRound& round) {
  ApplyLimits(round.target, found);
  InstanceChanges changes{.left_out = {.missing = found.missing, .problem = found.problem}};
  GroupOpener opener(kernel_, round.host.roots());
  // Each instance that is found again moves back to open_, so those left here are gone.
  auto not_found = std::exchange(open_, {});
  for (Instance& instance : found.instances) {
    const Instance::Id id = instance.id;
    if (open_.contains(id)) continue;
    open_.insert(not_found.extract(id));
    std::shared_ptr<InstanceGroups>& groups = open_[id];  // Null for a new instance.
    // A new name may mean an exec, and the exec of a privileged program ends a thread's groups.
    const bool has_usable_groups = groups != nullptr && !groups->needs_reopening() &&
                                   groups->instance().labels->text == instance.labels->text;
    const bool is_unchanged = has_usable_groups && &groups->layout() == round.target.layout.get() &&
                              groups->instance().placements == instance.placements;
    if (is_unchanged && !(round.is_retry && groups->has_failure())) continue;
    const InstanceGroups* reusable =
        has_usable_groups && reuse_ == Reuse::kGroups ? groups.get() : nullptr;
    auto next = std::make_shared<InstanceGroups>(std::move(instance), round.target.layout, reusable,
                                                 opener);
    // Replacing an instance reads its groups, which a retry that gained nothing should not do.
    if (is_unchanged && !next->has_new_group()) continue;
    if (next->thread_has_ended()) {
      if (groups != nullptr) changes.gone.push_back(groups);
      open_.erase(id);
      continue;
    }
    if (groups != nullptr) changes.replaced.push_back(groups);
    changes.started.push_back(groups = std::move(next));
  }
  for (auto& [id, groups] : not_found) changes.gone.push_back(std::move(groups));
  return changes;
}

// Instances that already count keep their place.
void InstanceSet::ApplyLimits(const SpecAndLayout& target, FoundInstances& found) const {
  const TargetConfig& config = target.spec->config;
  const std::size_t max_label_sets = target.MaxLabelSets();
  if (found.instances.size() <= std::min(max_label_sets, config.max_instances)) return;
  std::stable_partition(found.instances.begin(), found.instances.end(),
                        [this](const Instance& instance) { return open_.contains(instance.id); });
  std::unordered_set<std::string> label_sets;
  std::size_t admitted = 0;
  const std::size_t refused = std::erase_if(found.instances, [&](const Instance& instance) {
    if (admitted == config.max_instances) return true;
    if (label_sets.size() == max_label_sets && !label_sets.contains(instance.labels->text))
      return true;
    label_sets.insert(instance.labels->text);
    ++admitted;
    return false;
  });
  if (refused == 0) return;
  found.missing += refused;
  found.problem =
      pmu::Problem(pmu::BundleStatus::kFdLimit,
                   absl::StrCat("the target is at its limit of ",
                                admitted == config.max_instances
                                    ? absl::StrCat("max_instances: ", config.max_instances)
                                    : absl::StrCat("max_series: ", config.max_series),
                                ". Raise that, or select less"));
}

}  // namespace exporter
