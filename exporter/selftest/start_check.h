#pragma once

#include <map>
#include <optional>
#include <string>

#include "exporter/plan/host.h"
#include "pmu/perf/kernel.h"
#include "pmu/workloads/workload.h"

namespace exporter {

struct PmuVerdict {
  enum class Kind { kInconclusive, kCounts, kUnreliable };

  Kind kind = Kind::kInconclusive;
  std::string finding;                // What was seen, or why nothing could be.
  std::optional<CounterLimit> limit;  // Set if it counts, but not on all of its counters.
};

// Has each counter of a full group count a known loop, on a spare CPU of this kind of core. Some
// hypervisors show a PMU that counts nothing, or has fewer counters than it claims.
PmuVerdict CheckPmu(const Host& host, std::size_t core_kind, pmu::Kernel& kernel,
                    pmu::Workbench& workbench);

// Sets Host::unreliable and Host::counter_limits for this kind of core.
void ApplyVerdict(const PmuVerdict& verdict, std::size_t core_kind, Host& host);

// Keeps the verdicts of the daemon's PMUs. One that has counted right is not checked again, even if
// it has a limit: our own groups would be in the way.
class StartCheck {
 public:
  StartCheck(pmu::Kernel& kernel, pmu::Workbench& workbench)
      : kernel_(kernel), workbench_(workbench) {}

  // Checks the PMUs that have yet to pass, and applies all verdicts.
  void Run(Host& host);

  // Whether a PMU has failed, and long enough ago that the cause may have gone.
  bool IsDueAgain(const Host& host) const;

 private:
  pmu::Kernel& kernel_;
  pmu::Workbench& workbench_;
  std::map<std::string, PmuVerdict> verdicts_;  // By source.
  pmu::Nanos ran_at_{};
};

}  // namespace exporter
