#include <array>

#include "exporter/regions/region_reader.h"
#include "pmu/base/text.h"

namespace exporter {

HandoverFeed::HandoverFeed(std::shared_ptr<Handover> handover, RegionOwner& thread, pmu::Nanos now)
    : handover_(std::move(handover)),
      thread_(thread),
      groups_(handover_ ? handover_->MembersUnder(*thread.target.layout)
                        : std::vector<GroupSpec>{}),
      read_at_(now) {
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    if (groups_[i].members.empty()) handover_->DisableGroup(i);
  }
}

std::vector<std::uint64_t> HandoverFeed::Regions() const {
  return pmu::Mapped(by_region_, [](const auto& entry) { return entry.first; });
}

// Null if the target is at its limit.
DeltaAccumulator* HandoverFeed::AccumulatorFor(std::uint64_t region, Sink& sink,
                                               std::optional<pmu::Nanos> since) {
  if (const auto known = by_region_.find(region); known != by_region_.end())
    return known->second.get();
  const Instance& thread = thread_.groups->instance();
  Labels::Pairs labels = thread.labels->pairs;
  labels.emplace_back("code_region", thread_.link.client->RegionName(region));
  const Instance instance{
      .labels = MakeLabels(std::move(labels)), .user = thread.user, .pin = thread_.pin};
  if (!thread_.seats.contains(region)) {
    std::unique_ptr<Admission::Seat> seat = sink.Admit(instance, past_limits_);
    if (seat == nullptr) return nullptr;
    thread_.seats[region] = std::move(seat);
  }
  return (by_region_[region] =
              sink.Under(thread_.target).Start(instance, AddressesOf(groups_), since))
      .get();
}

void HandoverFeed::Read(Sink& sink, DeltaAccumulator::ReadKind kind) {
  lacks_name_ = false;
  past_limits_.clear();
  RegionMemory* const memory = handover_ ? handover_->memory() : nullptr;
  if (memory == nullptr) return;
  // A record whose name is still on its way is left unread, so none of its counts are lost.
  for (const std::size_t count = memory->RecordCount(); records_.size() < count;) {
    const std::uint64_t region = memory->RegionOf(records_.size());
    lacks_name_ = thread_.link.client->RegionName(region).empty();
    if (lacks_name_ || pmu::Contains(records_, region)) break;
    records_.push_back(region);
  }
  NetCounts& net_counts = handover_->net_counts();
  net_counts.FollowOwnCost(*memory);
  // One that is past a limit is read too, or all of its work would go into one later interval.
  std::vector<const RegionMemory::RegionDelta*> reads(records_.size());
  for (std::size_t record = 0; record < reads.size(); ++record)
    reads[record] = &memory->Read(record);
  net_counts.Begin(reads, sink.at.now);
  DeltaAccumulator::Deltas deltas;
  for (std::size_t record = 0; record < records_.size(); ++record) {
    DeltaAccumulator* const counts = AccumulatorFor(records_[record], sink, read_at_);
    if (counts == nullptr) continue;
    counts->AddCalls(reads[record]->calls, reads[record]->packets);
    const DeltaAccumulator::Estimate estimate = net_counts.Of(record, deltas);
    counts->Add(deltas, kind, {}, estimate);
    if (estimate.is_impossible) {
      counts->MarkGap();
      sink.AddGaps({{Cause::kImpossible, "the counts of the region ",
                     pmu::Quoted(thread_.link.client->RegionName(records_[record])),
                     " are withheld, because its time lies in a few long calls, which samples "
                     "cannot measure. Set max_overhead: 100% to read every call"},
                    1});
    }
    counts->ForEachStarvedGroup([&](std::size_t index) { handover_->MarkStarved(index); });
  }
  read_at_ = sink.at.now;
  if (by_region_.size() == records_.size() && past_limits_.empty()) return;
  // A region that is kept has no record until the thread enters it again. Adding zeros keeps its
  // series published.
  static constexpr std::array<std::uint64_t, kProbeMaxEvents> kZeros{};
  deltas.assign(groups_.size(), pmu::GroupDelta{.counts = kZeros});
  for (auto& [region, accumulator] : by_region_) accumulator->Add(deltas, kind);
}

void HandoverFeed::AddHealth(std::span<BundleHealth> bundles, const Starvation& starvation) const {
  for (const auto& [region, accumulator] : by_region_) accumulator->AddHealth(bundles, starvation);
}

}  // namespace exporter
