#include "exporter/plan/uncore_plans.h"

#include <cmath>

#include "exporter/plan/host.h"

namespace exporter {
namespace {

bool IsAmongUnits(const pmu::Source& source, const std::string& units) {
  return source.kind == pmu::Source::Kind::kUncore &&
         (source.name == units || source.Family() == units);
}

// NaN unless all sockets have equally many.
double UnitsInEachSocket(const Host& host, const std::string& units) {
  if (units.empty()) return 1;
  if (host.machine->is_from_catalog) return NAN;
  std::map<int, double> by_socket;
  for (const pmu::Site& site : SitesOfUnits(host, units))
    ++by_socket[host.topology.cpus.at(site.cpu).socket];
  std::set<double> numbers;
  for (const auto& [socket, number] : by_socket) numbers.insert(number);
  return numbers.size() == 1 ? *numbers.begin() : NAN;
}

void SumOverSockets(BundlePlan& plan, const Host& host) {
  const pmu::Machine& machine = *host.machine;
  const Variant* variant = plan.bundle->VariantFor(machine.cores[0].name);
  std::set<std::string> inputs;
  for (const PlannedMetric& planned : plan.metrics)
    AddInputs(planned.metric->formula, plan.terms, inputs);
  for (PlannedCounter& counter : plan.counters) {
    const Counter& definition = plan.Definition(counter);
    if (counter.event.NeedsPmuCounter()) {
      const std::string& written = definition.EventIn(variant)->spec.source;
      const bool names_one_unit = !written.empty() && counter.event.source.ends_with(written);
      counter.summed_over = names_one_unit
                                ? counter.event.source
                                : std::string(machine.FindSource(counter.event.source)->Family());
    }
    const std::string name = UnitsInputOf(definition.name);
    if (!inputs.contains(name)) continue;
    plan.host_values[name] = UnitsInEachSocket(host, counter.summed_over);
    if (std::isnan(plan.host_values[name]) && !machine.is_from_catalog) {
      plan.notes.push_back(
          {name,
           {Cause::kUnknownInput, "the metrics that use ", name,
            " are left out: the sockets differ in their number of ", counter.summed_over}});
    }
  }
}

// Tells the author of a formula why no unit computes it.
void NoteMixedFormulas(const BundlePlan& general, std::span<std::shared_ptr<BundlePlan>> plans) {
  std::set<const Metric*> computed;
  for (const auto& plan : plans) {
    if (plan == nullptr) continue;
    for (const PlannedMetric& planned : plan->metrics) computed.insert(planned.metric);
  }
  for (const PlannedMetric& planned : general.metrics) {
    for (const auto& plan : plans) {
      if (plan == nullptr || computed.contains(planned.metric)) continue;
      const std::string name = FullName(*planned.metric);
      plan->notes.push_back(
          {name,
           {Cause::kWrongScope, name + " is left out: it mixes counters of several units; add sum: "
                                       "socket to the bundle"}});
    }
  }
}

}  // namespace

std::vector<std::shared_ptr<BundlePlan>> MakeUncorePlans(
    const std::shared_ptr<const Bundle>& bundle, std::span<const PmuDomain> domains,
    const PlanRequest& request) {
  const pmu::Machine& machine = *request.host.machine;
  std::vector<std::shared_ptr<BundlePlan>> plans(domains.size());
  const auto general = std::make_shared<BundlePlan>(MakePlan(bundle, domains[0], request));
  if (!general->problem.ok()) {
    plans[0] = general;
    return plans;
  }
  if (bundle->sums_sockets) {
    SumOverSockets(*general, request.host);
    plans[kDomainOfSockets] = general;
    return plans;
  }
  std::set<absl::string_view> families;
  for (const PlannedCounter& counter : general->counters) {
    if (counter.event.NeedsPmuCounter())
      families.insert(machine.FindSource(counter.event.source)->Family());
  }
  for (std::size_t i = 0; i < domains.size(); ++i) {
    const pmu::Source* unit = domains[i].is_summed ? nullptr : machine.FindSource(domains[i].unit);
    if (unit == nullptr || !families.contains(unit->Family())) continue;
    BundlePlan plan = MakePlan(bundle, domains[i], request);
    if (plan.NeedsPmuCounters()) plans[i] = std::make_shared<BundlePlan>(std::move(plan));
  }
  NoteMixedFormulas(*general, plans);
  return plans;
}

std::vector<pmu::Site> SitesOfUnits(const Host& host, const std::string& units) {
  std::vector<pmu::Site> sites;
  for (const pmu::Source& source : host.machine->sources) {
    if (!IsAmongUnits(source, units)) continue;
    for (const int cpu : pmu::ReadSourceCpus(host.roots(), source)) {
      if (host.topology.online.contains(cpu)) sites.push_back({.cpu = cpu, .unit = source.type});
    }
  }
  return sites;
}

Reason CheckAllAreSelected(const TargetConfig& target, const Host& host, const std::string& units) {
  for (const pmu::Source& source : host.machine->sources) {
    if (!IsAmongUnits(source, units) || SelectsUnit(target, source)) continue;
    return {Cause::kNothingSelected,
            "the bundle sums over each socket's ",
            units,
            ", and the target does not select ",
            source.name,
            ". Put the bundle on a target with uncore: all"};
  }
  return {};
}

Reason ExcludedUnitProblem(const Host& host, const std::string& units, int cpu) {
  return {Cause::kCpuExcluded,
          "the kernel counts ",
          units,
          " of socket ",
          host.topology.cpus.at(cpu).socket,
          " on CPU ",
          cpu,
          ", which is in exclude_cpus. Remove that CPU from exclude_cpus, "
          "or exclude all of the socket's CPUs to skip the socket"};
}

}  // namespace exporter
