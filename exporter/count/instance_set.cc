#include "exporter/count/instance_set.h"

#include <sys/resource.h>

#include <algorithm>

namespace exporter {
namespace {

Reason ExecProblem() {
  return {
      Cause::kExec,
      "an exec made the kernel stop counting a thread, so the thread's work is missing until the "
      "exporter reopened its events. A shorter discovery_interval shortens such gaps"};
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
  if (found_.instances.size() > std::min(target.MaxLabelSets(), target.spec->config.max_instances))
    Admit(target, SIZE_MAX);
  wanted_descriptors_ = 0;
  for (const Instance& instance : found_.instances)
    wanted_descriptors_ += DescriptorsFor(instance, *target.layout);
}

bool InstanceSet::IsAtRest(const Round& round, std::size_t descriptors) const {
  return found_.same_as_before && descriptors == descriptors_ && just_gone_.empty() &&
         !(round.is_retry && needs_retries_);
}

InstanceChanges InstanceSet::Update(const Round& round, std::size_t descriptors) {
  if (found_.same_as_before) TakeList(round.target);
  layout_ = round.target.layout;
  descriptors_ = descriptors;
  needs_retries_ = std::ranges::any_of(layout_->groups, [](const GroupSpec& group) {
    return group.events[0].reopen_after > pmu::Nanos();
  });
  if (descriptors < wanted_descriptors_) Admit(round.target, descriptors);
  FoundInstances found = std::exchange(found_, {});
  InstanceChanges changes{.left_out = found.left_out, .gaps = found.gaps};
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
  const Reason why_none = found.left_out.gravest();
  const bool lacks_pidfile = why_none.cause() == Cause::kNoPidfile;
  std::erase_if(just_gone_, [&](const auto& gone) {
    return !lacks_pidfile && round.now - gone.second.at >= kLongestExec;
  });
  for (const auto& groups : changes.gone) {
    if (groups->instance().exec_hint != 0)
      just_gone_[groups->instance().id] = {round.now, lacks_pidfile ? why_none : ExecProblem()};
  }
  return changes;
}

std::vector<const Instance*> InstanceSet::All() const {
  return pmu::Mapped(open_, [](const auto& entry) { return &entry.second.groups->instance(); });
}

// `groups` is null for a new instance, and is left null for one that has ended.
void InstanceSet::UpdateOne(Instance instance, std::shared_ptr<InstanceGroups>& groups,
                            const Round& round, GroupOpener& opener, InstanceChanges& changes) {
  const Instance::Id id = instance.id;
  const std::shared_ptr<const GroupLayout>& layout = round.target.layout;
  bool is_usable = false;
  bool is_unchanged = false;
  Reason gap = just_gone_.contains(id) ? just_gone_.at(id).reason : Reason();
  if (groups != nullptr) {
    const bool has_ended = groups->HasEndedByExec(instance);
    const bool has_same_labels = AreSame(groups->instance().labels, instance.labels);
    const bool has_same_sites = groups->instance().placements == instance.placements;
    is_usable = !has_ended && !groups->needs_reopening() && !groups->IsTooOld(round.now);
    is_unchanged = is_usable && !groups->HasGroupToReplace() &&
                   groups->instance().refusal.cause() == instance.refusal.cause() &&
                   has_same_labels && AreSame(groups->instance().info, instance.info) &&
                   has_same_sites && &groups->layout() == layout.get();
    if (is_unchanged && !(round.is_retry && groups->has_failure())) return;
    if (has_ended && has_same_labels) gap = ExecProblem();
    // A CPU was at work for a while before this round found it online.
    if (!has_same_sites && !round.is_new_spec) gap = LostGroupProblem();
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
  if (just_gone_.erase(id) == 0 && groups == nullptr) changes.found.push_back(&next->instance());
  changes.gaps.Add(gap);
  if (groups != nullptr) changes.replaced.push_back(groups);
  changes.started.push_back(groups = std::move(next));
}

// Drops the instances that are past a limit. Those that count already come first.
void InstanceSet::Admit(const SpecAndLayout& target, std::size_t descriptors) {
  Admission admission;
  admission.SetLimits(target.spec->config, target.MaxLabelSets());
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  admission.SetLimit(
      Admission::kDescriptors, descriptors,
      {Cause::kDescriptors,
       "each event on each instance takes a file descriptor. The target needs ",
       wanted_descriptors_, ", and gets ", descriptors, " under the limit of ", limit.rlim_cur,
       ". Raise the limit (LimitNOFILE, ulimit -n), or select fewer instances or bundles"});
  std::vector<Instance> candidates = std::exchange(found_.instances, {});
  std::stable_partition(candidates.begin(), candidates.end(),
                        [this](const Instance& instance) { return open_.contains(instance.id); });
  std::vector<std::unique_ptr<Admission::Seat>> seats;
  seats.reserve(candidates.size());
  for (const Instance& one : candidates)
    seats.push_back(admission.Request(*one.labels, one.user, DescriptorsFor(one, *target.layout),
                                      found_.left_out));
  for (std::size_t i = 0; i < seats.size(); ++i) {
    if (seats[i] == nullptr) continue;
    found_.left_out.Add(seats[i]->revocation());
    if (seats[i]->revocation().ok()) found_.instances.push_back(std::move(candidates[i]));
  }
}

}  // namespace exporter
