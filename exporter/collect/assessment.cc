#include "exporter/collect/assessment.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "exporter/collect/fitting.h"
#include "exporter/collect/outcome.h"
#include "pmu/text.h"

namespace exporter {
namespace {

absl::Status CheckCapacity(Plan plan, const pmu::Core& core, const pmu::Catalog& catalog) {
  const pmu::CpuModel* model = catalog.ModelOf(core.id);
  if (model == nullptr) return absl::OkStatus();
  std::erase_if(plan.counters,
                [&](const PlannedCounter& c) { return plan.Definition(c).optional; });
  const std::size_t needed = GeneralCountersNeeded(GroupEvents(std::array<const Plan*, 1>{&plan}),
                                                   *catalog.VendorOf(core.id));
  const std::size_t there = model->counters.at(core.name.core_type);
  if (needed <= there) return absl::OkStatus();
  return pmu::Problem(
      pmu::BundleStatus::kDoesNotFit,
      absl::StrCat("it needs ", needed, " general counters, and ", core.Describe(), " has ", there,
                   ". Split the bundle, or mark some counters optional"));
}

Layout ImagineLayout(const TargetConfig& target, const pmu::Machine& machine) {
  Layout layout{.scope = target.scope, .lanes = LanesFor(machine, target.scope)};
  for (std::size_t bundle = 0; bundle < target.bundles.size(); ++bundle) {
    const auto plans = MakePlans(target.bundles[bundle], layout.lanes,
                                 {.machine = machine, .scope = target.scope});
    for (std::size_t lane = 0; lane < plans.size(); ++lane) {
      if (plans[lane] == nullptr) continue;
      plans[lane]->problem.Update(
          CheckCapacity(*plans[lane], machine.cores[layout.lanes[lane].kind], *machine.catalog));
      layout.entries.push_back({plans[lane], bundle, lane});
    }
  }
  return layout;
}

}  // namespace

std::size_t GeneralCountersNeeded(std::span<const pmu::Event> events, const pmu::Vendor& vendor) {
  std::vector<std::vector<std::string>> free = vendor.fixed_counters;
  return std::count_if(events.begin(), events.end(), [&](const pmu::Event& event) {
    if (event.kind != pmu::Source::Kind::kCore || event.needs_slots) return false;
    const std::string code =
        event.IsGeneric() ? event.name : absl::StrCat("0x", absl::Hex(event.code[0]));
    return std::erase_if(free, [&](const auto& takes) { return pmu::Contains(takes, code); }) == 0;
  });
}

std::vector<Assessment> Assess(const TargetConfig& target, const Host& host, Trials& trials) {
  return Assess(host.machine->is_imagined ? ImagineLayout(target, *host.machine)
                                          : MakeLayout(target, {}, host, trials),
                target.bundles.size());
}

Assessment AssessAlone(const std::shared_ptr<const Bundle>& bundle, const Host& host,
                       Trials& trials) {
  TargetConfig target{.cpus = {.all = true}, .globs = {"all"}, .bundles = {bundle}};
  if (!CheckScope(*bundle, Scope::kCpu).ok()) target.scope = bundle->scopes[0];
  Assessment assessment = Assess(target, host, trials)[0];
  if (!bundle->scopes.empty() || pmu::Counts(assessment.status)) return assessment;
  // A bundle that names no scopes may be one for uncore units.
  target.scope = Scope::kUncore;
  Assessment on_units = Assess(target, host, trials)[0];
  return pmu::Counts(on_units.status) ? on_units : assessment;
}

std::vector<Assessment> Assess(const Layout& layout, std::size_t bundles) {
  std::vector<Assessment> assessments(bundles);
  std::vector<Outcome> outcomes(bundles);
  for (const Layout::Entry& entry : layout.entries) {
    if (entry.plan->extent != Plan::Extent::kLane) continue;
    assessments[entry.bundle].plans.push_back(entry.plan);
    const bool counts = entry.plan->problem.ok();
    outcomes[entry.bundle].Add(
        {counts ? 1U : 0U, counts ? 0U : 1U, entry.plan->problem, entry.plan->user_only});
  }
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    assessments[i].status = outcomes[i].Status();
    assessments[i].message = assessments[i].status == pmu::BundleStatus::kUserOnly
                                 ? layout.user_only_reason
                                 : std::string(outcomes[i].problem.message());
  }
  return assessments;
}

}  // namespace exporter
