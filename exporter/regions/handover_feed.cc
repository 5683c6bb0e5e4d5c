#include "exporter/regions/handover_feed.h"

#include "pmu/base/text.h"

namespace exporter {

HandoverFeed::HandoverFeed(std::shared_ptr<Handover> handover, const InstanceGroups& thread,
                           ProbeLink link, RegionSeriesPool& pool, SeriesStore& store,
                           pmu::Nanos now)
    : handover_(std::move(handover)),
      thread_(thread),
      link_(std::move(link)),
      pool_(pool),
      store_(store),
      groups_(handover_ ? handover_->MembersUnder(thread.layout()) : std::vector<GroupSpec>{}),
      is_fed_(thread.layout().entries.size()),
      read_at_(now) {
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    if (groups_[i].members.empty()) handover_->DisableGroup(i);
    for (const GroupMember& member : groups_[i].members) {
      is_fed_[member.entry] = true;
      for (const std::size_t sum : member.sums) is_fed_[sum] = true;
    }
  }
}

std::vector<std::uint64_t> HandoverFeed::Regions() const {
  std::vector<std::uint64_t> regions;
  regions.reserve(by_region_.size());
  for (const auto& [region, accumulator] : by_region_) regions.push_back(region);
  return regions;
}

// Null if the region's name has not arrived yet, or the target is at its limit.
DeltaAccumulator* HandoverFeed::AccumulatorFor(std::uint64_t region) {
  if (const auto known = by_region_.find(region); known != by_region_.end()) return &known->second;
  std::string name = link_.client->RegionName(region);
  if (name.empty()) {
    unread_ = pmu::Problem(pmu::BundleStatus::kNoMatch,
                           "a region's counts arrived before its name. The name is lost if the "
                           "program ends right away, so register regions when the program starts");
    return nullptr;
  }
  Series* own = pool_.Acquire(store_, *thread_.instance().labels, std::move(name),
                              link_.client->peer().uid, read_at_);
  if (own == nullptr) {
    unread_ = pmu::Problem(pmu::BundleStatus::kFdLimit,
                           "the target has as many regions as max_instances and max_series allow. "
                           "Raise those settings, or make the target select fewer threads");
    return nullptr;
  }
  return &by_region_.try_emplace(region, thread_.layout(), AddressesOf(groups_), *own, store_)
              .first->second;
}

void HandoverFeed::Read(pmu::Nanos now, DeltaAccumulator::ReadKind kind) {
  unread_ = {};
  RegionMemory* const memory = handover_ ? handover_->memory() : nullptr;
  if (memory == nullptr) return;
  // A record that cannot have a series yet is left unread, so none of its counts are lost.
  for (const std::size_t count = memory->RecordCount(); by_record_.size() < count;) {
    DeltaAccumulator* next = AccumulatorFor(memory->RegionOf(by_record_.size()));
    if (next == nullptr || pmu::Contains(by_record_, next)) break;
    next->BeginAt(read_at_);
    by_record_.push_back(next);
  }
  read_at_ = now;
  handover_->net_counts().FollowOwnCost(*memory);
  DeltaAccumulator::Deltas deltas;
  for (std::size_t record = 0; record < by_record_.size(); ++record) {
    const RegionMemory::RegionDelta& delta = memory->Read(record);
    if (!handover_->Accept(delta, groups_)) break;
    const std::vector<pmu::GroupDelta>& net = handover_->net_counts().Of(record, delta);
    deltas.assign(net.begin(), net.end());
    AddCalls(delta, by_record_[record]->series());
    by_record_[record]->Add(deltas, kind);
    by_record_[record]->ForEachStarvedGroup(
        [&](std::size_t index) { handover_->MarkStarved(index); });
  }
  if (by_region_.size() == by_record_.size()) return;
  // A region that is kept has no record until the thread enters it again. Adding zeros keeps its
  // series published.
  static constexpr std::array<std::uint64_t, kProbeMaxEvents> kZeros{};
  deltas.assign(groups_.size(), pmu::GroupDelta{.counts = kZeros});
  for (auto& [region, accumulator] : by_region_) accumulator.Add(deltas, kind);
}

// A bundle that is newer than the handover has no counts for these calls.
void HandoverFeed::AddCalls(const RegionMemory::RegionDelta& delta, Series& series) const {
  series.packets.AddDeltas(delta.packets, delta.calls);
  if (delta.calls == 0) return;
  for (Series::Entry& entry : series.entries) {
    if (entry.totals.is_fed() && !is_fed_[entry.layout_entry])
      entry.totals.Discount(delta.packets, delta.calls);
  }
}

void HandoverFeed::AddHealth(std::span<BundleHealth> bundles, const Starvation& starvation) const {
  for (const auto& [region, accumulator] : by_region_) accumulator.AddHealth(bundles, starvation);
}

}  // namespace exporter
