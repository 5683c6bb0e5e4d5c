#pragma once

#include <string>
#include <utility>

#include "absl/strings/str_join.h"
#include "exporter/plan/group_layout.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"

namespace exporter {

// Instances whose work went uncounted for a time that is over.
struct Gap {
  std::size_t instances = 0;
  absl::Status problem;
  bool still_count = false;  // They lack some work, but none of them is missing from the series.

  void Add(const Gap& other) {
    instances += other.instances;
    if (other.instances > 0) problem = other.problem;
  }
};

// The Problems to report for a target's groups that get no counters.
struct Starvation {
  absl::Status lasting;            // The group has waited for longer than rotation takes.
  absl::Status before_first_turn;  // It has never run, but may only be waiting for its turn.
  absl::Status lost_turns;         // It ran, but far less than our own groups explain.
};

// On how many instances a bundle counts, and why not on the others. On a hybrid CPU an instance can
// be in both numbers.
struct BundleHealth {
  std::size_t counting = 0;
  std::size_t missing = 0;
  absl::Status problem;  // The most important of those that keep instances from counting.
  bool user_only = false;
  std::vector<std::string> caveats;  // What is amiss on instances that count.
  std::size_t awaiting = 0;  // Those of the missing that only await their first turn on the PMU.

  void AddCaveat(std::string caveat) {
    constexpr std::size_t kMostCaveats = 3;
    if (caveats.size() < kMostCaveats && !pmu::Contains(caveats, caveat))
      caveats.push_back(std::move(caveat));
  }

  // For the health of a single instance, which is missing only once however many reasons there are.
  void MarkMissing(const absl::Status& reason) {
    if (std::exchange(awaiting, 0) > 0) problem = {};
    missing = 1;
    pmu::KeepMostImportant(problem, reason);
  }

  // The same for a first turn that has yet to come. Any other reason takes its place.
  void MarkAwaiting(const absl::Status& reason) {
    if (missing > 0) return;
    missing = awaiting = 1;
    problem = reason;
  }

  // Whether all that is amiss will pass by itself, after a few turns on the PMU.
  bool OnlyAwaits() const { return awaiting > 0 && awaiting == missing && caveats.empty(); }

  void Add(const BundleHealth& other) {
    const bool has_graver_problem = missing > awaiting;
    if (OnlyAwaits() && other.missing > other.awaiting) problem = {};
    if (!has_graver_problem || !other.OnlyAwaits()) pmu::KeepMostImportant(problem, other.problem);
    counting += other.counting;
    missing += other.missing;
    awaiting += other.awaiting;
    user_only |= other.user_only;
    for (const std::string& caveat : other.caveats) AddCaveat(caveat);
  }

  pmu::BundleStatus Status() const {
    if (counting == 0) return problem.ok() ? pmu::BundleStatus::kNoMatch : pmu::StatusOf(problem);
    if (missing > 0 || !caveats.empty()) return pmu::BundleStatus::kPartial;
    return user_only ? pmu::BundleStatus::kUserOnly : pmu::BundleStatus::kOk;
  }

  std::string Message(const GroupLayout& layout) const {
    if (Status() == pmu::BundleStatus::kUserOnly) return layout.user_only_reason;
    if (counting > 0 && missing == 0) return absl::StrJoin(caveats, ". Also, ");
    return std::string(problem.message());
  }
};

}  // namespace exporter
