#pragma once

#include <map>
#include <string>

#include "exporter/plan/host.h"
#include "pmu/perf/kernel.h"
#include "pmu/workloads/workload.h"

namespace exporter {

struct PmuVerdict {
  enum class Kind { kInconclusive, kCounts, kUnreliable };

  Kind kind = Kind::kInconclusive;
  std::string finding;  // What was seen, or why nothing could be.
};

// Has each counter of a full group count a known loop, on a spare CPU of this kind of core. Some
// hypervisors show a PMU that counts nothing, or has fewer counters than it claims.
PmuVerdict CheckPmu(const Host& host, std::size_t core_kind, pmu::Kernel& kernel,
                    pmu::Workbench& workbench);

absl::Status UnreliableProblem(const PmuVerdict& verdict);

// Keeps the verdicts of the daemon's PMUs. One that has counted right is not checked again.
class StartCheck {
 public:
  StartCheck(pmu::Kernel& kernel, pmu::Workbench& workbench)
      : kernel_(kernel), workbench_(workbench) {}

  // Returns what Host::unreliable is to be.
  std::map<std::string, absl::Status> Run(const Host& host);

  // Whether a PMU has failed, and long enough ago that the cause may have gone.
  bool IsDueAgain(const Host& host) const;

 private:
  pmu::Kernel& kernel_;
  pmu::Workbench& workbench_;
  std::map<std::string, PmuVerdict> verdicts_;  // By source.
  pmu::Nanos ran_at_{};
};

}  // namespace exporter
