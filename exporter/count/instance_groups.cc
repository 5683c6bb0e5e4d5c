#include "exporter/count/instance_groups.h"

#include <algorithm>

namespace exporter {

using pmu::BundleStatus;

InstanceGroups::InstanceGroups(Instance instance, std::shared_ptr<const GroupLayout> layout,
                               const InstanceGroups* old, Opener& opener)
    : instance_(std::move(instance)), layout_(std::move(layout)) {
  // A probe maps its groups, and the kernel gives a wrong offset for one that has been read.
  if (old != nullptr && (old->has_lost_group() || instance_.probe != nullptr)) old = nullptr;
  // A new name may mean an exec, and that of a privileged program ends a thread's groups.
  if (old != nullptr && old->instance_.labels->text != instance_.labels->text) old = nullptr;
  pmu::UniqueFd cgroup;
  for (const GroupSpec& group : layout_->groups) OpenOnEachPlace(group, old, opener, cgroup);
}

// A probe has copies of the descriptors, so closing ours would not free the counters.
InstanceGroups::~InstanceGroups() {
  if (tap_ != nullptr) Disable();
}

void InstanceGroups::OpenOnEachPlace(const GroupSpec& group, const InstanceGroups* old,
                                     Opener& opener, pmu::UniqueFd& cgroup) {
  const auto first = static_cast<std::ptrdiff_t>(slots_.size());
  for (const Instance::Placement& placement : instance_.placements) {
    if (placement.domain != group.domain) continue;
    Slot& slot = slots_.emplace_back(Slot{.layout = &group, .site = placement.site});
    if (old != nullptr) slot.inherited = old->FindOpen(group, placement.site);
    if (slot.inherited) continue;
    absl::StatusOr<pmu::Group> opened =
        placement.site.is_cgroup ? opener.OpenInCgroup(group, placement.site.cpu, instance_, cgroup)
                                 : opener.Open(group, placement.site);
    slot.failure = opened.status();
    if (!opened.ok()) {
      // A sum over some of a cgroup's CPUs would pass for the whole.
      slots_.erase(slots_.begin() + first, slots_.end() - 1);
      return;
    }
    slot.group = *std::move(opened);
  }
}

std::optional<std::size_t> InstanceGroups::FindOpen(const GroupSpec& layout,
                                                    const pmu::Site& site) const {
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    const Slot& slot = slots_[i];
    if (slot.group && slot.site.cpu == site.cpu && slot.layout->signature == layout.signature)
      return i;
  }
  return std::nullopt;
}

void InstanceGroups::Start(InstanceGroups* old, SeriesStore& ledger, pmu::Nanos now) {
  for (Slot& slot : slots_) {
    if (slot.inherited) slot.group.swap(old->slots_[*slot.inherited].group);
    if (slot.inherited && !slot.group) has_lost_group_ = true;  // A twin took it.
  }
  if (old != nullptr) old->Disable();
  std::vector<const GroupSpec*> layouts;
  std::vector<const pmu::Group*> groups;
  for (Slot& slot : slots_) {
    if (!slot.group) continue;
    if (!slot.inherited && !slot.site.is_command) slot.group->Enable();
    layouts.push_back(slot.layout);
    groups.push_back(&*slot.group);
  }
  if (instance_.probe == nullptr) {
    outlet_.emplace(*layout_, layouts, ledger.RowFor(instance_.labels, instance_.packet_key),
                    ledger);
    return;
  }
  tap_ = std::make_unique<RegionReader>(instance_, *layout_, ledger, now);
  has_lost_group_ = !tap_->HandOver(std::move(layouts), groups);
  if (old != nullptr) tap_->KeepRowsOf(*old->tap_);
}

void InstanceGroups::Collect(pmu::Nanos now, bool goes_on) {
  if (tap_ != nullptr) return tap_->Read(now, goes_on);
  static thread_local std::vector<DeltaAccumulator::Share>
      shares;  // Spares an allocation for each instance.
  shares.clear();
  for (Slot& slot : slots_) {
    if (!slot.group) continue;
    // A CPU's time never stands still, unless the kernel has switched the group off.
    const bool is_on_cpu = slot.site.pid < 0 && !slot.site.is_cgroup;
    slot.is_lost =
        slot.is_lost || !slot.group->Read() || (is_on_cpu && slot.group->delta().enabled == 0);
    if (slot.is_lost) has_lost_group_ = true;
    shares.push_back(slot.is_lost ? DeltaAccumulator::Share() : slot.group->delta());
  }
  outlet_->Add(shares, goes_on);
}

void InstanceGroups::Retire(pmu::Nanos now) {
  Collect(now, false);
  if (tap_ != nullptr) return tap_->Detach();
  outlet_->Detach();
}

// Frees the counters now. Closing takes longer, and can wait until no scrape waits for it.
void InstanceGroups::Disable() {
  for (Slot& slot : slots_) {
    if (slot.group && (tap_ != nullptr || slot.layout->events[0].NeedsPmuCounter()))
      slot.group->Disable();
  }
}

void InstanceGroups::Survey(std::span<BundleHealth> outcomes,
                            const absl::Status& starvation) const {
  for (const GroupLayout::Entry& entry : layout_->entries) {
    if (entry.plan->problem.ok()) continue;
    if (std::any_of(instance_.placements.begin(), instance_.placements.end(),
                    [&](const Instance::Placement& placement) {
                      return placement.domain == entry.domain;
                    })) {
      outcomes[entry.bundle].Miss(entry.plan->problem);
    }
  }
  const GroupSpec* surveyed = nullptr;  // A cgroup has one on each CPU.
  for (const Slot& slot : slots_) {
    for (const GroupMember& member : slot.layout->members) {
      const GroupLayout::Entry& entry = layout_->entries[member.entry];
      BundleHealth& outcome = outcomes[entry.bundle];
      outcome.user_only |= entry.plan->user_only;
      if (!slot.failure.ok()) {
        outcome.Miss(slot.failure);
      } else if (slot.is_lost || !slot.group) {
        outcome.Miss(pmu::Problem(BundleStatus::kNoMatch,
                                  "a CPU went offline. Counting resumes when it is back"));
      } else if (tap_ != nullptr) {
        tap_->Survey(member, starvation, outcome);
      } else if (slot.layout == surveyed) {
        continue;
      } else if (outlet_->IsStarved(member)) {
        outcome.Miss(starvation);
      } else {
        outcome.counting = 1;
      }
    }
    if (slot.group && !slot.is_lost) surveyed = slot.layout;
  }
}

bool InstanceGroups::has_failure() const {
  return std::any_of(slots_.begin(), slots_.end(),
                     [](const Slot& slot) { return !slot.failure.ok(); });
}

bool InstanceGroups::has_new_group() const {
  return std::any_of(slots_.begin(), slots_.end(),
                     [](const Slot& slot) { return slot.group.has_value(); });
}

bool InstanceGroups::has_ended() const {
  return std::any_of(slots_.begin(), slots_.end(), [](const Slot& slot) {
    return slot.site.cpu < 0 && pmu::StatusOf(slot.failure) == BundleStatus::kNoMatch;
  });
}

}  // namespace exporter
