#include "exporter/plan/bundle_health.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace exporter {

using pmu::BundleStatus;

void BundleHealth::Add(const BundleHealth& other) {
  counting += other.counting;
  missing += other.missing;
  problems.Add(other.problems);
  flaws.Add(other.flaws);
}

BundleStatus BundleHealth::Status() const {
  if (counting == 0 && !problems.empty()) return problems.gravest().status();
  const auto is_user_only = [](const auto& flaw) {
    return flaw.reason.cause() == Cause::kUserOnly;
  };
  if (missing > 0 || !std::ranges::all_of(flaws, is_user_only)) return BundleStatus::kPartial;
  return flaws.empty() ? BundleStatus::kOk : BundleStatus::kUserOnly;
}

// What a bundle lacks is of no interest while it cannot count at all.
Reasons BundleHealth::Causes() const {
  Reasons causes = problems;
  if (pmu::Counts(Status()) || Status() == BundleStatus::kNoMatch) causes.Add(flaws);
  return causes;
}

std::string BundleHealth::Message() const {
  const Reason gravest = problems.gravest();
  std::vector<absl::string_view> parts;
  if (!gravest.ok()) parts.push_back(gravest.message());
  const Reasons causes = Causes();
  for (const auto& [reason, instances] : causes) {
    if (reason.cause() != gravest.cause()) parts.push_back(reason.message());
  }
  std::string all = absl::StrJoin(parts, ". Also, ");
  if (counting == 0 || missing == 0) return all;
  return absl::StrCat(missing, " of ", counting + missing, " instances are missing (",
                      pmu::StatusName(gravest.status()), "): ", all);
}

}  // namespace exporter
