#include "exporter/recording/comparison.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "exporter/recording/conditions.h"
#include "exporter/recording/work.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

constexpr double kRisk = 0.05;
constexpr const char* kWorkTicks = "work_ticks";

std::string NameOf(WorkUnit unit) {
  return std::array{"run", "packet", "call", "second"}.at(static_cast<std::size_t>(unit));
}

// What is compared of some work.
struct Measure {
  std::string counter;
  WorkUnit unit;
};

double MeanAt(const Column& column, const std::vector<std::size_t>& samples) {
  double sum = 0;
  for (const std::size_t i : samples) sum += column.empty() ? NAN : column[i];
  return sum / static_cast<double>(samples.size());
}

// One target of both recordings.
class TargetPair {
 public:
  TargetPair(const RecordedTarget& before, const RecordedTarget& after, const std::string& metric)
      : before_(before.recording, before.target),
        after_(after.recording, after.target),
        earlier_(before.target),
        target_(after.target),
        metric_(metric),
        is_graph_(HasAny(after.target.received_packets)),
        is_command_(!after.recording.command.empty() && target_.scope != "region"),
        result_{target_.name, is_graph_ ? "node" : target_.scope} {}

  TargetComparison Run() {
    if (!metric_.empty()) AddMetrics();
    if (result_.differences.empty()) AddCosts();
    return std::move(result_);
  }

 private:
  // The first that both sides have. A part that is on one side alone is passed as both.
  std::optional<Measure> MeasureOf(const Work& before, const Work& after) const {
    // A dataplane's ticks leave its empty polls out. A CPU's clocks go on while it idles.
    std::vector<std::string> counters = {kWorkTicks, "non_idle_seconds", "used_seconds"};
    if (target_.scope != "cpu") counters.insert(counters.end(), {"cpu_seconds", kEnabledTime});
    counters.emplace_back("cycles");
    std::vector<WorkUnit> units = {WorkUnit::kPacket, WorkUnit::kCall};
    if (is_command_) units = {WorkUnit::kRun};
    if (is_graph_) units = {WorkUnit::kPacket};
    if (!metric_.empty()) counters = {metric_};
    if (!metric_.empty() && !is_graph_) units.push_back(WorkUnit::kSecond);
    for (const WorkUnit unit : units) {
      for (const std::string& counter : counters) {
        if (!before.Per(counter, unit).empty() && !after.Per(counter, unit).empty())
          return Measure{counter, unit};
      }
    }
    return std::nullopt;
  }

  void AddCosts() {
    // Regions can lie within each other, so they have no sum.
    const bool has_whole = target_.scope != "region" || is_graph_;
    const std::optional<Measure> whole = has_whole ? MeasureOf(before_, after_) : std::nullopt;
    if (whole && HidesCost(*whole)) {
      result_.why_not =
          "Its workers poll all the time, and their load is not known. If they were at their limit "
          "in both recordings, add --metric cpu_seconds_per_packet.";
      return;
    }
    if (whole) result_.differences.push_back(Differ("", *whole, &before_, &after_));
    if (whole && is_command_ && metric_.empty())
      result_.differences.push_back(Differ("", {kElapsedTime, WorkUnit::kRun}, &before_, &after_));
    if (!is_command_) AddParts(whole.has_value());
    if (result_.differences.empty() && metric_.empty() && !target_.bundles.empty())
      result_.why_not = "It has no packets or calls in both recordings, and so no unit of work.";
  }

  // The CPU time of a polling worker says only how many packets it was sent.
  bool HidesCost(const Measure& measure) const {
    const bool is_dataplane = std::ranges::find(target_.bundles, "worker-load",
                                                &Recording::Bundle::name) != target_.bundles.end();
    if (!is_dataplane || measure.counter == kWorkTicks || !metric_.empty()) return false;
    return std::ranges::any_of(after_.Parts(), [&](const auto& worker) {
      return TrimmedMeanOf(worker.second.Per(measure.counter, WorkUnit::kSecond)).value > 0.5;
    });
  }

  void AddParts(bool has_whole) {
    const std::map<std::string, Work> before = before_.Parts();
    const std::map<std::string, Work> after = after_.Parts();
    std::map<std::string, std::array<const Work*, 2>> by_name;
    for (const auto& [name, work] : before) by_name[name][0] = &work;
    for (const auto& [name, work] : after) by_name[name][1] = &work;
    if (has_whole && by_name.size() == 1 && !is_graph_) return;
    for (auto& [name, sides] : by_name) {
      // A node or region stays listed after its last packet.
      for (const Work*& side : sides)
        side = side != nullptr && MeasureOf(*side, *side) ? side : nullptr;
      const auto [old_part, new_part] = sides;
      if (old_part == nullptr && new_part == nullptr) continue;
      const std::optional<Measure> measure =
          MeasureOf(*(old_part != nullptr ? old_part : new_part),
                    *(new_part != nullptr ? new_part : old_part));
      if (measure) result_.differences.push_back(Differ(name, *measure, old_part, new_part));
    }
  }

  Difference Differ(const std::string& part, const Measure& measure, const Work* before,
                    const Work* after) const {
    const auto estimate = [&](const Work* side) {
      return side != nullptr ? TrimmedMeanOf(side->Per(measure.counter, measure.unit)) : Estimate();
    };
    Difference difference{part, measure.counter, NameOf(measure.unit), estimate(before),
                          estimate(after)};
    if (is_graph_ && !part.empty()) {
      const auto of_whole = [&](const Work* side) {
        return side != nullptr ? TrimmedMeanOf(side->PerReceivedPacket(measure.counter)).value : 0;
      };
      difference.added_to_whole = of_whole(after) - of_whole(before);
    }
    if (before != nullptr && after != nullptr && metric_.empty())
      difference.factors = FactorsOf(measure, *before, *after, difference);
    return difference;
  }

  static std::optional<Factors> FactorsOf(const Measure& measure, const Work& before,
                                          const Work& after, const Difference& time) {
    if (measure.counter == kElapsedTime || measure.counter == "cycles") return std::nullopt;
    // A worker's instructions include its empty polls, and its work does not.
    const auto is_busy = [&](const Work& side, const Estimate& work) {
      return work.value > 0.9 * MeanAt(side.Per("loop_ticks", measure.unit), work.used);
    };
    if (measure.counter == kWorkTicks &&
        !(is_busy(before, time.before) && is_busy(after, time.after)))
      return std::nullopt;
    const auto ratio_of = [&](const char* counter) {
      return MeanAt(after.Per(counter, measure.unit), time.after.used) /
             MeanAt(before.Per(counter, measure.unit), time.before.used);
    };
    const double instructions = ratio_of("instructions");
    const double cycles = ratio_of("cycles");
    const Factors factors{instructions - 1, cycles / instructions - 1,
                          time.after.value / time.before.value / cycles - 1};
    const double all =
        factors.instructions + factors.cycles_per_instruction + factors.time_per_cycle;
    return std::isfinite(all) ? std::optional(factors) : std::nullopt;
  }

  // Ratios have no sum, so each series stands for itself.
  void AddMetrics() {
    using Key = std::pair<std::string, std::string>;  // The part and the metric.
    const auto columns_of = [&](const Recording::Target& target) {
      std::map<Key, const Column*> columns;
      for (const Recording::Bundle& bundle : target.bundles) {
        for (const Recording::Series& series : bundle.series) {
          for (const auto& [name, column] : series.metrics) {
            if ((name == metric_ || name.starts_with(metric_ + "{")) && HasAny(column))
              columns.try_emplace({PartOf(series), name}, &column);
          }
        }
      }
      return columns;
    };
    const std::map<Key, const Column*> before = columns_of(earlier_);
    for (const auto& [key, column] : columns_of(target_)) {
      if (!before.contains(key)) continue;
      result_.differences.push_back(
          {key.first, key.second, "", TrimmedMeanOf(*before.at(key)), TrimmedMeanOf(*column)});
    }
  }

  std::string PartOf(const Recording::Series& series) const {
    if (series.extent == "target" || is_command_) return series.core_type;
    const auto region = series.labels.find("code_region");
    return absl::StrCat(series.name, region != series.labels.end() ? "/" + region->second : "",
                        series.core_type.empty() ? "" : " (" + series.core_type + ")");
  }

  const Work before_;
  const Work after_;
  const Recording::Target& earlier_;
  const Recording::Target& target_;
  const std::string& metric_;
  const bool is_graph_;
  const bool is_command_;
  TargetComparison result_;
};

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
// recordings are. Their scatter shows how unsteady it is. docs/compare.md has the measurements.
double DriftBetween(const Estimate& before, const Estimate& after) {
  const auto runs = static_cast<double>(std::min(before.samples, after.samples));
  const double of_seven = std::fmin(4 * std::fmax(before.deviation, after.deviation), 0.07);
  return of_seven * std::sqrt(7 / std::max(runs, 7.0));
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
      if (one.rise.least > threshold) one.outcome = Outcome::kWorse;
      if (one.rise.most <= threshold) one.outcome = Outcome::kNoWorse;
      if (one.decides) comparison.outcome = std::max(comparison.outcome, one.outcome);
    }
    std::ranges::stable_sort(target.differences, std::greater(), [](const Difference& one) {
      if (one.part.empty()) return HUGE_VAL;
      const double size = std::isnan(one.added_to_whole) ? one.rise.value : one.added_to_whole;
      return std::min(std::isnan(size) ? 1e300 : std::abs(size), 1e300);
    });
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
    comparison.targets.push_back(TargetPair(then, now, request.metric).Run());
    if (!comparison.targets.back().differences.empty())
      CompareConditions(then, now, comparison.warnings);
  }
  for (const auto& [key, target] : unpaired)
    comparison.warnings.push_back("Only the old recording has the target " + target->name + ".");
  MarkDeciders(comparison.targets, !request.metric.empty());
  SetOutcomes(comparison, request.threshold, !after.command.empty());
  return comparison;
}

}  // namespace exporter
