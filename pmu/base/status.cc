#include "pmu/base/status.h"

#include <array>
#include <string>

#include "absl/strings/cord.h"

namespace pmu {
namespace {

constexpr absl::string_view kPayloadKey = "pmu.BundleStatus";

}  // namespace

absl::string_view StatusName(BundleStatus status) {
  static constexpr std::array kNames = {
      "ok",       "user_only",  "partial",    "wrong_cpu",    "unknown_event",
      "no_pmu",   "unreliable", "permission", "does_not_fit", "not_scheduled",
      "fd_limit", "no_match",   "stopped"};
  return kNames.at(static_cast<std::size_t>(status));
}

absl::Status Problem(BundleStatus status, absl::string_view message) {
  absl::Status problem = absl::FailedPreconditionError(message);
  problem.SetPayload(kPayloadKey, absl::Cord(std::string(1, static_cast<char>(status))));
  return problem;
}

BundleStatus StatusOf(const absl::Status& problem) {
  if (problem.ok()) return BundleStatus::kOk;
  const auto payload = problem.GetPayload(kPayloadKey);
  return payload ? static_cast<BundleStatus>((*payload)[0]) : BundleStatus::kUnknownEvent;
}

void KeepMostImportant(absl::Status& kept, const absl::Status& other) {
  if (!other.ok() && (kept.ok() || StatusOf(other) < StatusOf(kept))) kept = other;
}

}  // namespace pmu
