#include "exporter/plan/feasibility.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "exporter/plan/bundle_health.h"
#include "exporter/plan/fitting.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

Reason CheckCapacity(BundlePlan plan, const pmu::Core& core, const pmu::Catalog& catalog) {
  const pmu::CpuModel* model = catalog.ModelOf(core.id);
  if (model == nullptr || plan.bundle->may_split) return {};
  std::erase_if(plan.counters,
                [&](const PlannedCounter& c) { return plan.Definition(c).optional; });
  const std::size_t needed =
      GeneralCountersNeeded(AsGroup(EventsOf(plan.counters)), *catalog.VendorOf(core.id));
  const std::size_t there = model->counters.at(core.name.core_type);
  if (needed <= there) return {};
  return Reason(Cause::kTooManyEvents, "the bundle needs ", needed, " general counters, and ",
                core.Describe(), " has ", there, ". ", kAdviceToFit);
}

GroupLayout LayoutFromCatalog(const TargetConfig& target, const Host& host) {
  const pmu::Machine& machine = *host.machine;
  GroupLayout layout{.kind = target.kind, .domains = PmuDomainsFor(machine, *target.kind)};
  for (std::size_t bundle = 0; bundle < target.bundles.size(); ++bundle) {
    const auto plans = MakePlans(target.bundles[bundle], layout.domains, {host, target});
    for (std::size_t domain = 0; domain < plans.size(); ++domain) {
      if (plans[domain] == nullptr) continue;
      plans[domain]->problem.Update(CheckCapacity(
          *plans[domain], machine.cores[layout.domains[domain].core_kind], *machine.catalog));
      layout.entries.push_back({plans[domain], bundle, domain});
    }
  }
  return layout;
}

}  // namespace

CounterUse UseOfCounters(std::span<const pmu::Event> events, const pmu::Vendor& vendor) {
  CounterUse use;
  for (const pmu::Event& event : events) {
    if (event.kind != pmu::Source::Kind::kCore || event.needs_slots) continue;
    const std::string code =
        event.IsGeneric() ? event.name : absl::StrCat("0x", absl::Hex(event.code[0]));
    const auto counter = std::ranges::find_if(
        vendor.fixed_counters, [&](const auto& takes) { return pmu::Contains(takes, code); });
    const std::uint32_t bit = counter != vendor.fixed_counters.end()
                                  ? 1U << (counter - vendor.fixed_counters.begin())
                                  : 0;
    use.general += (bit & ~use.fixed) == 0 ? 1 : 0;
    use.fixed |= bit;
  }
  return use;
}

std::vector<Feasibility> CheckFeasibility(const TargetConfig& target, const Host& host,
                                          GroupTester& tester) {
  const GroupLayout layout = host.machine->is_from_catalog ? LayoutFromCatalog(target, host)
                                                           : MakeLayout(target, {}, host, tester);
  std::vector<Feasibility> feasibilities = CheckFeasibility(layout, target.bundles.size());
  const std::size_t needed = layout.TimeSeriesPerInstance(/*raw_counts=*/false);
  for (Feasibility& feasibility : feasibilities) {
    if (needed <= target.max_series || !pmu::Counts(feasibility.status)) continue;
    feasibility.status = pmu::BundleStatus::kFdLimit;
    feasibility.message = absl::StrCat("one instance of the target ", pmu::Quoted(target.name),
                                       " takes ", needed, " series. Raise the target's max_series");
  }
  return feasibilities;
}

Feasibility CheckBundleAlone(const std::shared_ptr<const Bundle>& bundle, const Host& host,
                             GroupTester& tester) {
  // With a dataplane, so that a bundle of its events is not refused for want of one.
  TargetConfig target{.cpus = {.all = true},
                      .globs = {"all"},
                      .bundles = {bundle},
                      .packets = {.kind = PacketConfig::Kind::kVpp}};
  if (!CheckScope(*bundle, Scope::kCpu).ok()) target.kind = UsualKindOf(bundle->scopes[0]);
  Feasibility feasibility = CheckFeasibility(target, host, tester)[0];
  if (!bundle->scopes.empty() || pmu::Counts(feasibility.status)) return feasibility;
  // A bundle that names no scopes may be one for uncore units.
  target.kind = &kinds::kUncore;
  Feasibility on_units = CheckFeasibility(target, host, tester)[0];
  return pmu::Counts(on_units.status) ? on_units : feasibility;
}

std::vector<Feasibility> CheckFeasibility(const GroupLayout& layout, std::size_t bundles) {
  std::vector<Feasibility> feasibilities(bundles);
  std::vector<BundleHealth> health(bundles);
  for (const GroupLayout::Entry& entry : layout.entries) {
    if (entry.plan->extent != BundlePlan::Extent::kDomain) continue;
    feasibilities[entry.bundle].plans.push_back(entry.plan);
    BundleHealth& sum = health[entry.bundle];
    ++(entry.plan->problem.ok() ? sum.counting : sum.missing);
    sum.problems.Add(entry.plan->problem);
    if (entry.plan->user_only) sum.flaws.Add(layout.user_only_reason);
  }
  for (std::size_t i = 0; i < health.size(); ++i) {
    feasibilities[i].status = health[i].Status();
    feasibilities[i].message = std::string(health[i].Causes().gravest().message());
  }
  return feasibilities;
}

}  // namespace exporter
