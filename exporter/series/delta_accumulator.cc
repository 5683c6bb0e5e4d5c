#include "exporter/series/delta_accumulator.h"

namespace exporter {

DeltaAccumulator::DeltaAccumulator(const GroupLayout& layout,
                                   std::span<const GroupSpec* const> groups, Series& series,
                                   SeriesStore& store)
    : layout_(layout), series_(series) {
  ++series.instances;
  for (std::size_t group = 0; group < groups.size(); ++group) {
    for (const GroupMember& member : groups[group]->members) {
      Feed& feed = feeds_.emplace_back(Feed{.group = group, .member = &member});
      const auto feed_entry = [&](std::size_t entry) {
        const std::shared_ptr<const BundlePlan>& plan = layout.entries[entry].plan;
        Series& owner = plan->extent == BundlePlan::Extent::kTarget ? store.whole_target() : series;
        feed.totals.emplace_back(&owner.TotalsFor(entry, plan))->AddFeed();
      };
      feed_entry(member.entry);
      std::for_each(member.sums.begin(), member.sums.end(), feed_entry);
    }
  }
}

DeltaAccumulator::~DeltaAccumulator() {
  for (Feed& feed : feeds_) {
    for (BundleTotals* totals : feed.totals) totals->RemoveFeed();
  }
  --series_.instances;
}

// On a hybrid CPU, a thread's group counts as enabled while the thread is on the other kind of
// core, where the group cannot run. So the enabled time is divided among the kinds of core in
// proportion to how long the bundle ran on each.
std::uint64_t DeltaAccumulator::EnabledInDomain(const Feed& feed, const Deltas& deltas) const {
  const pmu::GroupDelta& own = *deltas[feed.group];
  const GroupLayout::Entry& entry = layout_.entries[feed.member->entry];
  if (layout_.domains[entry.domain].event_kinds != PmuDomain::EventKinds::kHardware)
    return own.enabled;
  std::uint64_t running = 0;
  std::size_t core_kinds = 0;
  for (const Feed& other : feeds_) {
    if (layout_.entries[other.member->entry].bundle != entry.bundle || !deltas[other.group])
      continue;
    running += deltas[other.group]->running;
    ++core_kinds;
  }
  // If some kind of core cannot count the bundle, time spent there looks the same as multiplexing,
  // so nothing is scaled. One of the domains is that of software events.
  if (core_kinds < layout_.domains.size() - 1) return own.running;
  return running == 0 ? own.enabled : pmu::Scale{own.enabled, running}.Apply(own.running);
}

void DeltaAccumulator::Add(const Deltas& deltas, ReadKind kind) {
  for (Feed& feed : feeds_) {
    const std::optional<pmu::GroupDelta>& delta = deltas[feed.group];
    feed.is_lost = !delta;
    if (feed.is_lost) {
      for (BundleTotals* totals : feed.totals) totals->MarkGap();
      continue;
    }
    const std::uint64_t enabled = EnabledInDomain(feed, deltas);
    const pmu::Scale scale = feed.scaler.Advance(enabled, delta->running);
    const bool has_gap = enabled > 0 && feed.scaler.has_gap();
    const std::vector<PlannedCounter>& counters =
        layout_.entries[feed.member->entry].plan->counters;
    for (BundleTotals* totals : feed.totals) {
      totals->AddTimes(enabled, delta->running, std::max(scale.enabled, enabled) - enabled);
      if (has_gap) totals->MarkGap();
      if (has_gap && kind != ReadKind::kLast) totals->MarkStarved();
      for (std::size_t i = 0; i < counters.size(); ++i) {
        const std::uint64_t count = delta->counts[feed.member->positions[i]];
        totals->AddCount(counters[i].index, scale.Apply(count), count);
      }
    }
  }
}

void DeltaAccumulator::BeginAt(pmu::Nanos since) {
  for (Feed& feed : feeds_) {
    for (BundleTotals* totals : feed.totals) totals->EndChange(since, series_.packets.counts());
  }
}

void DeltaAccumulator::AddHealth(std::span<BundleHealth> bundles,
                                 const absl::Status& starvation) const {
  for (const Feed& feed : feeds_) {
    if (feed.is_lost) continue;
    BundleHealth& health = bundles[layout_.entries[feed.member->entry].bundle];
    if (feed.totals[0]->is_starved()) {
      health.MarkMissing(starvation);
    } else {
      health.counting = 1;
    }
  }
}

}  // namespace exporter
