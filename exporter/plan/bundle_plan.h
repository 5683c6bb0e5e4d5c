#pragma once

#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "exporter/config/bundle.h"
#include "pmu/events/event.h"
#include "pmu/machine/machine.h"

namespace exporter {

// A part of the machine in which a bundle's events have one set of codes: a kind of core, or
// an uncore unit.
struct PmuDomain {
  // A thread on a hybrid CPU needs a hardware group for each kind of core, but one for software.
  enum class EventKinds { kAll, kHardware, kSoftware };

  std::size_t kind = 0;  // Index into Machine::cores.
  std::string core_type;
  EventKinds event_kinds = EventKinds::kAll;
  std::string
      unit;  // An uncore target's first lane has none, and takes the bundles that fit no unit.
};

std::vector<PmuDomain> PmuDomainsFor(const pmu::Machine& machine, Scope scope);

struct PlannedCounter {
  std::size_t index = 0;  // Into Bundle::counters.
  pmu::Event event;
  double scale = 1;  // The counter's times the event's.
};

struct PlannedMetric {
  const Metric* metric = nullptr;
  pmu::Modes modes = pmu::Modes::kBoth;
  bool uses_packets = false;
};

// What a bundle comes to in one lane.
struct BundlePlan {
  // What one series covers. Packets do not know which kind of core handled them, and sometimes
  // not which instance, so per-packet metrics may need counts summed over those.
  enum class Extent { kDomain, kAllDomains, kTarget };

  std::shared_ptr<const Bundle> bundle;
  Extent extent = Extent::kDomain;
  std::string core_type;
  absl::Status problem;  // If set, nothing is counted.
  pmu::Modes modes = pmu::Modes::kBoth;
  bool user_only = false;  // Something was given up for lack of privilege.
  std::vector<PlannedCounter> counters;
  Terms terms;
  std::vector<PlannedMetric> metrics;  // Those whose counters are all there.
  std::vector<std::string> notes;      // Why counters were left out.

  const Counter& Definition(const PlannedCounter& counter) const {
    return bundle->counters[counter.index];
  }
  bool NeedsPmuCounters() const;
  void LeaveOut(const Counter& counter, const absl::Status& reason);

  // Fills `metrics`. To be called again after counters were left out.
  void ChooseMetrics();
};

struct PlanRequest {
  const pmu::Machine& machine;
  Scope scope = Scope::kCpu;
  bool user_only = false;  // This process may not count in the kernel.
};

// A plan for each of `lanes`, null where the bundle has no business. It opens nothing.
std::vector<std::shared_ptr<BundlePlan>> MakePlans(const std::shared_ptr<const Bundle>& bundle,
                                                   std::span<const PmuDomain> domains,
                                                   const PlanRequest& request);

// The per-packet metrics that mean the same in all of `plans`, for the sum of their counts.
BundlePlan SumOfPlans(std::span<const BundlePlan* const> plans, BundlePlan::Extent extent);

// Adds the names that a formula rests on, through its terms.
void AddInputs(const Formula& formula, const Terms& terms, std::set<std::string>& inputs);

}  // namespace exporter
