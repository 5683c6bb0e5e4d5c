#pragma once

#include <linux/perf_event.h>

#include <compare>
#include <memory>
#include <string>
#include <vector>

#include "exporter/plan/group_layout.h"

namespace exporter {

// Whether a bundle could count on a target, as far as that can be told without its instances.
struct Feasibility {
  pmu::BundleStatus status = pmu::BundleStatus::kOk;
  std::string message;
  std::vector<std::shared_ptr<const BundlePlan>> plans;  // One for each domain.
};

// Gives one result for each of the target's bundles. On a real machine the groups are tested. For a
// CPU from the catalog, they are judged by its number of counters.
std::vector<Feasibility> CheckFeasibility(const TargetConfig& target, const Host& host,
                                          GroupTester& tester);
std::vector<Feasibility> CheckFeasibility(const GroupLayout& layout, std::size_t bundles);

// Checks a bundle on all CPUs or, if it is not for CPUs, in the first of its scopes.
Feasibility CheckBundleAlone(const std::shared_ptr<const Bundle>& bundle, const Host& host,
                             GroupTester& tester);

// The counters of a core that some events take. An event takes a fixed one where it can.
struct CounterUse {
  std::size_t general = 0;
  std::uint32_t fixed = 0;  // A bit for each of Vendor::fixed_counters.

  bool operator<(const CounterUse& other) const {
    return std::pair(general, fixed) < std::pair(other.general, other.fixed);
  }
};

CounterUse UseOfCounters(std::span<const pmu::Event> events, const pmu::Vendor& vendor);

inline std::size_t GeneralCountersNeeded(std::span<const pmu::Event> events,
                                         const pmu::Vendor& vendor) {
  return UseOfCounters(events, vendor).general;
}

// For that count: the cycles that the NMI watchdog keeps pinned.
inline pmu::Event WatchdogEvent() {
  return {.name = "cycles", .kind = pmu::Source::Kind::kCore, .type = PERF_TYPE_HARDWARE};
}

}  // namespace exporter
