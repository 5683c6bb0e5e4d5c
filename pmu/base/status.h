#pragma once

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

// Returns from the enclosing function if an absl::Status is an error.
#define PMU_RETURN_IF_ERROR(expression)                                           \
  do {                                                                            \
    if (absl::Status pmu_error = (expression); !pmu_error.ok()) return pmu_error; \
  } while (false)

namespace pmu {

// Whether a bundle counts on a target, and if not, why.
enum class BundleStatus {
  kOk,
  kUserOnly,
  kPartial,
  // Where several apply, the first of these is reported. A typo comes before a missing PMU, so
  // that `check` finds it on a virtual machine.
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

// An error that carries a status. The message says what is wrong and what to do.
absl::Status Problem(BundleStatus status, absl::string_view message);

BundleStatus StatusOf(const absl::Status& problem);

// Replaces `kept` with `other` if that one should be reported instead.
void KeepMostImportant(absl::Status& kept, const absl::Status& other);

}  // namespace pmu
