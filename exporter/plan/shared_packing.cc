#include "exporter/plan/shared_packing.h"

#include <array>

#include "exporter/plan/fitting.h"

namespace exporter {
namespace {

using pmu::Event;

// None if the two cannot be one group on any PMU.
std::optional<std::vector<Event>> Merged(std::vector<Event> group, const std::vector<Event>& more) {
  const std::size_t own = group.size();
  // Intel's top-down events need their own leader, and BPF does not read them.
  const bool has_topdown = std::ranges::any_of(group, &Event::needs_slots) ||
                           std::ranges::any_of(more, &Event::needs_slots);
  if (group[0].NeedsPmuCounter() != more[0].NeedsPmuCounter() ||
      (has_topdown && SignatureOf(group) != SignatureOf(more)))
    return std::nullopt;
  const std::vector keys = pmu::Mapped(group, &Event::Key);
  for (const Event& event : more) {
    if (!pmu::Contains(keys, event.Key())) group.push_back(event);
  }
  if (group.size() > std::max(own, pmu::kMaxGroupEvents - 1)) return std::nullopt;
  return group;
}

bool CountOnOneCpu(const TargetConfig& a, const TargetConfig& b, const pmu::Topology& topology) {
  if (!b.kind->CountsOnCpus()) return b.kind->FollowsThreads();
  const pmu::CpuList of_b = SelectCpus(b, topology);
  return std::ranges::any_of(SelectCpus(a, topology), [&](int cpu) { return of_b.contains(cpu); });
}

}  // namespace

bool MayShareGroups(const TargetConfig& target) {
  return target.kind->CountsOnCpus() && target.method != Method::kEvents;
}

SharedPacking PackShared(std::span<const std::vector<Event>* const> wanted,
                         absl::FunctionRef<bool(std::span<const Event>)> fits) {
  SharedPacking packing;
  for (const std::vector<Event>* events : wanted) {
    std::size_t home = 0;
    for (; home < packing.groups.size(); ++home) {
      std::vector<Event>& group = packing.groups[home];
      std::optional<std::vector<Event>> merged = Merged(group, *events);
      if (!merged) continue;
      const bool takes_counters =
          std::ranges::any_of(std::span(*merged).subspan(group.size()), &Event::NeedsPmuCounter);
      if (takes_counters && !fits(*merged)) continue;
      group = *std::move(merged);
      break;
    }
    if (home == packing.groups.size()) packing.groups.push_back(*events);
    packing.homes.push_back(home);
  }
  return packing;
}

Reason CheckNeedsNoTurns(const BundlePlan& plan, const PmuDomain& domain,
                         const PlanRequest& request, std::span<const TargetConfig> targets,
                         absl::FunctionRef<GroupTestResult(std::span<const Event>)> test) {
  std::vector<Event> shared = EventsOf(plan.counters);
  std::vector<Event> unshared;
  std::vector<std::string> rivals;
  bool is_past_bundle = false;  // Of two bundles that may be given up, the later one goes first.
  for (const TargetConfig& target : targets.empty() ? std::span(&request.target, 1) : targets) {
    if (!CountOnOneCpu(request.target, target, request.host.topology)) continue;
    std::vector<Event> events;
    for (const auto& bundle : target.bundles) {
      is_past_bundle |= target.name == request.target.name && bundle == plan.bundle;
      if (is_past_bundle && target.give_up.contains(bundle->name)) continue;
      const BundlePlan rival = MakePlan(bundle, domain, {request.host, target});
      if (!rival.problem.ok() || !rival.NeedsPmuCounters()) continue;
      if (!pmu::Contains(rivals, bundle->name)) rivals.push_back(bundle->name);
      for (const PlannedCounter& counter : rival.counters) {
        const Event& event = counter.event;
        if (event.NeedsPmuCounter() && (event.needs_slots || test(std::array{event}).opens()))
          events.push_back(event);
      }
    }
    events = AsGroup(std::move(events));
    std::ranges::copy(events, std::back_inserter(MayShareGroups(target) ? shared : unshared));
  }
  std::vector<Event> all = AsGroup(std::move(shared));
  all.insert(all.end(), unshared.begin(), unshared.end());
  if (rivals.empty() || test(all).runs) return {};
  return {Cause::kGivenUp, "the PMU has too few counters for this bundle beside ",
          pmu::JoinWords(rivals),
          ", and the target lists it under give_up. To have the bundles "
          "take turns instead, take it out of that list"};
}

}  // namespace exporter
