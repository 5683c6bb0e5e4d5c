#include "exporter/serve/absent_figures.h"

#include <array>
#include <cmath>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"

namespace exporter {
namespace {

struct AbsenceText {
  Absence absence;
  const char* name;
  const char* explanation;
};

constexpr auto kAbsenceTexts = std::to_array<AbsenceText>({
    {Absence::kEnded, "ended", "The thread, process, cgroup or region has ended."},
    {Absence::kJustStarted, "just_started",
     "Counting has just started or resumed. The next reading gives a value."},
    {Absence::kGap, "gap",
     "Some work went uncounted in this time, and the bundle's status says why. Figures start again "
     "from here."},
    {Absence::kNotScheduled, "not_scheduled",
     "The bundle had no turn on the PMU's counters in this time. Under max_overhead, it can also "
     "be that no call was sampled."},
    {Absence::kTooShort, "too_short",
     "The region is too short to tell from the probe's own cost. Put more work in each call."},
    {Absence::kIdle, "idle", "Nothing ran here in this time, so there is nothing to divide by."},
    {Absence::kNoCalls, "no_calls",
     "The formula uses calls, which only a target of regions or nodes has."},
    {Absence::kNoPacketSource, "no_packet_source",
     "The formula uses packets, and this target has no packet source. A target in a configuration "
     "file gets one from its setting \"packets\"."},
    {Absence::kPacketSourceDown, "packet_source_down", "The target's packet source is down."},
    {Absence::kPacketsOnlyInTotal, "packets_only_in_total",
     "The packet source counts only for the whole target, so the figure is in that row."},
    {Absence::kPacketsUnknown, "packets_unknown",
     "The packet source has no count for this instance, which is not one of its workers."},
    {Absence::kPacketsRestarted, "packets_restarted",
     "The packet count has just started, restarted or been cleared. The figure returns within one "
     "window."},
    {Absence::kOneCoreType, "one_core_type",
     "Packets are not known for each type of core, so the figure is in the row for all types."},
    {Absence::kInstancesMissing, "instances_missing",
     "Some instances are not counted, so this sum does not cover the work for all packets."},
    {Absence::kNoPackets, "no_packets", "No packet was handled in this time."},
    {Absence::kNoDropCount, "no_drop_count",
     "The dataplane does not count drops here. If workers share a port whose drops it counts, "
     "those are in the row for the whole target."},
    {Absence::kNoDataplaneCount, "no_dataplane_count",
     "The dataplane does not count these ticks here."},
    {Absence::kAwaitsDataplane, "awaits_dataplane",
     "The dataplane has not yet published two sets of counts. VPP publishes every 10 s by "
     "default."},
    {Absence::kUnknownInput, "unknown_input",
     "The formula uses a counter or a host value that is not known on this machine."},
    {Absence::kZeroDivisor, "zero_divisor",
     "A divisor in the formula was zero in this time, or the result was out of range."},
});
static_assert(kAbsenceTexts.size() == static_cast<std::size_t>(Absence::kZeroDivisor));

const PlannedCounter* PlannedCounterNamed(const BundlePlan& plan, const std::string& name) {
  for (const PlannedCounter& counter : plan.counters) {
    if (plan.Definition(counter).name == name) return &counter;
  }
  return nullptr;
}

// A plan's notes start with the name of what they are about.
std::string NoteAbout(const BundlePlan& plan, const std::string& name) {
  for (const std::string& note : plan.notes) {
    if (note.starts_with(name + " ")) return note;
  }
  return "";
}

std::string WhyLeftOut(const BundlePlan& plan, const Metric& metric) {
  if (std::string note = NoteAbout(plan, FullName(metric)); !note.empty()) return note;
  std::set<std::string> inputs;
  AddInputs(metric.formula, plan.terms, inputs);
  for (const Counter& counter : plan.bundle->counters) {
    if (!inputs.contains(counter.name) || PlannedCounterNamed(plan, counter.name) != nullptr)
      continue;
    if (std::string note = NoteAbout(plan, counter.name); !note.empty()) return note;
    return absl::StrCat("The bundle does not count ", counter.name,
                        " on this CPU, or on this kind of target.");
  }
  return "The bundle has no formula for this CPU.";
}

}  // namespace

const char* AbsenceName(Absence absence) {
  for (const AbsenceText& text : kAbsenceTexts) {
    if (text.absence == absence) return text.name;
  }
  return "";
}

Json ExplainAbsences() {
  Json explanations = Json::object();
  for (const AbsenceText& text : kAbsenceTexts) explanations[text.name] = text.explanation;
  return explanations;
}

AbsentFigures::AbsentFigures(const TargetReport& target, const BundlePlan& plan)
    : target_(target), plan_(plan) {
  for (const PlannedMetric& planned : plan.metrics) inputs_.push_back(InputsOf(*planned.metric));
}

AbsentFigures::Inputs AbsentFigures::InputsOf(const Metric& metric) const {
  std::set<std::string> names;
  AddInputs(metric.formula, plan_.terms, names);
  Inputs inputs{.has_calls = names.erase("calls") > 0, .has_packets = names.erase("packets") > 0};
  names.erase("seconds");
  for (const std::string& name : names) {
    const PlannedCounter* counter = PlannedCounterNamed(plan_, name);
    if (counter == nullptr) {
      const auto value = plan_.host_values.find(name);
      const bool is_known = value != plan_.host_values.end() && !std::isnan(value->second);
      inputs.has_unknown |= !is_known && !plan_.terms.contains(name);
    } else if (counter->event.IsOfDataplane()) {
      inputs.dataplane_events.push_back(&counter->event);
    } else {
      inputs.has_kernel_events = true;
    }
  }
  return inputs;
}

// The causes that last come first, since waiting would not mend them.
Absence AbsentFigures::OfMetric(const Table::Row& row, std::size_t metric) const {
  const Inputs& inputs = inputs_[metric];
  const bool is_region = target_.scope == Scope::kRegion;
  if (inputs.has_calls && !is_region) return Absence::kNoCalls;
  if (inputs.has_packets && !is_region && !target_.packet_source) return Absence::kNoPacketSource;
  if (row.instances == 0 && row.seconds == 0) return Absence::kEnded;
  Absence absence = Absence::kNone;
  if (plan_.metrics[metric].uses_dataplane) {
    absence = OfDataplaneMetric(row, inputs);
  } else if (row.why_no_ratios != Absence::kNone) {
    absence = row.why_no_ratios;
  } else if (inputs.has_packets || inputs.has_calls) {
    absence = OfPackets(row, row.why_no_packets);
  }
  if (absence != Absence::kNone) return absence;
  if (inputs.has_unknown) return Absence::kUnknownInput;
  return std::isnan(row.coverage) ? Absence::kIdle : Absence::kZeroDivisor;
}

Absence AbsentFigures::OfDataplaneMetric(const Table::Row& row, const Inputs& inputs) const {
  const bool is_part = row.why_no_packets == Absence::kOneCoreType ||
                       row.why_no_packets == Absence::kInstancesMissing;
  if (is_part && inputs.has_kernel_events) return row.why_no_packets;
  for (const pmu::Event* event : inputs.dataplane_events) {
    if (!row.HasCountOf(*event)) return OfDataplaneEvent(*event);
  }
  if (row.why_no_dataplane_ratios == Absence::kAwaitsDataplane) return Absence::kAwaitsDataplane;
  if (inputs.has_kernel_events && row.why_no_ratios != Absence::kNone) return row.why_no_ratios;
  if (!inputs.has_packets && !inputs.has_calls) return Absence::kNone;
  return OfPackets(row, row.why_no_dataplane_ratios);
}

// A row knows only that it has no packets. The target may know why.
Absence AbsentFigures::OfPackets(const Table::Row& row, Absence noted) const {
  if (noted != Absence::kPacketsUnknown) return noted;
  if (IsSourceDown()) return Absence::kPacketSourceDown;
  const bool is_instance = !row.labels->pairs.empty();
  return is_instance && target_.total_packets ? Absence::kPacketsOnlyInTotal : noted;
}

Absence AbsentFigures::OfCount(const Table::Row& row, std::size_t counter) const {
  if (!plan_.counters[counter].event.IsOfDataplane()) return row.why_no_ratios;
  if (row.why_no_packets == Absence::kOneCoreType) return Absence::kOneCoreType;
  return OfDataplaneEvent(plan_.counters[counter].event);
}

Absence AbsentFigures::OfPacketCount(const Table::Row& row) const {
  if (target_.scope != Scope::kRegion && !target_.packet_source) return Absence::kNoPacketSource;
  return OfPackets(row, row.why_no_packets);
}

Absence AbsentFigures::OfDataplaneEvent(const pmu::Event& event) const {
  if (IsSourceDown()) return Absence::kPacketSourceDown;
  return event.code[0] == pmu::kDrops ? Absence::kNoDropCount : Absence::kNoDataplaneCount;
}

bool AbsentFigures::IsSourceDown() const {
  return target_.packet_source && !target_.packet_source->status.ok();
}

std::vector<LeftOutMetric> LeftOutMetrics(const BundleReport& report) {
  if (!pmu::Counts(report.status)) return {};
  // Each uncore unit has a table with only its own metrics, so the units are taken together.
  std::map<std::string, const BundlePlan*> plan_of_core_type;
  std::set<std::pair<std::string, const Metric*>> given;
  for (const Table& table : report.tables) {
    const BundlePlan& plan = *table.plan;
    if (!plan.problem.ok() || plan.extent != BundlePlan::Extent::kDomain) continue;
    plan_of_core_type.emplace(plan.core_type, &plan);
    for (const PlannedMetric& planned : plan.metrics) given.emplace(plan.core_type, planned.metric);
  }
  std::vector<LeftOutMetric> left_out;
  for (const auto& [core_type, plan] : plan_of_core_type) {
    for (const Metric& metric : plan->bundle->metrics) {
      if (!given.contains({core_type, &metric}))
        left_out.push_back({&metric, core_type, WhyLeftOut(*plan, metric)});
    }
  }
  return left_out;
}

}  // namespace exporter
