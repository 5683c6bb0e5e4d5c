#include "exporter/series/gaps.h"

#include <algorithm>

namespace exporter {

using pmu::BundleStatus;

void Gaps::SetBundles(const std::vector<std::shared_ptr<const Bundle>>& bundles) {
  std::vector<OfBundle> next;
  for (const auto& bundle : bundles) {
    const auto known = std::ranges::find(bundles_, bundle->name, &OfBundle::name);
    next.push_back(known != bundles_.end() ? *known : OfBundle{bundle->name, readings_, readings_});
  }
  bundles_ = std::move(next);
}

std::uint64_t Gaps::NoteReading(const std::set<std::string>& unread) {
  ++readings_;
  for (OfBundle& bundle : bundles_) {
    if (!unread.contains(bundle.name)) bundle.last_reading = readings_;
  }
  return readings_;
}

void Gaps::MarkScraped(const BundleChoice& bundles) {
  for (std::size_t i = 0; i < bundles_.size(); ++i) {
    if (!bundles.Has(i)) continue;
    bundles_[i].is_shown = bundles_[i].is_standing_shown = true;
    bundles_[i].scraped_reading = bundles_[i].last_reading;
  }
}

void Gaps::Add(const Gap& gap, pmu::Nanos now) { AddWhereUnscraped(std::nullopt, gap, now); }

void Gaps::AddToBundles(const std::set<std::string>& names, const Gap& gap, pmu::Nanos now) {
  AddWhere([&](const OfBundle& bundle) { return names.contains(bundle.name); }, gap, now);
}

void Gaps::AddWhereUnscraped(std::optional<std::uint64_t> reading, const Gap& gap, pmu::Nanos now) {
  AddWhere([&](const OfBundle& bundle) { return !reading || bundle.scraped_reading < *reading; },
           gap, now);
}

void Gaps::AddWhere(absl::FunctionRef<bool(const OfBundle&)> lacks, const Gap& gap,
                    pmu::Nanos now) {
  if (gap.instances == 0 || std::ranges::none_of(bundles_, lacks)) return;
  total_ += gap.instances;
  for (OfBundle& bundle : bundles_) {
    if (!lacks(bundle)) continue;
    const std::size_t unshown = bundle.is_shown ? 0 : bundle.recent.instances;
    bundle.recent = gap;
    bundle.recent.instances += unshown;
    bundle.recent_at = now;
    bundle.is_shown = false;
  }
}

void Gaps::Follow(std::span<const BundleHealth> bundles, pmu::Nanos now) {
  // A bundle that some kind of core cannot count ceases to be partial only by being taken away.
  const auto lacks_some = std::find_if(bundles.begin(), bundles.end(), [](const BundleHealth& one) {
    const BundleStatus cause = pmu::StatusOf(one.problem);
    const bool can_pass = cause == BundleStatus::kPermission || cause == BundleStatus::kNoMatch;
    return one.missing > 0 && (cause == BundleStatus::kFdLimit || (can_pass && one.counting > 0));
  });
  if (lacks_some == bundles.end()) {
    AddWhere([](const OfBundle& bundle) { return !bundle.is_standing_shown; }, standing_, now);
    standing_ = {};
    return;
  }
  if (standing_.instances == 0) {
    for (OfBundle& bundle : bundles_) bundle.is_standing_shown = false;
  }
  standing_ = {lacks_some->missing, lacks_some->problem};
}

std::size_t Gaps::AddTo(std::span<BundleHealth> bundles, pmu::Nanos now) {
  std::size_t most = 0;
  for (std::size_t i = 0; i < bundles.size(); ++i) {
    OfBundle& gaps = bundles_.at(i);
    if (gaps.is_shown && now - gaps.recent_at >= kShownFor) gaps.recent = {};
    if (gaps.recent.instances == 0) continue;
    BundleHealth& health = bundles[i];
    if (gaps.recent.still_count && health.Status() != BundleStatus::kNoMatch) {
      health.AddCaveat(std::string(gaps.recent.problem.message()));
      continue;
    }
    most = std::max(most, gaps.recent.instances);
    if (health.counting == 0 && health.Status() != BundleStatus::kNoMatch) continue;
    if (health.missing == 0) health.problem = gaps.recent.problem;
    health.missing += gaps.recent.instances;
  }
  return most;
}

}  // namespace exporter
