#include "exporter/plan/counter_claims.h"

#include <set>

#include "absl/strings/str_cat.h"
#include "exporter/plan/shared_packing.h"

namespace exporter {

void CounterClaims::Add(const TargetConfig& target, const GroupLayout& layout, const Host& host) {
  for (const GroupSpec& group : layout.groups) {
    if (!host.counter_limits.contains(group.events[0].source)) continue;
    // A thread may run on any CPU, and another target may select the same thread.
    pmu::CpuList cpus =
        target.kind->FollowsThreads() ? host.topology.online : SelectCpus(target, host.topology);
    std::erase_if(cpus, [&](int cpu) {
      return host.topology.cpus.at(cpu).kind != layout.domains[group.domain].core_kind;
    });
    const bool may_share =
        MayShareGroups(target) && (target.kind->is_hardware || !layout.HasTopdown());
    const bool may_use_events =
        target.kind->lead == TargetKind::Lead::kGroupsOrBpf && target.method == Method::kAuto;
    const Claim& claim = claims_.emplace_back(
        Claim{std::move(cpus), group.events, {may_share, may_share && !may_use_events}});
    absl::StrAppend(&signature_, pmu::FormatCpuList(claim.cpus), " ", group.signature,
                    claim.is_shared[0], claim.is_shared[1], "\n");
  }
}

Reason CounterClaims::CheckRoomFor(const TargetConfig& target, const GroupLayout& layout,
                                   const Host& host) const {
  if (host.counter_limits.empty()) return {};
  CounterClaims all = *this;
  all.Add(target, layout, host);
  std::set<std::vector<const Claim*>> on_each_cpu;
  for (const int cpu : host.topology.online) {
    std::vector<const Claim*> claims;
    for (const Claim& claim : all.claims_) {
      if (claim.cpus.contains(cpu)) claims.push_back(&claim);
    }
    if (!claims.empty()) on_each_cpu.insert(std::move(claims));
  }
  for (const auto& claims : on_each_cpu) {
    const CounterLimit& limit = host.counter_limits.at(claims[0]->events[0].source);
    if (!AreAllowed(claims, 0, limit) || !AreAllowed(claims, 1, limit)) return limit.Problem();
  }
  return {};
}

bool CounterClaims::AreAllowed(std::span<const Claim* const> claims, std::size_t outcome,
                               const CounterLimit& limit) {
  std::vector<const CounterLimit::Events*> shared;
  std::vector<const CounterLimit::Events*> opened;
  for (const Claim* claim : claims)
    (claim->is_shared.at(outcome) ? shared : opened).push_back(&claim->events);
  const SharedPacking packing =
      PackShared(shared, [&](std::span<const pmu::Event> group) { return limit.Allows(group); });
  for (const CounterLimit::Events& group : packing.groups) opened.push_back(&group);
  return limit.AllowsTogether(opened);
}

}  // namespace exporter
