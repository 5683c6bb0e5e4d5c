#include "exporter/recording/differences.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "exporter/recording/work.h"

namespace exporter {
namespace {

constexpr const char* kWorkTicks = "work_ticks";

std::string NameOf(WorkUnit unit) {
  return std::array{"run", "packet", "call", "second"}.at(static_cast<std::size_t>(unit));
}

// What is compared of some work.
struct CostMeasure {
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
  std::optional<CostMeasure> MeasureOf(const Work& before, const Work& after) const {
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
          return CostMeasure{counter, unit};
      }
    }
    return std::nullopt;
  }

  void AddCosts() {
    // Regions can lie within each other, so they have no sum.
    const bool has_whole = target_.scope != "region" || is_graph_;
    const std::optional<CostMeasure> whole = has_whole ? MeasureOf(before_, after_) : std::nullopt;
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
      result_.why_not = "It has no unit of work: one recording or both lack packets and calls.";
  }

  // The CPU time of a polling worker says only how many packets it was sent.
  bool HidesCost(const CostMeasure& measure) const {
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
      const std::optional<CostMeasure> measure =
          MeasureOf(*(old_part != nullptr ? old_part : new_part),
                    *(new_part != nullptr ? new_part : old_part));
      if (measure) result_.differences.push_back(Differ(name, *measure, old_part, new_part));
    }
  }

  Difference Differ(const std::string& part, const CostMeasure& measure, const Work* before,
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

  static std::optional<Factors> FactorsOf(const CostMeasure& measure, const Work& before,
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

}  // namespace

TargetComparison DifferencesOf(const RecordedTarget& before, const RecordedTarget& after,
                               const std::string& metric) {
  return TargetPair(before, after, metric).Run();
}

}  // namespace exporter
