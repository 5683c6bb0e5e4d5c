#include "pmu/base/reason.h"

#include <array>

#include "absl/strings/cord.h"

namespace pmu {
namespace {

constexpr bool kLeavesGap = true;
constexpr bool kNoGap = false;

constexpr auto kCauses = std::to_array<CauseInfo>({
#define PMU_CAUSE(cause, name, ...) {Cause::cause, name, BundleStatus::__VA_ARGS__},
#include "pmu/base/causes.h"
#undef PMU_CAUSE
});

// The payload is the cause's byte, and then the advice.
constexpr absl::string_view kPayloadKey = "pmu.Reason";

}  // namespace

absl::string_view StatusName(BundleStatus status) {
  static constexpr std::array kNames = {
      "ok",       "user_only",  "partial",    "wrong_cpu",    "unknown_event",
      "no_pmu",   "unreliable", "permission", "does_not_fit", "not_scheduled",
      "fd_limit", "no_match",   "stopped"};
  return kNames.at(static_cast<std::size_t>(status));
}

std::span<const CauseInfo> AllCauses() { return kCauses; }

Reason Reason::Advising(absl::string_view advice) const {
  Reason advised(cause_, message(), advice);
  advised.advice_size_ = advice.size();
  return advised;
}

Reason Reason::Of(const absl::Status& error, Cause otherwise) {
  if (error.ok()) return {};
  const absl::string_view message = error.message();
  const auto payload = error.GetPayload(kPayloadKey);
  if (!payload) return {otherwise, message};
  const std::size_t fact_size = message.size() - (payload->size() - 1);
  return Reason(static_cast<Cause>((*payload)[0]), message.substr(0, fact_size))
      .Advising(message.substr(fact_size));
}

Reason::operator absl::Status() const {
  if (ok()) return absl::OkStatus();
  absl::Status error = absl::FailedPreconditionError(message());
  error.SetPayload(kPayloadKey,
                   absl::Cord(static_cast<char>(cause_) + message_->substr(fact().size())));
  return error;
}

}  // namespace pmu
