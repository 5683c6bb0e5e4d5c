#include "exporter/recording/comparison.h"

#include <algorithm>
#include <array>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "exporter/recording/conditions.h"
#include "exporter/recording/differences.h"
#include "exporter/recording/work.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

constexpr double kRisk = 0.05;

bool IsOnBothSides(const Difference& one) {
  return !std::isnan(one.before.value + one.after.value);
}

// The wholes decide, or the parts if there is no whole. A command's elapsed time only informs.
void MarkDeciders(std::vector<TargetComparison>& targets, bool has_metric) {
  for (const bool takes_parts : {false, true}) {
    bool has_any = false;
    for (TargetComparison& target : targets) {
      for (Difference& one : target.differences) {
        one.decides = (takes_parts || one.part.empty()) && IsOnBothSides(one) &&
                      (has_metric || one.figure != kElapsedTime);
        has_any |= one.decides;
      }
    }
    if (has_any) return;
  }
}

// On a shared machine, the speed wanders over seconds, so runs in a row are more alike than two
// recordings are. Their scatter shows how unsteady it is. docs/verification.md has the trials.
double DriftBetween(const Estimate& before, const Estimate& after) {
  const auto runs = static_cast<double>(std::min(before.samples, after.samples));
  const double of_seven = std::fmin(4 * std::fmax(before.deviation, after.deviation), 0.07);
  return of_seven * std::sqrt(7 / std::max(runs, 7.0));
}

// At worst all of the cost is for each batch, and falls for each packet as the batch grows.
bool CouldHideRise(double batch_growth, const Difference& one, double threshold) {
  const bool is_per_packet = one.per == "packet" || absl::StrContains(one.figure, "_per_packet");
  return is_per_packet && batch_growth > 1 && (1 + one.rise.most) * batch_growth > 1 + threshold;
}

// Each of many tests gets a share of the risk, or one of them would fail by chance.
void SetOutcomes(Comparison& comparison, double threshold, bool are_runs) {
  std::array<double, 2> tests{};  // Those that inform, and those that decide.
  for (const TargetComparison& target : comparison.targets) {
    for (const Difference& one : target.differences) ++tests.at(one.decides ? 1 : 0);
  }
  comparison.outcome = tests[1] > 0 ? Outcome::kNoWorse : Outcome::kCannotTell;
  for (TargetComparison& target : comparison.targets) {
    for (Difference& one : target.differences) {
      one.rise = RiseBetween(one.before, one.after, kRisk / tests.at(one.decides ? 1 : 0));
      if (are_runs)
        one.rise.least =
            std::min(one.rise.least, one.rise.value - DriftBetween(one.before, one.after));
      if (one.before.value > 0 && one.after.value >= 0)
        one.rise.least = std::max(one.rise.least, -1.0);
      if (one.rise.least > threshold) one.outcome = Outcome::kWorse;
      if (one.rise.most <= threshold) {
        one.may_be_hidden = CouldHideRise(target.batch_growth, one, threshold);
        one.outcome = one.may_be_hidden ? Outcome::kCannotTell : Outcome::kNoWorse;
      }
      if (one.decides) comparison.outcome = std::max(comparison.outcome, one.outcome);
    }
    std::ranges::stable_sort(target.differences, std::greater(), [](const Difference& one) {
      if (one.part.empty()) return HUGE_VAL;
      const double size = std::isnan(one.added_to_whole) ? one.rise.value : one.added_to_whole;
      return std::min(std::isnan(size) ? 1e300 : std::abs(size), 1e300);
    });
  }
}

// A fault that strikes one run in seven looks just like a disturbance.
void WarnOfOutliers(Comparison& comparison) {
  for (const TargetComparison& target : comparison.targets) {
    for (const Difference& one : target.differences) {
      const double times = one.after.largest / one.after.value;
      if (!one.decides || one.after.used.size() == one.after.samples || !(times > 2) ||
          one.before.largest > 2 * one.before.value)
        continue;
      comparison.warnings.push_back(
          absl::StrFormat("A new sample of %s was %.1f times the usual, and is left out. If that "
                          "recurs, the change "
                          "has a rare cost.",
                          one.part.empty() ? target.name : one.part, times));
    }
  }
}

absl::Status CheckMetric(const std::string& metric, const Recording& before,
                         const Recording& after) {
  if (metric == "ipc") {
    return pmu::Invalid(
        "IPC cannot tell better from worse, as fewer instructions may do the same work; leave "
        "--metric out, or name cycles or instructions");
  }
  for (const Recording* recording : {&before, &after}) {
    std::set<std::string> names = {"", kElapsedTime};
    for (const Recording::Target& target : recording->targets) {
      for (const Recording::Bundle& bundle : target.bundles) {
        for (const Recording::Series& series : bundle.series) {
          for (const auto& [name, column] : series.counts) names.insert(name);
          for (const auto& [name, column] : series.metrics)
            names.insert({name, name.substr(0, name.find('{'))});
        }
      }
    }
    if (names.contains(metric)) continue;
    return pmu::NotFound("the ", recording == &before ? "old" : "new",
                         " recording has no counter or metric ", pmu::Quoted(metric),
                         pmu::DidYouMeanOneOf(metric, {std::next(names.begin()), names.end()}));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Comparison> Compare(const Recording& before, const Recording& after,
                                   const CompareRequest& request) {
  if (before.command.empty() != after.command.empty())
    return pmu::Invalid(
        "one recording is of a command, and the other of a daemon; compare two of a kind");
  PMU_RETURN_IF_ERROR(CheckMetric(request.metric, before, after));
  Comparison comparison;
  CompareHosts(before.host, after.host, comparison.warnings);
  // A command's targets have its name, which two builds need not share.
  std::map<std::string, const Recording::Target*> unpaired;
  const auto key_of = [&](const Recording::Target& target) {
    return after.command.empty() ? target.scope + " " + target.name : target.scope;
  };
  for (const Recording::Target& target : before.targets) unpaired[key_of(target)] = &target;
  for (const Recording::Target& target : after.targets) {
    const auto earlier = unpaired.extract(key_of(target));
    if (earlier.empty()) {
      comparison.warnings.push_back("Only the new recording has the target " + target.name + ".");
      continue;
    }
    const RecordedTarget then{before, *earlier.mapped()};
    const RecordedTarget now{after, target};
    comparison.targets.push_back(DifferencesOf(then, now, request.metric));
    comparison.targets.back().batch_growth = GrowthOfBatch(then, now);
    if (!comparison.targets.back().differences.empty())
      CompareConditions(then, now, comparison.warnings);
  }
  for (const auto& [key, target] : unpaired)
    comparison.warnings.push_back("Only the old recording has the target " + target->name + ".");
  MarkDeciders(comparison.targets, !request.metric.empty());
  SetOutcomes(comparison, request.threshold, !after.command.empty());
  WarnOfOutliers(comparison);
  return comparison;
}

}  // namespace exporter
