#include "exporter/regions/net_counts.h"

#include <algorithm>
#include <cmath>

namespace exporter {
namespace {

std::uint64_t Rounded(double count) {
  return static_cast<std::uint64_t>(std::clamp(std::round(count), 0.0, 1.8e19));
}

}  // namespace

NetCounts::NetCounts(std::span<const GroupSpec* const> groups) {
  for (const GroupSpec* group : groups) {
    includes_probe_.insert(includes_probe_.end(), kProbeGroupTimes, true);
    for (const pmu::Event& event : group->events) includes_probe_.push_back(event.CountsAnyWork());
  }
  for (OwnCost& cost : own_costs_) cost.mean.resize(includes_probe_.size());
  net_.resize(includes_probe_.size());
}

void NetCounts::FollowOwnCost(RegionMemory& memory) {
  // The cost changes with the CPU's frequency and its caches, so new measurements soon outweigh
  // old.
  constexpr double kMostOld = 32;
  for (std::size_t kind = 0; kind < kProbeStretchKinds; ++kind) {
    const RegionMemory::RegionDelta& read = memory.Read(kProbeMaxRegions + kind);
    if (read.stretches == 0) continue;
    OwnCost& cost = own_costs_.at(kind);
    const double old = std::min(cost.measurements, kMostOld);
    cost.measurements = old + static_cast<double>(read.stretches);
    for (std::size_t i = 0; i < cost.mean.size(); ++i)
      cost.mean[i] = (cost.mean[i] * old + static_cast<double>(read.words[i])) / cost.measurements;
  }
}

// What the probe would have read, had it read around every stretch.
NetCounts::Words NetCounts::Gross(std::size_t record, const RegionMemory::RegionDelta& read) {
  Words gross(read.words.begin(), read.words.end());
  if (!read.is_sampled) return gross;
  last_means_.resize(std::max(last_means_.size(), record + 1), Words(gross.size()));
  // A sample counts for the stretches before it, some of which may be those of an earlier reading.
  // If the samples count for under half of the stretches, the others are like those of the last
  // reading: the region has just become rare.
  const auto covered = static_cast<double>(std::min(read.weights, read.stretches));
  const double uncovered = static_cast<double>(read.stretches) - covered;
  const bool has_become_rare = uncovered > covered && last_means_[record][0] > 0;
  for (std::size_t i = 0; i < gross.size(); ++i) {
    double& last_mean = last_means_[record][i];
    const double mean = read.weights > 0 ? gross[i] / static_cast<double>(read.weights) : last_mean;
    gross[i] = mean * covered + (has_become_rare ? last_mean : mean) * uncovered;
    last_mean = mean;
  }
  return gross;
}

DeltaAccumulator::Estimate NetCounts::Of(std::size_t record, const RegionMemory::RegionDelta& read,
                                         DeltaAccumulator::Deltas& deltas) {
  const Words gross = Gross(record, read);
  const auto stretches = static_cast<double>(read.stretches);
  const double nested = std::min(static_cast<double>(read.nested_stretches), stretches);
  const auto own_cost = [&](std::size_t word) {
    return (stretches - nested) * own_costs_[kProbeOutermost].mean[word] +
           nested * own_costs_[kProbeNested].mean[word];
  };
  for (std::size_t i = 0; i < net_.size(); ++i)
    net_[i] = Rounded(includes_probe_[i] ? gross[i] - own_cost(i) : gross[i]);
  const double share =
      read.is_sampled && stretches > 0 ? static_cast<double>(read.samples) / stretches : 1;
  deltas.clear();
  group_costs_.clear();
  std::size_t first = 0;
  for (const pmu::GroupDelta& group : read.groups) {
    pmu::GroupDelta delta{
        .enabled = Rounded(gross[first]),
        .counts = std::span(net_).subspan(first + kProbeGroupTimes, group.counts.size())};
    // A group that has run keeps some time, or it would seem to be waiting for counters.
    if (gross[first + 1] > 0) {
      delta.enabled = std::max<std::uint64_t>(net_[first], 1);
      const double on_pmu = std::min(gross[first + 1] / gross[first], 1.0);
      delta.running =
          std::max<std::uint64_t>(Rounded(on_pmu * static_cast<double>(delta.enabled)), 1);
    }
    deltas.emplace_back(delta);
    group_costs_.push_back(delta.running > 0 ? Rounded(own_cost(first)) : 0);
    first += kProbeGroupTimes + group.counts.size();
  }
  return {std::min(share, 1.0), group_costs_};
}

}  // namespace exporter
