#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "pmu/base/status.h"

namespace pmu {

// Whether a bundle counts on a target. Each status but the first three sums up several causes.
enum class BundleStatus : std::uint8_t {
  kOk,
  kUserOnly,
  kPartial,
  kWrongCpu,
  kUnknownEvent,
  kNoPmu,
  kUnreliable,
  kPermission,
  kDoesNotFit,
  kNotScheduled,
  kFdLimit,
  kNoMatch,
  kStopped,
};

absl::string_view StatusName(BundleStatus status);

inline bool Counts(BundleStatus status) { return status <= BundleStatus::kPartial; }

enum class Cause : std::uint8_t {
#define PMU_CAUSE(cause, ...) cause,
#include "pmu/base/causes.h"
#undef PMU_CAUSE
};

struct CauseInfo {
  Cause cause;
  const char* name;
  BundleStatus status;  // Of a bundle that counts nowhere for this cause.
  // If set, the instances' work is lost while the cause holds, and the cause can pass by itself.
  bool leaves_gap = false;
  // For a cause that a figure in a table can have. Tables have no room for a message.
  const char* explanation = nullptr;
};

std::span<const CauseInfo> AllCauses();
inline const CauseInfo& InfoOf(Cause cause) { return AllCauses()[static_cast<std::size_t>(cause)]; }

// A cause, and a message for people that says what is wrong and what to do. Code looks only at the
// cause. Copies share the message.
class Reason {
 public:
  Reason() = default;  // Nothing is wrong.
  template <typename... Pieces>
  Reason(Cause cause, const absl::AlphaNum& first, const Pieces&... more)
      : cause_(cause),
        message_(std::make_shared<const std::string>(absl::StrCat(first, more...))) {}
  // Adds advice, which starts with its own punctuation. fact() is for readers who cannot act on it.
  Reason Advising(absl::string_view advice) const;
  // The one that an error was made from. Any other error gets the cause `otherwise`.
  static Reason Of(const absl::Status& error, Cause otherwise = Cause::kSystemError);
  // So that a function can return it in an absl::StatusOr.
  operator absl::Status() const;  // NOLINT(google-explicit-constructor)

  bool ok() const { return cause_ == Cause::kNone; }
  Cause cause() const { return cause_; }
  BundleStatus status() const { return InfoOf(cause_).status; }
  absl::string_view message() const { return ok() ? absl::string_view() : *message_; }
  absl::string_view fact() const { return message().substr(0, message().size() - advice_size_); }

  // Each takes `other` if there is no reason yet, and the second also if `other` ranks first.
  void Update(const Reason& other) {
    if (ok()) *this = other;
  }
  void KeepGravest(const Reason& other) {
    if (ok() || (!other.ok() && other.cause_ < cause_)) *this = other;
  }

 private:
  Cause cause_ = Cause::kNone;
  std::uint32_t advice_size_ = 0;
  std::shared_ptr<const std::string> message_;
};

}  // namespace pmu
