#include "exporter/series/gaps.h"

#include <algorithm>

namespace exporter {

using pmu::BundleStatus;

void Gaps::Add(const Gap& gap, pmu::Nanos now) {
  if (gap.instances == 0) return;
  recent_ = {(is_shown_ ? 0 : recent_.instances) + gap.instances, gap.problem};
  recent_at_ = now;
  is_shown_ = false;
  total_ += gap.instances;
}

void Gaps::Follow(std::span<const BundleHealth> bundles, pmu::Nanos now) {
  // A bundle that some kind of core cannot count ceases to be partial only by being taken away.
  const auto lacks_some = std::find_if(bundles.begin(), bundles.end(), [](const BundleHealth& one) {
    const BundleStatus cause = pmu::StatusOf(one.problem);
    const bool can_pass = cause == BundleStatus::kPermission || cause == BundleStatus::kNoMatch;
    return one.missing > 0 && (cause == BundleStatus::kFdLimit || (can_pass && one.counting > 0));
  });
  if (lacks_some == bundles.end()) {
    if (!is_standing_shown_) Add(standing_, now);
    standing_ = {};
    return;
  }
  if (standing_.instances == 0) is_standing_shown_ = false;
  standing_ = {lacks_some->missing, lacks_some->problem};
}

std::size_t Gaps::AddTo(std::span<BundleHealth> bundles, pmu::Nanos now) {
  if (is_shown_ && now - recent_at_ >= kShownFor) recent_ = {};
  if (recent_.instances == 0) return 0;
  for (BundleHealth& bundle : bundles) {
    if (bundle.counting == 0 && bundle.Status() != BundleStatus::kNoMatch) continue;
    if (bundle.missing == 0) bundle.problem = recent_.problem;
    bundle.missing += recent_.instances;
  }
  return recent_.instances;
}

}  // namespace exporter
