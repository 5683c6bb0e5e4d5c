#include "exporter/plan/site_chooser.h"

#include <array>

#include "exporter/base/reasons.h"
#include "exporter/plan/host.h"
#include "exporter/plan/uncore_plans.h"

namespace exporter {

bool SiteChooser::MayOpen(pmu::Modes modes, const pmu::Site& site) const {
  return tester_.Test(std::array{pmu::DummyEvent(modes)}, site).opens();
}

std::optional<pmu::Site> SiteChooser::ForDomain(const PmuDomain& domain, bool is_hardware) const {
  if (target_.kind->site == TargetKind::Site::kNone) return std::nullopt;
  if (!domain.unit.empty()) {
    if (!CheckAllAreSelected(target_, host_, domain.unit).ok()) return std::nullopt;
    const pmu::CpuList allowed = SelectCpus(target_, host_.topology);
    for (const pmu::Site& site : SitesOfUnits(host_, domain.unit)) {
      if (allowed.contains(site.cpu)) return site;
    }
    return std::nullopt;
  }
  const std::optional<int> spare = host_.SpareCpu(domain.core_kind);
  // On our own thread a group would see only what the CPU's groups leave, and might be on the
  // other kind of core. On a CPU it gets its turn.
  if (target_.kind->FollowsThreads()) {
    return is_hardware && spare && MayOpen(pmu::Modes::kBoth, {.cpu = *spare})
               ? pmu::Site{.cpu = *spare}
               : kOwnThread;
  }
  const auto rank = [&](int cpu) {
    return std::pair(!host_.spare_cpus.contains(cpu), host_.topology.isolated.contains(cpu));
  };
  std::optional<pmu::Site> site;
  for (const int cpu : SelectCpus(target_, host_.topology)) {
    if (host_.topology.cpus.at(cpu).kind == domain.core_kind &&
        (!site || rank(cpu) < rank(site->cpu)))
      site = {.cpu = cpu};
  }
  return site;
}

TestSites SiteChooser::ForPlan(BundlePlan& plan, const PmuDomain& domain) const {
  TestSites sites;
  if (!domain.is_summed) {
    if (const auto site = ForDomain(domain, plan.NeedsPmuCounters())) sites[""] = *site;
    return sites;
  }
  for (const PlannedCounter& counter : plan.counters) {
    const std::string& units = counter.summed_over;
    if (sites.contains(units)) continue;
    if (const auto site = ForDomain({.unit = units}, counter.event.NeedsPmuCounter())) {
      sites[units] = *site;
      continue;
    }
    const std::vector<pmu::Site> excluded = SitesOfUnits(host_, units);
    plan.problem = CheckAllAreSelected(target_, host_, units);
    plan.problem.Update(excluded.empty()
                            ? Reason(Cause::kCpuExcluded, "the bundle has no CPU to count on")
                            : ExcludedUnitProblem(host_, units, excluded[0].cpu));
    return {};
  }
  return sites;
}

}  // namespace exporter
