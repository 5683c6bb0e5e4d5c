#include "exporter/series/delta_accumulator.h"

namespace exporter {

DeltaAccumulator::DeltaAccumulator(const GroupLayout& layout,
                                   std::span<const GroupSpec* const> groups, Series& row,
                                   SeriesStore& ledger)
    : layout_(&layout), row_(&row) {
  ++row.instances;
  for (std::size_t group = 0; group < groups.size(); ++group) {
    for (const GroupMember& member : groups[group]->members) {
      Feed& feed = feeds_.emplace_back(Feed{.group = group, .member = &member});
      const auto attach = [&](std::size_t entry) {
        const std::shared_ptr<const BundlePlan>& plan = layout.entries[entry].plan;
        Series& home = plan->extent == BundlePlan::Extent::kTarget ? ledger.whole() : row;
        feed.tallies.push_back(&home.TallyFor(entry, plan));
        feed.tallies.back()->Attach();
      };
      attach(member.entry);
      std::for_each(member.sums.begin(), member.sums.end(), attach);
    }
  }
}

// On a hybrid CPU a thread's group is enabled on the other kind of core too, where it cannot run.
// Time is shared out among the kinds by how long the bundle ran on each.
std::uint64_t DeltaAccumulator::EnabledHere(const Feed& feed, std::span<const Share> shares) const {
  const pmu::GroupDelta& own = *shares[feed.group];
  const GroupLayout::Entry& entry = layout_->entries[feed.member->entry];
  if (layout_->domains[entry.domain].event_kinds != PmuDomain::EventKinds::kHardware)
    return own.enabled;
  std::uint64_t running = 0;
  std::size_t kinds = 0;
  for (const Feed& twin : feeds_) {
    if (layout_->entries[twin.member->entry].bundle != entry.bundle || !shares[twin.group])
      continue;
    running += shares[twin.group]->running;
    ++kinds;
  }
  if (kinds + 1 < layout_->domains.size()) return own.running;  // The rest cannot be told apart.
  return running == 0 ? own.enabled : pmu::Scale{own.enabled, running}.Apply(own.running);
}

void DeltaAccumulator::Add(std::span<const Share> shares, bool goes_on) {
  for (Feed& feed : feeds_) {
    const Share& share = shares[feed.group];
    if (!share) {
      for (BundleTotals* tally : feed.tallies) tally->Interrupt(false);
      continue;
    }
    const std::uint64_t enabled = EnabledHere(feed, shares);
    const pmu::Scale scale = feed.coverage.Advance(enabled, share->running);
    const std::vector<PlannedCounter>& counters =
        layout_->entries[feed.member->entry].plan->counters;
    for (BundleTotals* tally : feed.tallies) {
      tally->AddTimes(enabled, share->running);
      if (scale.enabled > enabled) tally->AddArrears(scale.enabled - enabled);
      if (enabled > 0 && feed.coverage.has_gap()) tally->Interrupt(goes_on);
      for (std::size_t i = 0; i < counters.size(); ++i) {
        const std::uint64_t count = share->counts[feed.member->positions[i]];
        tally->AddCount(counters[i].index, scale.Apply(count), count);
      }
    }
  }
}

void DeltaAccumulator::BeginAt(pmu::Nanos since) {
  for (Feed& feed : feeds_) {
    for (BundleTotals* tally : feed.tallies) tally->TakeBaseline(since, row_->packets.traffic());
  }
}

void DeltaAccumulator::Detach() {
  for (Feed& feed : feeds_) {
    for (BundleTotals* tally : feed.tallies) tally->Detach();
  }
  feeds_.clear();
  --row_->instances;
}

bool DeltaAccumulator::IsStarved(const GroupMember& member) const {
  return std::any_of(feeds_.begin(), feeds_.end(), [&](const Feed& feed) {
    return feed.member == &member && feed.tallies[0]->is_starved();
  });
}

}  // namespace exporter
