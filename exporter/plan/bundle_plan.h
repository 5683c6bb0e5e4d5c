#pragma once

#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "exporter/base/reasons.h"
#include "exporter/config/bundle.h"
#include "exporter/config/names.h"
#include "exporter/config/target_config.h"
#include "exporter/plan/host.h"
#include "exporter/plan/reported_events.h"
#include "pmu/events/event.h"

namespace exporter {

// A part of the machine in which a bundle's events have one set of codes: a kind of core, or
// an uncore unit.
struct PmuDomain {
  // On a hybrid CPU, a thread has a hardware domain for each kind of core, and one for software.
  enum class EventKinds { kAll, kHardware, kSoftware };

  std::size_t core_kind = 0;  // Index into Machine::cores.
  std::string core_type;
  EventKinds event_kinds = EventKinds::kAll;
  // The uncore unit. An uncore target's first domain has none, and takes bundles that fit no unit.
  std::string unit;
  // Its groups count for whole sockets, on each of the units that `unit` names. It may be a family.
  bool is_summed = false;
};

// On an uncore target, the domain of the plans with `sum: socket` and of their software counters.
// A layout adds a summed domain for each of their PlannedCounter::summed_over.
inline constexpr std::size_t kDomainOfSockets = 1;

std::vector<PmuDomain> PmuDomainsFor(const pmu::Machine& machine, const TargetKind& kind);

struct PlannedCounter {
  std::size_t index = 0;  // Into Bundle::counters.
  pmu::Event event;
  double scale = 1;  // The counter's scale, multiplied by the event's.
  // With `sum: socket`: the family of units that count it, or the one unit that its event names.
  // Only counters that agree in this share a group.
  std::string summed_over;
  std::size_t clock = 0;  // 0 for the exporter's own, and else see BundlePlan::reporters.
  const ReportedEvents::Event* reported = nullptr;  // Null if it is the kernel's.
};

struct PlannedMetric {
  const Metric* metric = nullptr;
  pmu::Modes modes = pmu::Modes::kBoth;
  bool uses_packets = false;
  // Its time and packets are those of this clock: that of the first reported counter that it uses.
  std::size_t clock = 0;
  // In a plan that is split, the part that has all of its counters, if one has.
  std::optional<std::size_t> part;
};

// A category as it is on one kind of core.
struct PlannedCategory {
  const Category* category = nullptr;
  double threshold = 0;
  std::string threshold_by;  // The vendor, "pmu_exporter", or the name of the user's bundle.
  std::string sample;
};

// One counter in one part of a plan.
struct PlannedCount {
  std::size_t counter = 0;  // Index into BundlePlan::counters.
  // Where its total is kept. In the first part that has the counter this is PlannedCounter::index,
  // and that total is published. Copies in later parts come after those, and serve only formulas.
  std::size_t slot = 0;
};

// Why a plan that counts leaves something out.
struct PlanNote {
  std::string subject;  // The name of the counter, metric or other input. Empty for none of those.
  Reason reason;
};

// A bundle in one domain, with its variant chosen and its events resolved.
struct BundlePlan {
  // What the counts are summed over. A packet source cannot tell which kind of core handled a
  // packet, and sometimes not which instance, so per-packet metrics may need such sums.
  enum class Extent { kDomain, kAllDomains, kTarget };

  std::shared_ptr<const Bundle> bundle;
  Extent extent = Extent::kDomain;
  std::string core_type;
  Reason problem;  // If set, nothing is counted.
  pmu::Modes modes = pmu::Modes::kBoth;
  bool user_only = false;  // Kernel mode was given up for lack of privilege.
  std::vector<PlannedCounter> counters;
  // The sources of its reported counters that have a clock of their own, numbered from 1.
  std::vector<const ReportedEvents*> reporters;
  std::vector<std::pair<std::size_t, const Bound*>> bounds;  // With indices into `counters`.
  // What one group counts. There are several if the plan is split, and none if all of its
  // counters are reported.
  std::vector<std::vector<PlannedCount>> parts;
  std::size_t slots = 0;  // How many totals it takes.
  Terms terms;
  NamedValues host_values;
  std::vector<PlannedMetric> metrics;       // The metrics whose counters are all planned.
  std::vector<PlannedCategory> categories;  // Their metrics need not be planned.
  std::vector<PlanNote> notes;
  std::vector<std::string> unknown_events;  // Each one's message, where `problem` has only one.

  const Counter& Definition(const PlannedCounter& counter) const {
    return bundle->counters[counter.index];
  }
  // Whether it is for the same totals as a plan of an earlier layout.
  bool Succeeds(const BundlePlan& old) const {
    return bundle->name == old.bundle->name && core_type == old.core_type && extent == old.extent;
  }
  bool UsesOwnClock() const { return std::ranges::count(counters, 0U, &PlannedCounter::clock) > 0; }
  // The first clock that has counters. Its times stand for the plan.
  std::size_t FirstClock() const { return reporters.empty() || UsesOwnClock() ? 0 : 1; }
  // What is only read from the kernel's accounts is never enabled or multiplexed.
  bool HasEnabledTime() const { return !parts.empty() || !reporters.empty(); }
  bool IsCopy(const PlannedCount& count) const { return count.slot >= bundle->counters.size(); }
  std::size_t ClockOf(const std::string& source) const;  // Zero if it is no reporter of the plan.
  bool NeedsPmuCounters() const;
  std::optional<std::size_t> MetricOf(const PlannedCategory& category) const;  // Into `metrics`.
  // The reason of the first note about one of these.
  Reason WhyLeftOut(const std::set<std::string>& subjects) const;
  Reason WhyLeftOut(const Metric& metric) const;  // For one that is not among `metrics`.
  std::vector<pmu::Event> EventsOfPart(std::size_t part) const;
  void LeaveOut(const Counter& counter, const Reason& reason);

  // Fills `metrics` and the clocks, and makes one part. Call it whenever `counters` changes.
  void ChooseMetrics();
  // Each set has indices into `counters`.
  void SetParts(const std::vector<std::set<std::size_t>>& sets);
};

struct PlanRequest {
  const Host& host;
  const TargetConfig& target;
  bool user_only = false;  // This process may not count in the kernel.
};

// It opens nothing.
BundlePlan MakePlan(const std::shared_ptr<const Bundle>& bundle, const PmuDomain& domain,
                    const PlanRequest& request);

// A plan for each of `domains`, or null where the bundle does not apply.
std::vector<std::shared_ptr<BundlePlan>> MakePlans(const std::shared_ptr<const Bundle>& bundle,
                                                   std::span<const PmuDomain> domains,
                                                   const PlanRequest& request);

// A plan for the sum of the counts of `plans`, with the per-packet metrics that they all share.
BundlePlan SumOfPlans(std::span<const BundlePlan* const> plans, BundlePlan::Extent extent);

std::vector<pmu::Event> EventsOf(const std::vector<PlannedCounter>& counters);

// Adds the names that a formula uses, directly or through terms.
void AddInputs(const Formula& formula, const Terms& terms, std::set<std::string>& inputs);

}  // namespace exporter
