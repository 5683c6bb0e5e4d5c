#pragma once

#include <map>
#include <memory>
#include <optional>

#include "exporter/collect/target.h"
#include "exporter/plan/headroom.h"

namespace exporter {

// What all targets share in one round of discovery.
struct PlanningContext {
  GroupTester& tester;
  const Host& host;
  SharedGroups& shared;
  bool is_new_host = false;  // A PMU or a CPU has come or gone since the last round.
  pmu::Nanos now{};
  bool must_retry = false;  // The last round has freed descriptors that some target lacked.
};

// The side of a target that discovery works on. It decides when the layout is made again, and when
// failures are tried again. Both open groups, which interrupts CPUs, so retries back off to one in
// ten seconds.
class TargetPlanner {
 public:
  TargetPlanner(std::shared_ptr<Target> live, pmu::DescriptorBudget& kernel,
                const ProbeRegistry& probes, BpfLoader& bpf)
      : live_(std::move(live)), kernel_(kernel), probes_(probes), bpf_(bpf) {}

  // Makes the layout. A null `new_spec` means the same spec as in the last round. `claims` has
  // those of the earlier targets.
  TargetChange Plan(std::shared_ptr<const TargetSpec> new_spec, const PlanningContext& context,
                    const CounterClaims& claims);
  // Has each source find its instances, once all targets have their layouts.
  void Survey(TargetChange& change);
  // Has them open as much as fits in the target's share of descriptors.
  void Open(TargetChange& change, std::size_t share);

  // To be called once the round's groups are running.
  void WatchCrowdedSites(const PlanningContext& context);

  // These are as of the last round.
  const SpecAndLayout& planned() const { return target_; }
  const TargetConfig& config() const { return target_.spec->config; }
  std::size_t wanted_descriptors() const { return wanted_descriptors_; }
  std::size_t granted_descriptors() const { return granted_descriptors_; }
  const std::shared_ptr<Target>& live() const { return live_; }

 private:
  Round NextRound(std::shared_ptr<const TargetSpec> new_spec, const PlanningContext& context,
                  const CounterClaims& of_earlier_targets);
  bool IsRetryDue(pmu::Nanos now);
  bool MayHaveMoreRoom(const PlanningContext& context);

  const std::shared_ptr<Target> live_;
  pmu::DescriptorBudget& kernel_;
  const ProbeRegistry& probes_;
  BpfLoader& bpf_;
  std::vector<TargetSource> sources_;
  std::size_t wanted_descriptors_ = 0;
  std::size_t granted_descriptors_ = 0;
  SpecAndLayout target_;
  std::string claims_signature_;  // As of the last layout.
  pmu::Nanos retry_at_{};
  pmu::Nanos retry_pause_{};
  // By CPU. It is unset from the making of a new layout until that layout's groups are running.
  std::optional<std::map<int, HeadroomWatch>> watches_;
};

}  // namespace exporter
