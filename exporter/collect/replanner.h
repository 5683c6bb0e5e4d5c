#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>

#include "exporter/count/backend.h"
#include "exporter/plan/headroom.h"

namespace exporter {

// What all targets share in one round of discovery.
struct PlanningContext {
  GroupTester& tester;
  const Host& host;
  bool is_new_host = false;  // A PMU or a CPU has come or gone since the last round.
  pmu::Nanos now{};
  bool must_retry = false;  // The last round has freed descriptors that some target lacked.
};

// Decides when a target's layout is made again, and when its failures are tried again. Both open
// groups, which interrupts CPUs, so retries back off to one in ten seconds.
class Replanner {
 public:
  // A null `new_spec` means the same spec as in the last round.
  DiscoveryRound NextRound(std::shared_ptr<const TargetSpec> new_spec,
                           const PlanningContext& context, const CounterClaims& of_earlier_targets)
      PMU_REQUIRES(change_mutex);

  // To be called once the round's groups are running.
  void WatchCrowdedSites(const PlanningContext& context) PMU_REQUIRES(change_mutex);

  // Has the next retry test anew which events fit together. Any thread may call it.
  void RequestRetest() { needs_retest_ = true; }

 private:
  bool IsRetryDue(pmu::Nanos now) PMU_REQUIRES(change_mutex);
  bool MayHaveMoreRoom(const PlanningContext& context) PMU_REQUIRES(change_mutex);

  SpecAndLayout target_ ABSL_GUARDED_BY(change_mutex);
  std::string claims_signature_ ABSL_GUARDED_BY(change_mutex);  // As of the last layout.
  pmu::Nanos retry_at_ ABSL_GUARDED_BY(change_mutex){};
  pmu::Nanos retry_pause_ ABSL_GUARDED_BY(change_mutex){};
  // By CPU. It is unset from the making of a new layout until that layout's groups are running.
  std::optional<std::map<int, HeadroomWatch>> watches_ ABSL_GUARDED_BY(change_mutex);
  std::atomic<bool> needs_retest_ = false;
};

}  // namespace exporter
