#pragma once

#include <string>

#include "absl/status/status.h"
#include "exporter/config/scope.h"
#include "pmu/base/status.h"

namespace exporter {

// How one bundle fares on the instances of a target. On a hybrid CPU one can be in both numbers.
struct BundleHealth {
  std::size_t counting = 0;
  std::size_t missing = 0;
  absl::Status problem;  // The first of those that keep instances from counting.
  bool user_only = false;

  void Miss(const absl::Status& reason) {
    missing = 1;
    pmu::KeepMostImportant(problem, reason);
  }

  void Add(const BundleHealth& other) {
    counting += other.counting;
    missing += other.missing;
    pmu::KeepMostImportant(problem, other.problem);
    user_only |= other.user_only;
  }

  pmu::BundleStatus Status() const {
    if (counting == 0) return problem.ok() ? pmu::BundleStatus::kNoMatch : pmu::StatusOf(problem);
    if (missing > 0) return pmu::BundleStatus::kPartial;
    return user_only ? pmu::BundleStatus::kUserOnly : pmu::BundleStatus::kOk;
  }
};

}  // namespace exporter
