#include "exporter/plan/counter_claims.h"

#include <set>

#include "absl/strings/str_cat.h"
#include "exporter/plan/group_layout.h"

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
    absl::StrAppend(&signature_, pmu::FormatCpuList(cpus), " ", group.signature, "\n");
    claims_.push_back({std::move(cpus), group.events});
  }
}

Reason CounterClaims::CheckRoomFor(const TargetConfig& target, const GroupLayout& layout,
                                   const Host& host) const {
  if (host.counter_limits.empty()) return {};
  CounterClaims all = *this;
  all.Add(target, layout, host);
  std::set<std::vector<const CounterLimit::Events*>> on_each_cpu;
  for (const int cpu : host.topology.online) {
    std::vector<const CounterLimit::Events*> groups;
    for (const Claim& claim : all.claims_) {
      if (claim.cpus.contains(cpu)) groups.push_back(&claim.events);
    }
    if (!groups.empty()) on_each_cpu.insert(std::move(groups));
  }
  for (const auto& groups : on_each_cpu) {
    const CounterLimit& limit = host.counter_limits.at(groups[0]->front().source);
    if (!limit.AllowsTogether(groups)) return limit.Problem();
  }
  return {};
}

}  // namespace exporter
