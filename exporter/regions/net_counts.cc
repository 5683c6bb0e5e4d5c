#include "exporter/regions/net_counts.h"

#include <algorithm>
#include <cmath>

namespace exporter {

namespace {

constexpr double kClockSlack = 5e6;  // Nanoseconds by which a reading may lag behind its time.

// Packets queue up while the probe reads, so a sampled poll finds more than the others do. This
// fits a line through the samples' times by their packets. It returns the time at the packets of an
// average stretch, over the samples' own mean, which is `net_time` for each stretch.
double FitToPackets(const RegionMemory::RegionDelta& read, double net_time) {
  const auto mean = [&](std::uint64_t sum) {
    return static_cast<double>(sum) / static_cast<double>(read.weights);
  };
  const double packets = mean(read.sampled_packets);
  const double variance = mean(read.squared_packets) - packets * packets;
  if (net_time <= 0 || variance <= 1e-6 * packets * packets) return 1;
  const double slope = (mean(read.packets_times_time) - packets * mean(read.words[0])) / variance;
  const double usual_packets =
      static_cast<double>(read.packets) / static_cast<double>(read.stretches);
  return 1 + std::clamp(slope / net_time, 0.0, 1 / packets) * (usual_packets - packets);
}

}  // namespace

NetCounts::NetCounts(std::span<const GroupSpec* const> groups, pmu::Nanos start) : start_(start) {
  for (const GroupSpec* group : groups) {
    const std::size_t first = includes_probe_.size();
    includes_probe_.insert(includes_probe_.end(), kProbeGroupTimes, true);
    for (const pmu::Event& event : group->events) includes_probe_.push_back(event.CountsAnyWork());
    first_of_group_.resize(includes_probe_.size(), first);
  }
  own_costs_.fill({Words(includes_probe_.size()), Words(includes_probe_.size())});
  net_.resize(includes_probe_.size());
}

double NetCounts::ShareOnPmu(std::size_t i, const auto& words) const {
  const std::size_t first = first_of_group_[i];
  if (i == first || words[first + 1] >= words[first]) return 1;
  return static_cast<double>(words[first + 1]) / static_cast<double>(words[first]);
}

void NetCounts::FollowOwnCost(RegionMemory& memory) {
  // The cost changes with the CPU's frequency and caches, so new measurements soon outweigh old.
  constexpr double kMostOld = 32;
  for (std::size_t kind = 0; kind < kProbeStretchKinds; ++kind) {
    const RegionMemory::RegionDelta& read = memory.Read(kProbeMaxRegions + kind);
    OwnCost& cost = own_costs_.at(kind);
    for (std::size_t i = 0; i < cost.mean.size(); ++i) {
      const double fresh = static_cast<double>(read.stretches) * ShareOnPmu(i, read.words);
      if (fresh == 0) continue;
      const double old = std::min(cost.measurements[i], kMostOld);
      cost.measurements[i] = old + fresh;
      cost.mean[i] = (cost.mean[i] * old + static_cast<double>(read.words[i])) / (old + fresh);
    }
  }
}

NetCounts::Words NetCounts::OwnCostIn(const Words& gross,
                                      const RegionMemory::RegionDelta& read) const {
  const auto stretches = static_cast<double>(read.stretches);
  const double nested = std::min(static_cast<double>(read.nested_stretches), stretches);
  Words own(gross.size());
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (!includes_probe_[i]) continue;
    own[i] = ShareOnPmu(i, gross) * ((stretches - nested) * own_costs_[kProbeOutermost].mean[i] +
                                     nested * own_costs_[kProbeNested].mean[i]);
  }
  return own;
}

// What the probe would have read, had it read around every stretch.
NetCounts::Words NetCounts::Gross(Region& region, const RegionMemory::RegionDelta& read) {
  Words gross(read.words.begin(), read.words.end());
  if (!read.is_sampled) return gross;
  region.last_means.resize(gross.size());
  // A sample counts for the stretches before it, some of which may be those of an earlier reading.
  // If the samples count for under half of the stretches, the others are like those of the last
  // reading: the region has just become rare.
  const auto covered = static_cast<double>(std::min(read.weights, read.stretches));
  const double uncovered = static_cast<double>(read.stretches) - covered;
  const bool has_become_rare = uncovered > covered && region.last_means[0] > 0;
  for (std::size_t i = 0; i < gross.size(); ++i) {
    double& last_mean = region.last_means[i];
    const double mean = read.weights > 0 ? gross[i] / static_cast<double>(read.weights) : last_mean;
    gross[i] = mean * covered + (has_become_rare ? last_mean : mean) * uncovered;
    last_mean = mean;
  }
  return gross;
}

double NetCounts::Region::ShareRead() const {
  if (!read->is_sampled || read->samples >= read->stretches) return 1;
  return static_cast<double>(read->samples) / static_cast<double>(read->stretches);
}

// The stretches that were not read cannot have taken longer than the time that has passed. If they
// seem to, the reads have slowed the sampled ones down, as by leaving their caches cold.
void NetCounts::Begin(std::span<const RegionMemory::RegionDelta* const> reads, pmu::Nanos now) {
  regions_.resize(reads.size(), {.read_at = start_});
  double unread_time = 0;
  double stretches = 0;
  double elapsed = 0;
  for (std::size_t record = 0; record < reads.size(); ++record) {
    Region& region = regions_[record];
    const RegionMemory::RegionDelta& read = *(region.read = reads[record]);
    region.gross = Gross(region, read);
    region.own_cost = OwnCostIn(region.gross, read);
    region.elapsed = static_cast<double>((now - std::exchange(region.read_at, now)).count());
    const auto own_stretches = static_cast<double>(read.stretches);
    if (read.weights > 0) {
      const double net_time = region.gross[0] - region.own_cost[0];
      region.fit = region.ShareRead() < 1 ? FitToPackets(read, net_time / own_stretches) : 1;
    }
    unread_time += (1 - region.ShareRead()) * region.Time();
    stretches += own_stretches;
    elapsed = std::max(elapsed, region.elapsed);
  }
  // Some regions bear more of that than the mean. In VPP, the input node bore twice as much.
  overcharge_ =
      unread_time > 1.1 * elapsed + kClockSlack ? 2 * (unread_time - elapsed) / stretches : 0;
}

// What is published may be off by a quarter. That is judged over some seconds, so that it does not
// depend on how often the region is read. The slack is for a hypervisor's pauses.
bool NetCounts::AdmitLongStretches(Region& region) {
  constexpr double kMemory = 10e9;
  const double kept = std::exp(-region.elapsed / kMemory);
  Recent& recent = region.recent;
  recent = {kept * recent.time, kept * recent.too_little, kept * recent.too_much};
  const RegionMemory::RegionDelta& read = *region.read;
  const auto shown = static_cast<double>(read.long_time);
  const Recent next{recent.time + region.Time(),
                    recent.too_little + shown - static_cast<double>(read.most_long_time),
                    recent.too_much + static_cast<double>(read.least_long_time) - shown};
  if (std::max(next.too_little, next.too_much) > next.time / 4 + 10 * kClockSlack) return false;
  recent = next;
  return true;
}

DeltaAccumulator::Estimate NetCounts::Of(std::size_t record, DeltaAccumulator::Deltas& deltas) {
  Region& region = regions_[record];
  const RegionMemory::RegionDelta& read = *region.read;
  const Words& gross = region.gross;
  // An estimate may pass the time that there was by chance, but not by much.
  const double most = region.ShareRead() * region.Time() + region.elapsed;
  // A sample that passes it by far has met one of a few long calls. Until the next such sample, the
  // others would give the region too little. The longer that call, the later the next one comes.
  if (region.Time() > 1.5 * most + 10 * kClockSlack)
    region.withheld_until =
        region.read_at + pmu::Nanos(RoundedCount(std::min(10 * (region.Time() - most), 600e9)));
  const bool is_impossible = region.read_at < region.withheld_until || !AdmitLongStretches(region);
  double factor = region.fit * (region.Time() > most + kClockSlack ? most / region.Time() : 1);
  if (is_impossible) factor = 0;
  for (std::size_t i = 0; i < net_.size(); ++i)
    net_[i] =
        RoundedCount(includes_probe_[i] ? factor * (gross[i] - region.own_cost[i]) : gross[i]);
  deltas.clear();
  doubts_.clear();
  std::size_t first = 0;
  for (const pmu::GroupDelta& group : read.groups) {
    pmu::GroupDelta delta{
        .enabled = RoundedCount(gross[first]),
        .counts = std::span(net_).subspan(first + kProbeGroupTimes, group.counts.size())};
    // A group that has run keeps some time, or it would seem to be waiting for counters.
    if (gross[first + 1] > 0) {
      delta.enabled = std::max<std::uint64_t>(net_[first], 1);
      const double on_pmu = std::min(gross[first + 1] / gross[first], 1.0);
      delta.running =
          std::max<std::uint64_t>(RoundedCount(on_pmu * static_cast<double>(delta.enabled)), 1);
    }
    deltas.emplace_back(delta);
    // The probe's cost is known to about 3%. A sample also finds the caches and branch predictors
    // unused to the reads, which puts it off by about a twelfth of that cost.
    const double own_doubt = region.own_cost[first] / (read.is_sampled ? 12 : 32);
    const double doubt = std::max(own_doubt, overcharge_ * static_cast<double>(read.stretches));
    doubts_.push_back(delta.running > 0 && !is_impossible ? RoundedCount(doubt) : 0);
    first += kProbeGroupTimes + group.counts.size();
  }
  return {region.ShareRead(), doubts_, is_impossible};
}

}  // namespace exporter
