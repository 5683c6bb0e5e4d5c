#include "exporter/regions/region_reader.h"

#include "absl/strings/str_cat.h"

namespace exporter {

RegionReader::RegionReader(std::shared_ptr<InstanceGroups> groups, const ProbeLink& link,
                           Legacy legacy, RegionSeriesPool& pool, SeriesStore& store,
                           pmu::Nanos now)
    : groups_(std::move(groups)),
      link_(link),
      store_(store),
      read_at_(now),
      is_late_start_a_gap_(legacy.is_late_start_a_gap),
      is_first_handover_(legacy.is_first_handover &&
                         (legacy.labels.empty() || groups_->is_reused())),
      earlier_abandonment_(legacy.abandonment) {
  if (groups_->open_groups().empty()) {
    for (const std::shared_ptr<Handover>& handover : legacy.handovers) handover->DisableGroups();
    legacy.handovers = {nullptr};
  } else if (!groups_->is_reused()) {
    // A handover that has failed has nothing more to give.
    std::erase_if(legacy.handovers, [&](const auto& old) { return !old->Problem(now).ok(); });
    legacy.handovers.push_back(std::make_shared<Handover>(groups_, link, now));
  }
  for (std::shared_ptr<Handover>& handover : legacy.handovers)
    feeds_.emplace_back(std::move(handover), *groups_, link, pool, store, now);
  if (legacy.labels != thread().labels->text) return;
  for (const std::uint64_t region : legacy.regions) feeds_.back().Keep(region);
}

void RegionReader::Read(pmu::Nanos now, DeltaAccumulator::ReadKind kind) {
  read_at_ = now;
  for (HandoverFeed& feed : feeds_) {
    feed.Read(now, kind);
    if (feed.handover() == nullptr || !feed.handover()->HasGoneTooDeep()) continue;
    store_.gaps().Add(
        {1,
         pmu::Problem(pmu::BundleStatus::kNoMatch,
                      absl::StrCat("a thread has had more than ", int{kProbeMaxDepth},
                                   " regions open, so some counts went to the wrong region. Check "
                                   "that each pmu_region_begin has a matching pmu_region_end"))},
        now);
  }
  if (current() != nullptr && current()->IsAbandoned() && current()->IsWorthRepeating(now))
    groups_->RequestReopening();
  ReportLateStart(now);
}

void RegionReader::ReportLateStart(pmu::Nanos now) {
  const RegionMemory* memory = current() != nullptr ? current()->memory() : nullptr;
  if (!is_first_handover_ || !is_late_start_a_gap_ || memory == nullptr ||
      memory->Header(kProbeHeaderMissedCalls) == 0) {
    return;
  }
  is_late_start_a_gap_ = false;
  store_.gaps().Add(
      {1,
       pmu::Problem(pmu::BundleStatus::kNoMatch,
                    "a new thread began regions before the exporter started counting it, and those "
                    "calls are missing. Have each thread begin and end region zero (a no-op) when "
                    "it starts, or set PMU_PROBE_WAIT_MS in the program's environment")},
      now);
}

void RegionReader::Maintain(bool is_retry, pmu::Nanos now,
                            std::vector<std::shared_ptr<Handover>>& retired) {
  if (is_retry && current() != nullptr && current()->IsWorthRepeating(now))
    groups_->RequestReopening();
  // The probe of the first release does not say when it lets go. A record under the current
  // handover shows that it has. While its thread sleeps, it holds only the oldest and the newest.
  constexpr std::size_t kMostFeeds = 4;
  const bool has_moved_on =
      feeds_.size() > 1 && current()->memory() != nullptr && current()->memory()->RecordCount() > 0;
  for (auto feed = feeds_.begin(); std::next(feed) != feeds_.end();) {
    const bool is_released =
        has_moved_on || (feed != feeds_.begin() && feeds_.size() > kMostFeeds) ||
        feed->handover()->memory() == nullptr ||
        feed->handover()->memory()->Header(kProbeHeaderState) > kProbePlanActive;
    if (is_released) feed->Read(now, DeltaAccumulator::ReadKind::kLast);
    if (!is_released || !feed->unread().ok()) {
      ++feed;
      continue;
    }
    for (const std::uint64_t region : feed->Regions()) feeds_.back().Keep(region);
    retired.push_back(feed->handover());
    feed = feeds_.erase(feed);
  }
}

void RegionReader::ReportRemains(pmu::Nanos now) {
  if (current() == nullptr) return;
  absl::Status problem = Abandonment();
  for (const HandoverFeed& feed : feeds_) {
    problem.Update(feed.unread());
    const RegionMemory* memory = feed.handover()->memory();
    if (memory != nullptr && memory->HasTornRecord()) {
      problem.Update(pmu::Problem(pmu::BundleStatus::kNoMatch,
                                  "a thread ended while it was writing its counts"));
    }
  }
  const RegionMemory* memory = current()->memory();
  // The probe of the first release does not say whether the thread has made calls.
  const bool was_never_counted =
      memory == nullptr ||
      (memory->RecordCount() == 0 && (memory->Header(kProbeHeaderState) == kProbePlanUntold ||
                                      memory->Header(kProbeHeaderMissedCalls) > 0));
  if (is_first_handover_ && was_never_counted) problem.Update(BriefThreadProblem());
  if (!problem.ok()) store_.gaps().Add({1, problem}, now);
}

RegionReader::Legacy RegionReader::Finish() {
  Legacy legacy{.labels = thread().labels->text,
                .is_late_start_a_gap = is_late_start_a_gap_,
                .is_first_handover = is_first_handover_,
                .abandonment = Abandonment()};
  for (const HandoverFeed& feed : feeds_) {
    if (feed.handover() != nullptr) legacy.handovers.push_back(feed.handover());
    const std::vector<std::uint64_t> regions = feed.Regions();
    legacy.regions.insert(legacy.regions.end(), regions.begin(), regions.end());
  }
  feeds_.clear();
  return legacy;
}

absl::Status RegionReader::Abandonment() const {
  if (current() == nullptr) return earlier_abandonment_;
  if (current()->IsAbandoned()) return current()->Problem(read_at_);
  const RegionMemory* memory = current()->memory();
  return memory != nullptr && memory->IsTakenByProbe() ? absl::OkStatus() : earlier_abandonment_;
}

void RegionReader::AddHealth(std::span<BundleHealth> bundles, const Starvation& starvation) const {
  groups_->AddProblems(bundles);
  const auto mark_all_missing = [&](const absl::Status& problem) {
    for (const InstanceGroups::OpenGroup& open : groups_->open_groups()) {
      for (const GroupMember& member : open.spec->members)
        bundles[groups_->layout().entries[member.entry].bundle].MarkMissing(problem);
    }
  };
  if (current() == nullptr) return;
  absl::Status problem = Abandonment();
  problem.Update(current()->Problem(read_at_));
  if (!problem.ok()) return mark_all_missing(problem);
  for (BundleHealth& bundle : bundles.first(current()->IgnoresMaxOverhead() ? bundles.size() : 0)) {
    bundle.AddCaveat(
        "a program's probe is too old for max_overhead, and reads the counters at every call. "
        "Relink the program with the current probe library");
  }
  for (const HandoverFeed& feed : feeds_) {
    // A name is on its way for a moment at most, and the counts wait for it.
    if (pmu::StatusOf(feed.unread()) == pmu::BundleStatus::kFdLimit)
      mark_all_missing(feed.unread());
    feed.AddHealth(bundles, starvation);
  }
}

}  // namespace exporter
