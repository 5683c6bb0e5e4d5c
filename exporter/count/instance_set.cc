#include "exporter/count/instance_set.h"

#include <sys/resource.h>

#include <algorithm>
#include <unordered_set>

#include "absl/strings/str_cat.h"

namespace exporter {
namespace {

absl::Status ExecProblem() {
  return pmu::Problem(
      pmu::BundleStatus::kNoMatch,
      "an exec made the kernel stop counting a thread, so the thread's work is missing until the "
      "exporter reopened its events. A shorter discovery_interval shortens such gaps");
}

bool AreSame(const std::shared_ptr<const Labels>& a, const std::shared_ptr<const Labels>& b) {
  return a == b || (a != nullptr && b != nullptr && a->text == b->text);
}

}  // namespace

std::size_t InstanceSet::Select(FoundInstances found, const SpecAndLayout& target) {
  found_ = std::move(found);
  if (!found_.same_as_before || target.layout != layout_) TakeList(target);
  return wanted_descriptors_;
}

void InstanceSet::TakeList(const SpecAndLayout& target) {
  if (found_.same_as_before) found_.instances = std::exchange(found_.same_as_before, nullptr)();
  ApplyLimits(target);
  wanted_descriptors_ = 0;
  for (const Instance& instance : found_.instances)
    wanted_descriptors_ += DescriptorsFor(instance, *target.layout);
}

bool InstanceSet::IsAtRest(const DiscoveryRound& round, std::size_t descriptors) const {
  return found_.same_as_before && descriptors == descriptors_ && just_gone_.empty() &&
         !(round.is_retry && needs_retries_);
}

InstanceChanges InstanceSet::Update(const DiscoveryRound& round, std::size_t descriptors) {
  if (found_.same_as_before) TakeList(round.target);
  layout_ = round.target.layout;
  descriptors_ = descriptors;
  needs_retries_ = std::ranges::any_of(layout_->groups, [](const GroupSpec& group) {
    return group.events[0].reopen_after > pmu::Nanos();
  });
  if (descriptors < wanted_descriptors_) ApplyShare(round, descriptors);
  FoundInstances found = std::exchange(found_, {});
  InstanceChanges changes{.left_out = {.missing = found.missing, .problem = found.problem},
                          .gap = found.gap};
  GroupOpener opener(kernel_, round.host.roots());
  constexpr int kFailedTestsPerRound = 4;
  tests_left_ = kFailedTestsPerRound;
  ++round_;
  auto next = open_.begin();
  for (Instance& instance : found.instances) {
    // Finders mostly give instances in the order of their ids, so the hint spares a search.
    const auto entry = open_.try_emplace(next, instance.id);
    next = std::next(entry);
    if (std::exchange(entry->second.found_in, round_) == round_) continue;
    UpdateOne(std::move(instance), entry->second.groups, round, opener, changes);
    needs_retries_ |= entry->second.groups == nullptr || entry->second.groups->has_failure();
    if (entry->second.groups == nullptr) open_.erase(entry);
  }
  std::erase_if(open_, [&](const auto& entry) {
    if (entry.second.found_in != round_) changes.gone.push_back(entry.second.groups);
    return entry.second.found_in != round_;
  });
  // With a short discovery_interval, an exec can last for several rounds.
  constexpr std::chrono::seconds kLongestExec{1};
  std::erase_if(just_gone_,
                [&](const auto& gone) { return round.now - gone.second >= kLongestExec; });
  for (const auto& groups : changes.gone) {
    if (groups->instance().exec_hint != 0) just_gone_[groups->instance().id] = round.now;
  }
  return changes;
}

// `groups` is null for a new instance, and is left null for one that has ended.
void InstanceSet::UpdateOne(Instance instance, std::shared_ptr<InstanceGroups>& groups,
                            const DiscoveryRound& round, GroupOpener& opener,
                            InstanceChanges& changes) {
  const Instance::Id id = instance.id;
  const std::shared_ptr<const GroupLayout>& layout = round.target.layout;
  bool is_usable = false;
  bool is_unchanged = false;
  Gap gap{just_gone_.count(id), {}};
  if (gap.instances > 0) gap.problem = ExecProblem();
  if (groups != nullptr) {
    const bool has_ended = groups->HasEndedByExec(instance);
    const bool has_same_labels = AreSame(groups->instance().labels, instance.labels);
    const bool has_same_sites = groups->instance().placements == instance.placements;
    is_usable = !has_ended && !groups->needs_reopening() && !groups->IsTooOld(round.now);
    is_unchanged = is_usable && !groups->HasStarvedGroup() &&
                   groups->instance().refusal == instance.refusal && has_same_labels &&
                   AreSame(groups->instance().info, instance.info) && has_same_sites &&
                   &groups->layout() == layout.get();
    if (is_unchanged && !(round.is_retry && groups->has_failure())) return;
    if (has_ended && has_same_labels) gap = {1, ExecProblem()};
    // A CPU was at work for a while before this round found it online.
    if (!has_same_sites && !round.is_new_spec) gap = {1, LostGroupProblem()};
  }
  const bool may_reuse =
      is_usable && (reuse_ == Reuse::kEachGroup || groups->HasJustTheGroupsOf(*layout));
  InstanceGroups::Starved starved;
  if (groups != nullptr && !round.is_new_spec) starved = groups->StillStarved(round, tests_left_);
  auto next = std::make_shared<InstanceGroups>(std::move(instance), round, std::move(starved),
                                               may_reuse ? groups.get() : nullptr, opener);
  // Replacing an instance reads its groups, which a retry that gained nothing should not do.
  if (is_unchanged && next->open_groups().size() <= groups->open_groups().size()) return;
  if (next->thread_has_ended()) {
    if (groups != nullptr) changes.gone.push_back(groups);
    changes.ended_unopened += groups == nullptr ? 1 : 0;
    groups = nullptr;
    return;
  }
  just_gone_.erase(id);
  changes.gap.Add(gap);
  if (groups != nullptr) changes.replaced.push_back(groups);
  changes.started.push_back(groups = std::move(next));
}

// Instances that already count keep their place under a limit.
void InstanceSet::PutCountingFirst() {
  std::stable_partition(found_.instances.begin(), found_.instances.end(),
                        [this](const Instance& instance) { return open_.contains(instance.id); });
}

void InstanceSet::ApplyShare(const DiscoveryRound& round, std::size_t descriptors) {
  PutCountingFirst();
  std::size_t left = descriptors;
  found_.missing += std::erase_if(found_.instances, [&](const Instance& instance) {
    const std::size_t needed = DescriptorsFor(instance, *round.target.layout);
    if (needed > left) return true;
    left -= needed;
    return false;
  });
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  found_.problem = pmu::Problem(
      pmu::BundleStatus::kFdLimit,
      absl::StrCat(
          "each event on each instance takes a file descriptor. The target needs ",
          wanted_descriptors_, ", and gets ", descriptors, " under the limit of ", limit.rlim_cur,
          ". Raise the limit (LimitNOFILE, ulimit -n), or select fewer instances or bundles"));
}

void InstanceSet::ApplyLimits(const SpecAndLayout& target) {
  const TargetConfig& config = target.spec->config;
  const std::size_t max_label_sets = target.MaxLabelSets();
  if (found_.instances.size() <= std::min(max_label_sets, config.max_instances)) return;
  PutCountingFirst();
  std::unordered_set<std::string> label_sets;
  std::size_t admitted = 0;
  const std::size_t refused = std::erase_if(found_.instances, [&](const Instance& instance) {
    if (admitted == config.max_instances) return true;
    if (label_sets.size() == max_label_sets && !label_sets.contains(instance.labels->text))
      return true;
    label_sets.insert(instance.labels->text);
    ++admitted;
    return false;
  });
  if (refused == 0) return;
  found_.missing += refused;
  found_.problem = LimitProblem(config, admitted);
}

absl::Status LimitProblem(const TargetConfig& config, std::size_t admitted) {
  return pmu::Problem(
      pmu::BundleStatus::kFdLimit,
      absl::StrCat("the target is at its limit of ",
                   admitted == config.max_instances
                       ? absl::StrCat("max_instances: ", config.max_instances)
                       : absl::StrCat("max_series: ", config.max_series),
                   ". Raise that setting, or make the target select fewer instances"));
}

}  // namespace exporter
