#include "exporter/plan/bundle_plan.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "exporter/plan/uncore_plans.h"
#include "pmu/base/text.h"
#include "pmu/events/resolver.h"

namespace exporter {
namespace {

using pmu::BundleStatus;
using pmu::Modes;
using pmu::ModeSupport;

const ReportedEvents& ReporterOf(const pmu::Event& event) {
  return *std::ranges::find(AllReportedEvents(), event.source, &ReportedEvents::source);
}

// Gives each reported counter its clock, and each counter its bounds.
void AssignClocksAndBounds(BundlePlan& plan) {
  plan.reporters.clear();
  plan.bounds.clear();
  for (std::size_t i = 0; i < plan.counters.size(); ++i) {
    PlannedCounter& counter = plan.counters[i];
    for (const ReportedEvents& reporter : AllReportedEvents()) {
      for (const Bound& bound : reporter.bounds) {
        if (bound.event == counter.event.name) plan.bounds.emplace_back(i, &bound);
      }
    }
    if (!counter.event.IsReported()) continue;
    const ReportedEvents* reporter = &ReporterOf(counter.event);
    counter.reported = &reporter->events[counter.event.code[0]];
    if (reporter->are_by_instance) continue;
    if (!pmu::Contains(plan.reporters, reporter)) plan.reporters.push_back(reporter);
    counter.clock = plan.ClockOf(reporter->source);
  }
}

class Planner {
 public:
  Planner(const std::shared_ptr<const Bundle>& bundle, const PmuDomain& domain,
          const PlanRequest& request)
      : request_(request),
        kind_(*request.target.kind),
        core_(request.host.machine->cores[domain.core_kind]),
        unit_(request.host.machine->FindSource(domain.unit)),
        plan_{.bundle = bundle, .core_type = domain.core_type, .modes = bundle->modes} {}

  BundlePlan Make() {
    const Bundle& bundle = *plan_.bundle;
    variant_ = bundle.VariantFor(core_.name);
    plan_.host_values = HostValues(*request_.host.machine, core_, request_.host.topology);
    plan_.host_values["target.is_cpus"] = kind_.scope == Scope::kCpu ? 1 : 0;
    plan_.terms = variant_ != nullptr ? variant_->terms : bundle.terms;
    if (!bundle.condition.HoldsFor(core_.name)) {
      const char* smt = core_.name.has_smt ? " with SMT on" : " with SMT off";
      plan_.problem = Reason(Cause::kCpuModel, "the bundle needs ", bundle.condition.Describe(),
                             ", and this is ", core_.Describe(), bundle.condition.smt ? smt : "",
                             "; leave the bundle out on this CPU");
      return std::move(plan_);
    }
    for (std::size_t i = 0; i < bundle.counters.size(); ++i) AddCounter(i);
    if (plan_.counters.empty()) plan_.problem.KeepGravest(first_left_out_);
    if (plan_.counters.empty() && plan_.problem.ok()) {
      plan_.problem = Reason(Cause::kNoCounter, "none of the bundle's counters is for the scope ",
                             ScopeName(kind_.scope), "; put the bundle on another kind of target");
    }
    if (kind_.CountsOnUnits() && plan_.problem.ok() && !plan_.NeedsPmuCounters()) {
      plan_.problem = first_left_out_;
      plan_.problem.Update(
          Reason(Cause::kNoCounter,
                 "the bundle has no event of an uncore unit; put it on another kind of target"));
    }
    if (plan_.user_only && plan_.modes == Modes::kBoth) plan_.modes = Modes::kUser;
    plan_.ChooseMetrics();
    for (const Category& category : bundle.categories) AddCategory(category);
    return std::move(plan_);
  }

 private:
  void AddCategory(const Category& category) {
    const std::optional<double> of_vendor = category.vendor_threshold.For(core_.name);
    const std::optional<double> threshold =
        of_vendor ? of_vendor : category.threshold.For(core_.name);
    if (!threshold || !category.condition.HoldsFor(core_.name)) return;
    const std::string author =
        plan_.bundle->is_builtin ? "pmu_exporter" : BundleNameOf(plan_.bundle->path);
    plan_.categories.push_back({&category, *threshold, of_vendor ? core_.name.vendor : author,
                                category.sample.For(core_.name).value_or("")});
  }

  void AddCounter(std::size_t index) {
    const Counter& counter = plan_.bundle->counters[index];
    if (!Suits(counter.scopes, kind_.scope)) return;
    const std::optional<WrittenEvent>& written = counter.EventIn(variant_);
    if (!written && variant_ != nullptr) return;  // The variant leaves this counter out.
    if (!written) return Refuse(counter, NoEventHere(counter));
    absl::StatusOr<pmu::Event> event =
        pmu::Resolver(*request_.host.machine, core_, unit_).Resolve(written->spec);
    if (!event.ok()) return Refuse(counter, WithPosition(*written, Reason::Of(event.status())));
    if (unit_ != nullptr && event->kind == pmu::Source::Kind::kUncore &&
        event->source != unit_->name)
      return;
    if (const Reason status = ApplyModes(*event); !status.ok())
      return LeaveOut(counter, WithPosition(*written, status));
    if (const Reason status = CheckSource(*event); !status.ok()) {
      Refuse(counter, WithPosition(*written, status));
      if (counter.optional) return;
    }
    if (request_.host.excludes_guests && event->kind == pmu::Source::Kind::kCore &&
        event->side == pmu::Side::kBoth)
      event->side = pmu::Side::kHost;
    plan_.counters.push_back(
        {index, *event, written->scale.value_or(counter.scale) * event->scale});
  }

  // Adds the event's position in its file to a problem that editing the file would mend.
  static Reason WithPosition(const WrittenEvent& written, const Reason& problem) {
    if (problem.status() != BundleStatus::kUnknownEvent) return problem;
    return {problem.cause(), written.position, ": ", problem.message()};
  }

  Reason NoEventHere(const Counter& counter) const {
    std::vector<std::string> elsewhere;
    for (const Variant& variant : plan_.bundle->variants) {
      const std::vector<std::string>& cpus = variant.condition.cpus;
      // Where this CPU is named, another part of the condition has failed.
      if (cpus.empty() || core_.name.IsAmong(cpus)) {
        elsewhere.push_back(variant.condition.Describe());
      } else {
        elsewhere.insert(elsewhere.end(), cpus.begin(), cpus.end());
      }
    }
    elsewhere = request_.host.machine->catalog->Summarize(elsewhere);
    return {Cause::kCpuModel,
            counter.name,
            " has no event on ",
            core_.Describe(),
            elsewhere.empty() ? "" : ". The bundle is for ",
            pmu::JoinWords(elsewhere),
            "; add a variant for this CPU, or leave the bundle out"};
  }

  // Sets the modes that the event counts in. Fails if its count would then always be zero.
  Reason ApplyModes(pmu::Event& event) {
    if (event.mode_support == ModeSupport::kRefuses) return {};
    if (event.modes == Modes::kBoth) event.modes = plan_.bundle->modes;
    const bool falls_back = request_.user_only && event.modes == Modes::kBoth;
    if (falls_back) event.modes = Modes::kUser;
    if (falls_back && event.mode_support != ModeSupport::kIgnores) plan_.user_only = true;
    if (event.modes != Modes::kUser || event.mode_support != ModeSupport::kKernelOnly) return {};
    const std::string fact = absl::StrCat(event.name, " happens only in the kernel");
    if (falls_back) return {Cause::kPrivilege, fact};
    return {Cause::kUnknownEvent, fact + "; count it in kernel mode too"};
  }

  Reason CheckSource(const pmu::Event& event) const {
    const std::string advice =
        event.IsReported() ? ReporterOf(event).WhyNotOn(request_.target, event.name) : "";
    if (!advice.empty()) {
      const bool has_source = ReporterOf(event).are_counted_on(request_.target);
      return {has_source ? Cause::kNoDataplaneCount : Cause::kWrongScope, event.name, " ", advice};
    }
    if (event.IsReported() && ReporterOf(event).events[event.code[0]].most_culprits > 0 &&
        AddsLabel(request_.target, kCulpritLabel)) {
      return {Cause::kWrongScope, event.name, " has the label ", kCulpritLabel,
              ", which the target has too; rename the target's label"};
    }
    if (!event.IsReported() && kind_.site == TargetKind::Site::kNone) {
      return {Cause::kWrongScope, "VPP does not count ", event.name,
              " for its nodes; use worker-load on this target, or load the probe's plugin "
              "into VPP and put this bundle on a target with regions"};
    }
    const bool is_uncore = kind_.CountsOnUnits();
    if (event.kind == pmu::Source::Kind::kCore && is_uncore) {
      return {Cause::kWrongScope, event.name,
              " counts for one logical CPU; put its bundle on a target with cpus: all"};
    }
    if (event.kind == pmu::Source::Kind::kCore && !core_.has_pmu) return pmu::NoPmuProblem();
    if (event.needs_slots && kind_.lead == TargetKind::Lead::kBpf) {
      return {Cause::kTopdownUnderBpf, "on this CPU, BPF would stop the PMU to read ", event.name,
              "; put its bundle on a target with threads or cgroups"};
    }
    if (request_.host.unreliable.contains(event.source))
      return request_.host.unreliable.at(event.source);
    if (event.kind != pmu::Source::Kind::kUncore || is_uncore) return {};
    return {Cause::kWrongScope, event.name,
            " counts for a whole core or package; put its bundle "
            "on a target with uncore: all"};
  }

  void Refuse(const Counter& counter, const Reason& reason) {
    if (counter.optional) return LeaveOut(counter, reason);
    plan_.problem.KeepGravest(reason);
    if (reason.status() == BundleStatus::kUnknownEvent)
      plan_.unknown_events.emplace_back(reason.message());
  }

  void LeaveOut(const Counter& counter, const Reason& reason) {
    plan_.LeaveOut(counter, reason);
    first_left_out_.KeepGravest(reason);
  }

  const PlanRequest& request_;
  const TargetKind& kind_;
  const pmu::Core& core_;
  const pmu::Source* unit_;
  const Variant* variant_ = nullptr;
  BundlePlan plan_;
  Reason first_left_out_;
};

// Whether the formula can have a value with these counters. A branch of an `if` need not have one.
bool IsComputable(const Formula& formula, const Terms& terms,
                  const std::map<std::string, Modes>& counted) {
  std::set<std::string> seen;
  for (std::vector<const Formula*> needed = {&formula}; !needed.empty();) {
    const Formula& next = *needed.back();
    needed.pop_back();
    for (const Formula::Name& name : next.names) {
      if (name.is_in_branch || counted.contains(name.text) || IsBuiltinInput(name.text)) continue;
      if (!terms.contains(name.text)) return false;
      if (seen.insert(name.text).second) needed.push_back(&terms.at(name.text));
    }
  }
  return true;
}

}  // namespace

std::vector<pmu::Event> EventsOf(const std::vector<PlannedCounter>& counters) {
  return pmu::Mapped(counters, &PlannedCounter::event);
}

void AddInputs(const Formula& formula, const Terms& terms, std::set<std::string>& inputs) {
  for (const Formula::Name& name : formula.names) {
    const auto term = terms.find(name.text);
    if (inputs.insert(name.text).second && term != terms.end())
      AddInputs(term->second, terms, inputs);
  }
}

std::vector<PmuDomain> PmuDomainsFor(const pmu::Machine& machine, const TargetKind& kind) {
  if (kind.site == TargetKind::Site::kNone) return {{}};
  if (kind.CountsOnUnits()) {
    std::vector<PmuDomain> domains = {{}, {.is_summed = true}};
    for (const pmu::Source& source : machine.sources) {
      if (source.kind == pmu::Source::Kind::kUncore) domains.push_back({.unit = source.name});
    }
    return domains;
  }
  const bool roams = machine.IsHybrid() && kind.FollowsThreads();
  std::vector<PmuDomain> domains;
  for (std::size_t core = 0; core < machine.cores.size(); ++core) {
    domains.push_back(
        {.core_kind = core,
         .core_type = machine.cores[core].core_type,
         .event_kinds = roams ? PmuDomain::EventKinds::kHardware : PmuDomain::EventKinds::kAll});
  }
  if (roams) domains.push_back({.event_kinds = PmuDomain::EventKinds::kSoftware});
  return domains;
}

std::size_t BundlePlan::ClockOf(const std::string& source) const {
  const auto reporter = std::ranges::find(reporters, source, &ReportedEvents::source);
  return reporter == reporters.end() ? 0 : 1 + (reporter - reporters.begin());
}

bool BundlePlan::NeedsPmuCounters() const {
  return std::ranges::any_of(
      counters, [](const PlannedCounter& counter) { return counter.event.NeedsPmuCounter(); });
}

std::optional<std::size_t> BundlePlan::MetricOf(const PlannedCategory& category) const {
  const auto found = std::ranges::find(metrics, &bundle->metrics[category.category->metric],
                                       &PlannedMetric::metric);
  if (found == metrics.end()) return std::nullopt;
  return found - metrics.begin();
}

void BundlePlan::LeaveOut(const Counter& counter, const Reason& reason) {
  notes.push_back(
      {counter.name, {reason.cause(), counter.name + " is left out: ", reason.message()}});
}

Reason BundlePlan::WhyLeftOut(const std::set<std::string>& subjects) const {
  for (const auto& [subject, reason] : notes) {
    if (subjects.contains(subject)) return reason;
  }
  return {};
}

Reason BundlePlan::WhyLeftOut(const Metric& metric) const {
  std::set<std::string> inputs = {FullName(metric)};
  AddInputs(metric.formula, terms, inputs);
  PMU_RETURN_IF_ERROR(WhyLeftOut(inputs));
  for (const PlannedCounter& counter : counters) inputs.erase(Definition(counter).name);
  for (const Counter& counter : bundle->counters) {
    if (!inputs.contains(counter.name)) continue;
    return {Cause::kNoCounter, "The bundle does not count ", counter.name,
            " on this CPU, or on this kind of target."};
  }
  return {Cause::kCpuModel, "The bundle has no formula for this CPU."};
}

std::vector<pmu::Event> BundlePlan::EventsOfPart(std::size_t part) const {
  return pmu::Mapped(parts[part],
                     [&](const PlannedCount& count) { return counters[count.counter].event; });
}

void BundlePlan::SetParts(const std::vector<std::set<std::size_t>>& sets) {
  parts.clear();
  slots = bundle->counters.size();
  std::set<std::size_t> seen;
  for (const std::set<std::size_t>& set : sets) {
    std::vector<PlannedCount> part;
    for (const std::size_t counter : set) {
      if (counters[counter].event.IsReported()) continue;
      part.push_back({counter, seen.insert(counter).second ? counters[counter].index : slots++});
    }
    if (!part.empty()) parts.push_back(std::move(part));
  }
}

void BundlePlan::ChooseMetrics() {
  std::set<std::size_t> all;
  for (std::size_t i = 0; i < counters.size(); ++i) all.insert(i);
  SetParts({all});
  AssignClocksAndBounds(*this);
  std::map<std::string, Modes> counted;
  for (const PlannedCounter& counter : counters)
    counted[Definition(counter).name] = counter.event.CountedModes();
  metrics.clear();
  for (const Metric& metric : bundle->metrics) {
    std::set<std::string> inputs;
    AddInputs(metric.formula, terms, inputs);
    std::set<Modes> seen;
    std::size_t clock = 0;
    for (const PlannedCounter& counter : counters) {
      if (!inputs.contains(Definition(counter).name)) continue;
      seen.insert(counter.event.CountedModes());
      if (clock == 0) clock = counter.clock;
    }
    if (clock == 0) clock = FirstClock();
    const bool uses_source = clock > 0 || inputs.contains("packets") || inputs.contains("calls");
    if (!IsComputable(metric.formula, terms, counted) ||
        (extent != Extent::kDomain && !uses_source))
      continue;
    metrics.push_back({.metric = &metric,
                       .modes = seen.size() == 1 ? *seen.begin() : modes,
                       .uses_packets = inputs.contains("packets"),
                       .clock = clock});
  }
}

BundlePlan MakePlan(const std::shared_ptr<const Bundle>& bundle, const PmuDomain& domain,
                    const PlanRequest& request) {
  return Planner(bundle, domain, request).Make();
}

std::vector<std::shared_ptr<BundlePlan>> MakePlans(const std::shared_ptr<const Bundle>& bundle,
                                                   std::span<const PmuDomain> domains,
                                                   const PlanRequest& request) {
  if (request.target.kind->CountsOnUnits()) return MakeUncorePlans(bundle, domains, request);
  std::vector<std::shared_ptr<BundlePlan>> plans;
  bool needs_hardware = false;
  for (const PmuDomain& domain : domains) {
    plans.push_back(std::make_shared<BundlePlan>(Planner(bundle, domain, request).Make()));
    needs_hardware |= plans.back()->NeedsPmuCounters() ||
                      plans.back()->problem.status() == BundleStatus::kWrongCpu;
  }
  const PmuDomain::EventKinds unused =
      needs_hardware ? PmuDomain::EventKinds::kSoftware : PmuDomain::EventKinds::kHardware;
  for (std::size_t i = 0; i < domains.size(); ++i) {
    if (domains[i].event_kinds == unused) plans[i] = nullptr;
  }
  // What is reported of a cgroup or process covers every kind of core.
  const auto is_only_reported = [](const auto& plan) {
    return plan != nullptr && plan->parts.empty() && plan->UsesOwnClock();
  };
  if (!request.target.kind->is_hardware && std::ranges::all_of(plans, is_only_reported)) {
    plans[0]->core_type.clear();
    std::fill(plans.begin() + 1, plans.end(), nullptr);
  }
  return plans;
}

BundlePlan SumOfPlans(std::span<const BundlePlan* const> plans, BundlePlan::Extent extent) {
  BundlePlan sum = *plans[0];
  sum.extent = extent;
  sum.core_type.clear();
  sum.notes.clear();
  for (const BundlePlan* plan : plans) {
    std::erase_if(sum.counters, [&](const PlannedCounter& ours) {
      return std::ranges::none_of(plan->counters, [&](const auto& theirs) {
        return theirs.index == ours.index && theirs.scale == ours.scale;
      });
    });
    std::erase_if(sum.terms, [&](const auto& ours) {
      const auto theirs = plan->terms.find(ours.first);
      return theirs == plan->terms.end() || theirs->second.text != ours.second.text;
    });
  }
  sum.ChooseMetrics();
  return sum;
}

}  // namespace exporter
