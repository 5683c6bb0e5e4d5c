#include "exporter/series/delta_accumulator.h"

#include <algorithm>
#include <cmath>

namespace exporter {
namespace {

// The part of an estimate that a probe has really read. It stays above zero if the estimate was.
std::uint64_t SampledPart(std::uint64_t estimate, double share) {
  if (share == 1) return estimate;
  return static_cast<std::uint64_t>(std::ceil(static_cast<double>(estimate) * share));
}

}  // namespace

DeltaAccumulator::DeltaAccumulator(const GroupLayout& layout,
                                   std::span<const GroupSpec* const> groups, Series& series,
                                   SeriesStore& store, std::optional<std::size_t> domain)
    : layout_(layout), series_(series), store_(store) {
  store.NoteChange();
  ++series.instances;
  const std::vector<bool> is_whole = WholeEntries(layout, groups);
  for (std::size_t group = 0; group < groups.size(); ++group) {
    if (layout.domains[groups[group]->domain].event_kinds == PmuDomain::EventKinds::kHardware)
      hardware_groups_.push_back(group);
    for (const GroupMember& member : groups[group]->members) {
      if (!is_whole[member.entry]) continue;
      FedEntry& entry = EntryOf(member.entry);
      entry.parts.resize(layout.entries[member.entry].plan->parts.size());
      entry.parts[member.part].push_back({.group = group, .member = &member});
    }
  }
  for (std::size_t i = 0; i < is_whole.size(); ++i) {
    const GroupLayout::Entry& entry = layout.entries[i];
    if (is_whole[i] && entry.plan->parts.empty() && entry.domain == domain.value_or(entry.domain))
      EntryOf(i);
  }
  if (layout.kind->UsesProbe()) AddCalls(0, 0);  // They are known from the start.
}

// Makes it if it is new.
DeltaAccumulator::FedEntry& DeltaAccumulator::EntryOf(std::size_t index) {
  for (FedEntry& known : entries_) {
    if (known.index == index) return known;
  }
  FedEntry& entry = entries_.emplace_back(FedEntry{.index = index});
  const auto feed_totals = [&](std::size_t fed) {
    const std::shared_ptr<const BundlePlan>& plan = layout_.entries[fed].plan;
    Series& owner = plan->extent == BundlePlan::Extent::kTarget ? store_.whole_target() : series_;
    BundleTotals* const totals = entry.totals.emplace_back(&owner.TotalsFor(fed, plan));
    totals->AddFeed();
    // Several entries may share a sum.
    if (std::ranges::find(reported_, totals, &ReportedFeed::totals) != reported_.end()) return;
    for (const PlannedCounter& counter : plan->counters) {
      if (counter.reported != nullptr && counter.clock == 0)
        reported_.push_back({&counter, totals, fed});
    }
  };
  feed_totals(index);
  std::ranges::for_each(layout_.entries[index].sums, feed_totals);
  return entry;
}

DeltaAccumulator::~DeltaAccumulator() {
  for (FedEntry& entry : entries_) {
    for (BundleTotals* totals : entry.totals) totals->RemoveFeed();
  }
  --series_.instances;
  store_.NoteChange();
}

// On a hybrid CPU, a thread's group counts as enabled while the thread is on the other kind of
// core, where the group cannot run. So the enabled time is divided among the kinds of core in
// proportion to how long the bundle's groups ran on each.
DeltaAccumulator::Enabled DeltaAccumulator::EnabledInDomain(const FedEntry& entry,
                                                            const pmu::GroupDelta& own,
                                                            const Deltas& deltas) const {
  const GroupLayout::Entry& planned = layout_.entries[entry.index];
  if (layout_.domains[planned.domain].event_kinds != PmuDomain::EventKinds::kHardware)
    return {own.enabled};
  const auto running_of = [&](const FedEntry& of) {
    std::uint64_t running = 0;
    for (const std::vector<Feed>& part : of.parts)
      running += deltas[part[0].group].value_or(pmu::GroupDelta{}).running;
    return running;
  };
  std::uint64_t running = 0;
  std::size_t core_kinds = 0;
  bool has_run_on_each = true;
  for (const FedEntry& other : entries_) {
    if (layout_.entries[other.index].bundle != planned.bundle || other.is_lost) continue;
    running += running_of(other);
    ++core_kinds;
    has_run_on_each &= running_of(other) > 0;
  }
  // If some kind of core cannot count the bundle, time spent there looks the same as multiplexing.
  // Counts are then scaled only up to the time that the bundle's own groups ran, taken together.
  // One of the domains is that of software events.
  if (core_kinds < layout_.domains.size() - 1) return {std::min(own.enabled, running_of(entry))};
  if (running == 0) return {own.enabled};
  // A wait in which none of the thread's groups ran may have been on the kind of core where they
  // never ran. The kernel's swapping of groups accounts for less than this share.
  constexpr double kMostUnplaced = 0.05;
  const std::uint64_t with_counters = has_run_on_each ? own.enabled : RunningOfHardware(deltas);
  const bool is_unplaced =
      static_cast<double>(with_counters) < (1 - kMostUnplaced) * static_cast<double>(own.enabled);
  const __uint128_t enabled = is_unplaced ? with_counters : own.enabled;
  return {static_cast<std::uint64_t>(enabled * running_of(entry) / running), is_unplaced};
}

std::uint64_t DeltaAccumulator::RunningOfHardware(const Deltas& deltas) const {
  std::uint64_t running = 0;
  for (const std::size_t group : hardware_groups_)
    SaturatingAdd(running, deltas[group].value_or(pmu::GroupDelta{}).running);
  return running;
}

void DeltaAccumulator::Add(const Deltas& deltas, ReadKind kind, const BundleChoice& wanted,
                           const Estimate& estimate) {
  const auto is_there = [&](const Feed& feed) { return deltas[feed.group].has_value(); };
  for (FedEntry& entry : entries_) {
    if (!wanted.Has(layout_.entries[entry.index].bundle)) continue;
    entry.is_lost = std::ranges::any_of(
        entry.parts, [&](const auto& part) { return std::ranges::none_of(part, is_there); });
  }
  bool has_lost_turns = false;
  std::uint64_t cpu_time = 0;
  for (FedEntry& entry : entries_) {
    if (!wanted.Has(layout_.entries[entry.index].bundle)) continue;
    std::optional<Times> least;  // Of the part that ran least.
    std::uint64_t carried_wait = 0;
    for (std::vector<Feed>& part : entry.parts) {
      Times times;
      for (Feed& feed : part) {
        const bool has_gap = AddFeed(feed, entry, deltas, kind, estimate, times);
        if (has_gap)
          store_.lost_turns().bundles.insert(layout_.entries[entry.index].plan->bundle->name);
        has_lost_turns |= has_gap;
      }
      // The units of a socket count side by side, so its times are their mean.
      if (const std::size_t units = part.size(); layout_.kind->CountsOnUnits())
        times = {times.enabled / units, times.running / units, times.carried_wait / units};
      if (!least || times.running < least->running) least = times;
      carried_wait = std::max(carried_wait, times.carried_wait);
    }
    if (entry.is_lost) continue;
    const Times times = least.value_or(Times{});
    cpu_time = std::max(cpu_time, times.enabled);
    for (BundleTotals* totals : entry.totals)
      totals->AddTimes(times.enabled, times.running, carried_wait);
  }
  if (has_lost_turns) ++store_.lost_turns().instances;
  store_.uncounted().AddCounted(cpu_time);
}

// A group's next turn on the counters is scaled up to cover its wait. An instance that ends has no
// next turn, so a waiting group would count less than those that ran. Any reading of a command may
// turn out to be its last.
std::uint64_t DeltaAccumulator::FollowTurns(Feed& feed, const pmu::GroupDelta& delta,
                                            std::uint64_t enabled, ReadKind kind) const {
  if (delta.running == 0) {
    if (delta.enabled > 0 && enabled == 0) feed.rates.clear();  // It is on another kind of core.
    const bool may_be_last = kind == ReadKind::kLast || layout_.kind->is_command;
    return may_be_last && !feed.rates.empty() ? feed.scaler.TakeWait() : 0;
  }
  feed.rates.clear();
  if (store_.turns() == 1) return 0;
  for (const std::size_t position : feed.member->positions)
    feed.rates.push_back(static_cast<double>(delta.counts[position]) /
                         static_cast<double>(delta.running));
  return 0;
}

bool DeltaAccumulator::AddFeed(Feed& feed, const FedEntry& entry, const Deltas& deltas,
                               ReadKind kind, const Estimate& estimate, Times& times) {
  const std::optional<pmu::GroupDelta>& delta = deltas[feed.group];
  if (!delta || entry.is_lost) {
    for (BundleTotals* totals : entry.totals) totals->on(0).MarkGap();
    return false;
  }
  const auto [enabled, has_unplaced_wait] = EnabledInDomain(entry, *delta, deltas);
  const pmu::Scale scale = feed.scaler.Advance(enabled, delta->running, store_.turns());
  const auto last_wait = static_cast<double>(FollowTurns(feed, *delta, enabled, kind));
  SaturatingAdd(times.enabled, enabled);
  SaturatingAdd(times.running, SampledPart(delta->running, estimate.sampled_share));
  SaturatingAdd(times.carried_wait, std::max(scale.enabled, enabled) - enabled);
  const bool has_long_wait = enabled > 0 && feed.scaler.has_gap();
  const bool has_gap = has_long_wait || has_unplaced_wait;
  const bool is_starved = has_long_wait && feed.scaler.is_starved() && kind != ReadKind::kLast;
  const BundlePlan& plan = *layout_.entries[entry.index].plan;
  const std::vector<PlannedCount>& counts = plan.parts[feed.member->part];
  const std::uint64_t doubt = estimate.doubts.empty() ? 0 : estimate.doubts[feed.group];
  const bool holds_probe = doubt > 0 && std::ranges::any_of(counts, [&](const PlannedCount& count) {
                             return plan.counters[count.counter].event.CountsAnyWork();
                           });
  for (BundleTotals* totals : entry.totals) {
    if (holds_probe) totals->AddDoubt(doubt, delta->enabled);
    if (has_gap) totals->on(0).MarkGap();
    if (is_starved) totals->MarkStarved();
    for (std::size_t i = 0; i < counts.size(); ++i) {
      if (totals != entry.totals[0] && plan.IsCopy(counts[i])) continue;  // A sum has no copies.
      const std::uint64_t count = delta->counts[feed.member->positions[i]];
      totals->on(0).AddCount(
          counts[i].slot,
          last_wait > 0 ? RoundedCount(last_wait * feed.rates[i]) : scale.Apply(count),
          SampledPart(count, estimate.sampled_share));
    }
  }
  return has_gap && !is_starved;
}

void DeltaAccumulator::ForEachStarvedGroup(absl::FunctionRef<void(std::size_t)> visit) const {
  for (const FedEntry& entry : entries_) {
    for (const std::vector<Feed>& part : entry.parts) {
      for (const Feed& feed : part) {
        if (feed.scaler.is_starved()) visit(feed.group);
      }
    }
  }
}

void DeltaAccumulator::AddCalls(std::uint64_t calls, std::uint64_t packets) {
  series_.calls.Add(calls);
  series_.packets.Add(packets);
  absl::InlinedVector<BundleTotals*, 8> served;  // Several entries may share a sum.
  for (FedEntry& entry : entries_) {
    for (BundleTotals* totals : entry.totals) {
      if (pmu::Contains(served, totals)) continue;
      served.push_back(totals);
      totals->on(0).Add(kCalls, calls);
      totals->on(0).Add(kPackets, packets);
    }
  }
}

void DeltaAccumulator::AddReported(absl::string_view event, std::uint64_t increase) {
  for (ReportedFeed& feed : reported_) {
    if (feed.counter->reported->name != event) continue;
    feed.totals->on(0).AddCount(feed.counter->index, increase, increase);
    feed.lack = {};
  }
}

void DeltaAccumulator::AddPart(absl::string_view event, const std::string& part,
                               std::uint64_t increase, bool is_fixed) {
  for (const ReportedFeed& feed : reported_) {
    if (feed.counter->reported->name == event)
      feed.totals->BreakdownOf(*feed.counter).Add(part, increase, is_fixed);
  }
}

void DeltaAccumulator::MarkLack(absl::string_view event, const Reason& why) {
  for (ReportedFeed& feed : reported_) {
    if (feed.counter->reported->name != event) continue;
    feed.totals->MarkLack(feed.counter->index, why.cause());
    feed.lack = why;
  }
}

void DeltaAccumulator::MarkGap() {
  for (FedEntry& entry : entries_) {
    for (BundleTotals* totals : entry.totals) totals->on(0).MarkGap();
  }
}

void DeltaAccumulator::BeginAt(pmu::Nanos since) {
  for (FedEntry& entry : entries_) {
    for (BundleTotals* totals : entry.totals) totals->EndChange(since, series_.packets.epoch());
  }
}

void DeltaAccumulator::AddHealth(std::span<BundleHealth> bundles,
                                 const Starvation& starvation) const {
  for (const FedEntry& entry : entries_) {
    if (entry.is_lost) continue;
    BundleHealth& health = bundles[layout_.entries[entry.index].bundle];
    const BundleTotals& totals = *entry.totals[0];
    Reason lack;
    for (const ReportedFeed& feed : reported_) {
      if (feed.entry != entry.index || feed.lack.ok()) continue;
      if (totals.plan().Definition(*feed.counter).optional) {
        health.flaws.Add(feed.lack);
      } else {
        lack = feed.lack;
      }
    }
    if (!lack.ok()) {
      health.MarkMissing(lack);
    } else if (!totals.is_starved()) {
      health.counting = 1;
    } else {
      health.MarkMissing(totals.has_waited_long() ? starvation.lasting
                                                  : starvation.before_first_turn);
    }
    if (!totals.is_too_short()) continue;
    health.flaws.Add({Cause::kTooShort, "the region ",
                      pmu::Quoted(series_.labels->pairs.back().second),
                      " is too short to tell from the probe's own cost, so it has no "
                      "figure. Put more work between its begin and its end. For the time of VPP's "
                      "nodes, put worker-load on a target with nodes: vpp"});
  }
}

}  // namespace exporter
