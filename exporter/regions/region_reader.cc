#include "exporter/regions/region_reader.h"

namespace exporter {

RegionReader::RegionReader(std::shared_ptr<InstanceGroups> groups, const ProbeLink& link,
                           std::shared_ptr<const void> pin, Carryover earlier, Sink& sink)
    : thread_{std::move(groups), link, sink.target, std::move(pin)},
      read_at_(sink.at.now),
      is_late_start_a_gap_(earlier.is_late_start_a_gap),
      is_first_handover_(earlier.is_first_handover &&
                         (earlier.labels.empty() || thread_.groups->is_reused())),
      earlier_abandonment_(earlier.abandonment) {
  if (thread_.groups->open_groups().empty()) {
    for (const std::shared_ptr<Handover>& handover : earlier.handovers) handover->DisableGroups();
    earlier.handovers = {nullptr};
  } else if (!thread_.groups->is_reused()) {
    // A handover that has failed has nothing more to give.
    std::erase_if(earlier.handovers, [&](const auto& old) { return !old->Problem(read_at_).ok(); });
    earlier.handovers.push_back(std::make_shared<Handover>(thread_.groups, link, read_at_));
  }
  for (std::shared_ptr<Handover>& handover : earlier.handovers)
    feeds_.emplace_back(std::move(handover), thread_, read_at_);
  if (earlier.labels != thread_.groups->instance().labels->text) return;
  for (const std::uint64_t region : earlier.regions) feeds_.back().Keep(region, sink);
}

void RegionReader::Read(Sink& sink, DeltaAccumulator::ReadKind kind) {
  read_at_ = sink.at.now;
  std::erase_if(thread_.seats, [&](const auto& seat) {
    if (seat.second->revocation().ok()) return false;
    for (HandoverFeed& feed : feeds_) feed.Drop(seat.first);
    return true;
  });
  for (HandoverFeed& feed : feeds_) {
    feed.Read(sink, kind);
    if (feed.handover() == nullptr || !feed.handover()->HasGoneTooDeep()) continue;
    sink.AddGaps({{Cause::kProbeLoss, "a thread has had more than ", int{kProbeMaxDepth},
                   " regions open, so some counts went to the wrong region. Check "
                   "that each pmu_region_begin has a matching pmu_region_end"},
                  1});
  }
  if (current() != nullptr && current()->IsAbandoned() && current()->IsWorthRepeating(read_at_))
    groups().RequestReopening();
  ReportLateStart(sink);
}

void RegionReader::ReportLateStart(Sink& sink) {
  const RegionMemory* memory = current() != nullptr ? current()->memory() : nullptr;
  if (!is_first_handover_ || !is_late_start_a_gap_ || memory == nullptr ||
      memory->Header(kProbeHeaderMissedCalls) == 0) {
    return;
  }
  is_late_start_a_gap_ = false;
  sink.AddGaps({{Cause::kLateStart,
                 "a new thread began regions before the exporter started counting it, and those "
                 "calls are missing. Set PMU_PROBE_WAIT_MS in the program's environment, or have "
                 "each thread begin and end region zero (a no-op) some milliseconds ahead"},
                1});
}

void RegionReader::Maintain(bool is_retry, Sink& sink,
                            std::vector<std::shared_ptr<Handover>>& retired) {
  if (is_retry && current() != nullptr && current()->IsWorthRepeating(sink.at.now))
    groups().RequestReopening();
  // A sound probe holds only the oldest and the newest. One that never lets go gets no more room.
  constexpr std::size_t kMostFeeds = 4;
  for (auto feed = feeds_.begin(); std::next(feed) != feeds_.end();) {
    const RegionMemory* memory = feed->handover()->memory();
    const bool is_released = memory == nullptr ||
                             memory->Header(kProbeHeaderState) > kProbePlanActive ||
                             (feed != feeds_.begin() && feeds_.size() > kMostFeeds);
    if (is_released) feed->Read(sink, DeltaAccumulator::ReadKind::kLast);
    if (!is_released || (feed->lacks_name() && feeds_.size() <= kMostFeeds)) {
      ++feed;
      continue;
    }
    for (const std::uint64_t region : feed->Regions()) feeds_.back().Keep(region, sink);
    retired.push_back(feed->handover());
    feed = feeds_.erase(feed);
  }
}

Reason RegionReader::Remains() const {
  if (current() == nullptr) return {};
  Reason problem = Abandonment();
  for (const HandoverFeed& feed : feeds_) {
    problem.Update(feed.past_limits().gravest());
    if (feed.lacks_name()) {
      problem.Update({Cause::kProbeLoss,
                      "a region's counts arrived before its name. The name is lost if the "
                      "program ends right away, so register regions when the program starts"});
    }
    const RegionMemory* memory = feed.handover()->memory();
    if (memory != nullptr && memory->HasTornRecord())
      problem.Update({Cause::kProbeLoss, "a thread ended while it was writing its counts"});
  }
  const RegionMemory* memory = current()->memory();
  const bool was_never_counted =
      memory == nullptr || !memory->IsTakenByProbe() ||
      (memory->RecordCount() == 0 && memory->Header(kProbeHeaderMissedCalls) > 0);
  if (is_first_handover_ && was_never_counted) problem.Update(BriefThreadProblem());
  return problem;
}

RegionReader::Carryover RegionReader::Finish() {
  Carryover carryover{.labels = groups().instance().labels->text,
                      .is_late_start_a_gap = is_late_start_a_gap_,
                      .is_first_handover = is_first_handover_,
                      .abandonment = Abandonment()};
  for (const HandoverFeed& feed : feeds_) {
    if (feed.handover() != nullptr) carryover.handovers.push_back(feed.handover());
    const std::vector<std::uint64_t> regions = feed.Regions();
    carryover.regions.insert(carryover.regions.end(), regions.begin(), regions.end());
  }
  feeds_.clear();
  return carryover;
}

Reason RegionReader::Abandonment() const {
  if (current() == nullptr) return earlier_abandonment_;
  if (current()->IsAbandoned()) return current()->Problem(read_at_);
  const RegionMemory* memory = current()->memory();
  return memory != nullptr && memory->IsTakenByProbe() ? Reason() : earlier_abandonment_;
}

void RegionReader::AddHealth(std::span<BundleHealth> bundles, const Starvation& starvation) const {
  groups().AddProblems(bundles);
  const auto mark_all_missing = [&](const Reason& problem) {
    for (const InstanceGroups::OpenGroup& open : groups().open_groups()) {
      for (const GroupMember& member : open.spec->members)
        bundles[groups().layout().entries[member.entry].bundle].MarkMissing(problem);
    }
  };
  if (current() == nullptr) return;
  Reason problem = Abandonment();
  // A program that has just ended or execed takes no messages either.
  if (current()->memory() != nullptr || !link().client->HasHungUp())
    problem.Update(current()->Problem(read_at_));
  if (!problem.ok()) return mark_all_missing(problem);
  for (const HandoverFeed& feed : feeds_) {
    if (!feed.past_limits().empty()) mark_all_missing(feed.past_limits().gravest());
    feed.AddHealth(bundles, starvation);
  }
}

}  // namespace exporter
