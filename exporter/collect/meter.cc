#include "exporter/collect/meter.h"

#include <algorithm>

namespace exporter {

using pmu::BundleStatus;

Meter::Meter(Instance instance, std::shared_ptr<const Layout> layout, const Meter* old,
             Opener& opener)
    : instance_(std::move(instance)), layout_(std::move(layout)) {
  pmu::UniqueFd cgroup;
  for (const Layout::Group& group : layout_->groups) {
    const std::size_t first = slots_.size();
    for (const Instance::Place& place : instance_.places) {
      if (place.lane != group.lane) continue;
      Slot& slot = slots_.emplace_back(Slot{.layout = &group, .site = place.site});
      if (old != nullptr && !old->has_lost_group())
        slot.inherited = old->FindOpen(group, place.site);
      if (slot.inherited) continue;
      absl::StatusOr<pmu::Group> opened =
          place.site.is_cgroup ? opener.OpenInCgroup(group, place.site.cpu, instance_, cgroup)
                               : opener.Open(group, place.site);
      slot.failure = opened.status();
      if (!opened.ok()) break;
      slot.group = *std::move(opened);
    }
    // A sum over some of the CPUs would pass for the whole.
    if (slots_.size() > first && !slots_.back().failure.ok()) {
      slots_.erase(slots_.begin() + static_cast<std::ptrdiff_t>(first), slots_.end() - 1);
    }
  }
}

std::optional<std::size_t> Meter::FindOpen(const Layout::Group& layout,
                                           const pmu::Site& site) const {
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    const Slot& slot = slots_[i];
    if (slot.group && slot.site.cpu == site.cpu && slot.layout->signature == layout.signature)
      return i;
  }
  return std::nullopt;
}

void Meter::Start(Meter* old, Ledger& ledger) {
  row_ = &ledger.RowFor(instance_.labels, instance_.packet_key);
  ++row_->instances;
  for (Slot& slot : slots_) {
    if (slot.inherited) slot.group.swap(old->slots_[*slot.inherited].group);
    if (slot.inherited && !slot.group) has_lost_group_ = true;  // A twin took it.
  }
  if (old != nullptr) old->Disable();
  for (Slot& slot : slots_) {
    if (!slot.group) continue;
    Bind(slot, ledger);
    if (!slot.inherited && !slot.site.is_command) slot.group->Enable();
  }
}

void Meter::Bind(Slot& slot, Ledger& ledger) {
  for (const Layout::Member& member : slot.layout->members) {
    Feed& feed = slot.feeds.emplace_back(Feed{.member = &member});
    const auto attach = [&](std::size_t entry) {
      const std::shared_ptr<const Plan>& plan = layout_->entries[entry].plan;
      Row& row = plan->extent == Plan::Extent::kTarget ? ledger.whole() : *row_;
      feed.tallies.push_back(&row.TallyFor(entry, plan));
      feed.tallies.back()->Attach();
    };
    attach(member.entry);
    std::for_each(member.sums.begin(), member.sums.end(), attach);
  }
}

void Meter::Collect(bool goes_on) {
  for (Slot& slot : slots_) {
    if (!slot.group || slot.is_lost) continue;
    // A CPU's time never stands still, unless the kernel has switched the group off.
    const bool is_on_cpu = slot.site.pid < 0 && !slot.site.is_cgroup;
    slot.is_lost = !slot.group->Read() || (is_on_cpu && slot.group->increase().enabled == 0);
    if (slot.is_lost) has_lost_group_ = true;
  }
  for (Slot& slot : slots_) {
    for (Feed& feed : slot.feeds) Pour(slot, feed, goes_on);
  }
}

// On a hybrid CPU a thread's group is enabled on the other kind of core too, where it cannot run.
// Time is shared out among the kinds by how long the bundle ran on each.
std::uint64_t Meter::EnabledHere(const Slot& slot, const Feed& feed) const {
  const pmu::Increase own = slot.group->increase();
  if (layout_->lanes[slot.layout->lane].takes != Lane::Takes::kHardware) return own.enabled;
  const std::size_t bundle = layout_->entries[feed.member->entry].bundle;
  std::uint64_t running = 0;
  std::size_t kinds = 0;
  for (const Slot& other : slots_) {
    for (const Feed& twin : other.feeds) {
      if (layout_->entries[twin.member->entry].bundle != bundle || other.is_lost) continue;
      running += other.group->increase().running;
      ++kinds;
    }
  }
  if (kinds + 1 < layout_->lanes.size()) return own.running;  // The rest cannot be told apart.
  return running == 0 ? own.enabled : pmu::Scale{own.enabled, running}.Apply(own.running);
}

void Meter::Pour(const Slot& slot, Feed& feed, bool goes_on) {
  if (slot.is_lost) {
    for (Tally* tally : feed.tallies) tally->Interrupt(false);
    return;
  }
  const pmu::Increase increase = slot.group->increase();
  const std::uint64_t enabled = EnabledHere(slot, feed);
  const pmu::Scale scale = feed.coverage.Advance(enabled, increase.running);
  const std::vector<PlannedCounter>& counters = layout_->entries[feed.member->entry].plan->counters;
  for (Tally* tally : feed.tallies) {
    tally->AddTimes(enabled, increase.running);
    if (enabled > 0 && feed.coverage.has_gap()) tally->Interrupt(goes_on);
    for (std::size_t i = 0; i < counters.size(); ++i) {
      const std::uint64_t count = increase.counts[feed.member->positions[i]];
      tally->AddCount(counters[i].index, scale.Apply(count), count);
    }
  }
}

void Meter::Retire() {
  Collect(false);
  for (Slot& slot : slots_) {
    for (Feed& feed : slot.feeds) {
      for (Tally* tally : feed.tallies) tally->Detach();
    }
    slot.feeds.clear();
  }
  --row_->instances;
}

void Meter::Disable() {
  for (Slot& slot : slots_) {
    if (slot.group && slot.layout->events[0].TakesCounter()) slot.group->Disable();
  }
}

void Meter::Survey(std::span<Outcome> outcomes, const absl::Status& starvation) const {
  for (const Layout::Entry& entry : layout_->entries) {
    if (entry.plan->problem.ok()) continue;
    if (std::any_of(instance_.places.begin(), instance_.places.end(),
                    [&](const Instance::Place& place) { return place.lane == entry.lane; })) {
      outcomes[entry.bundle].Miss(entry.plan->problem);
    }
  }
  for (const Slot& slot : slots_) {
    for (std::size_t i = 0; i < slot.layout->members.size(); ++i) {
      const Layout::Entry& entry = layout_->entries[slot.layout->members[i].entry];
      Outcome& outcome = outcomes[entry.bundle];
      if (!slot.failure.ok()) {
        outcome.Miss(slot.failure);
      } else if (slot.is_lost || !slot.group) {
        outcome.Miss(pmu::Problem(BundleStatus::kNoMatch,
                                  "a CPU went offline. Counting resumes when it is back"));
      } else if (slot.feeds[i].tallies[0]->is_starved()) {
        outcome.Miss(starvation);
      } else {
        outcome.counting = 1;
        outcome.user_only |= entry.plan->user_only;
      }
    }
  }
}

bool Meter::has_failure() const {
  return std::any_of(slots_.begin(), slots_.end(),
                     [](const Slot& slot) { return !slot.failure.ok(); });
}

bool Meter::has_new_group() const {
  return std::any_of(slots_.begin(), slots_.end(),
                     [](const Slot& slot) { return slot.group.has_value(); });
}

bool Meter::has_ended() const {
  return std::any_of(slots_.begin(), slots_.end(), [](const Slot& slot) {
    return slot.site.cpu < 0 && pmu::StatusOf(slot.failure) == BundleStatus::kNoMatch;
  });
}

}  // namespace exporter
