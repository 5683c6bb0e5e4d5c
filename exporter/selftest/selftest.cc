#include "exporter/selftest/selftest.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "exporter/base/reasons.h"
#include "exporter/plan/uncore_plans.h"
#include "exporter/selftest/measurement.h"

namespace exporter {
namespace {

// What the checks of all bundles share on one kind of core.
struct SelftestRun {
  const Host& host;
  std::size_t core_kind;
  pmu::Kernel& kernel;
  pmu::Workbench& workbench;
  pmu::Nanos deadline;
};

// One bundle's checks, on the thread that runs the workloads.
class BundleChecker {
 public:
  BundleChecker(std::shared_ptr<const Bundle> bundle, const SelftestRun& run)
      : bundle_(std::move(bundle)), run_(run) {}

  void AddResults(std::vector<CheckResult>& results) {
    const bool suits_threads = CheckScope(*bundle_, Scope::kThread).ok();
    Plan(suits_threads ? Scope::kThread : bundle_->scopes[0]);
    // A bundle that names no scopes may be one for uncore units.
    if (bundle_->scopes.empty() && problem_.status() == pmu::BundleStatus::kUnknownEvent)
      Plan(Scope::kUncore);
    if (!is_for_this_core_) return;
    const std::size_t before = results.size();
    if (std::optional<CheckResult> failure = PmuFailure()) results.push_back(*std::move(failure));
    std::set<std::string> done;
    for (const Check& check : bundle_->checks) {
      if (groups_.empty() || !check.condition.HoldsFor(core().name) ||
          !done.insert(check.name).second)
        continue;
      if (std::optional<CheckResult> result = Run(check)) results.push_back(*std::move(result));
    }
    if (results.size() > before) return;
    results.push_back(
        {.bundle = bundle_->name, .core_type = core_type_, .note = WhyNothingWasChecked()});
  }

 private:
  std::string WhyNothingWasChecked() const {
    if (!groups_.empty()) return "the bundle has no checks for this CPU";
    if (problem_.ok()) return "selftest checks only perf events, and the bundle has none";
    return absl::StrCat(pmu::StatusName(problem_.status()), ": ", problem_.message());
  }

  const pmu::Core& core() const { return run_.host.machine->cores[run_.core_kind]; }

  // A bundle's own checks may pass on the counters that work, while the daemon gives it others.
  std::optional<CheckResult> PmuFailure() const {
    const auto failure = run_.host.unreliable.find(core().source.name);
    const bool uses_core = std::ranges::any_of(plan_.counters, [](const PlannedCounter& one) {
      return one.event.kind == pmu::Source::Kind::kCore;
    });
    if (!uses_core || failure == run_.host.unreliable.end()) return std::nullopt;
    return CheckResult{.bundle = bundle_->name,
                       .check = "every counter counts",
                       .core_type = core_type_,
                       .workload = "few-multiplies",
                       .verdict = CheckVerdict::kWrong,
                       .note = std::string(failure->second.message())};
  }

  void Plan(Scope scope) {
    const TargetConfig target{.kind = UsualKindOf(scope),
                              .cpus = {.listed = run_.host.spare_cpus},
                              .globs = {"all"},
                              .bundles = {bundle_}};
    // Without spare CPUs the groups are tested on this thread, where they are to count, and so are
    // fitted to the counters that a running daemon leaves.
    Host host = run_.host;
    host.spare_cpus.clear();
    host.unreliable.clear();  // What such a PMU gives is just what a bug report needs.
    GroupTester tester(run_.kernel);
    layout_ = MakeLayout(target, {}, host, tester);
    for (const GroupLayout::Entry& entry : layout_.entries) {
      if (layout_.domains[entry.domain].core_kind != run_.core_kind ||
          entry.plan->extent != BundlePlan::Extent::kDomain)
        continue;
      is_for_this_core_ = true;
      core_type_ = entry.plan->core_type;
      problem_.KeepGravest(entry.plan->problem);
      if (entry.plan->problem.ok()) Merge(*entry.plan);
    }
    for (const GroupSpec& spec : layout_.groups) {
      const PmuDomain& domain = layout_.domains[spec.domain];
      if (domain.core_kind != run_.core_kind) continue;
      if (domain.unit.empty()) groups_.push_back({&spec, {.pid = 0}});
      for (const pmu::Site& site : SitesOfUnits(host, domain.unit)) {
        if (run_.host.spare_cpus.contains(site.cpu)) groups_.push_back({&spec, site});
      }
    }
    if (groups_.empty() && !layout_.groups.empty())
      problem_.Update(
          Reason(Cause::kNothingSelected,
                 "the bundle's uncore units count on CPUs that are isolated or excluded"));
  }

  // Each family of uncore units has a plan with its own counters.
  void Merge(const BundlePlan& other) {
    if (plan_.bundle == nullptr) plan_ = other;
    for (const PlannedCounter& counter : other.counters) {
      const auto is_same = [&](const PlannedCounter& own) { return own.index == counter.index; };
      if (std::ranges::none_of(plan_.counters, is_same)) plan_.counters.push_back(counter);
    }
  }

  // None if it is about counters that the bundle does not have on this CPU.
  std::optional<CheckResult> Run(const Check& check) {
    CheckResult result{bundle_->name, check.name, core_type_, check.workload};
    const CheckFormulas formulas(check, plan_);
    if (!formulas.AreComputable()) {
      result.note = WhyLeftOut(check);
      return result.note.empty() ? std::nullopt : std::optional(result);
    }
    // A disturbance can spoil a measurement, but hardly three.
    for (int tries = 0; tries < 3; ++tries) {
      if (const absl::Status status = MeasureAndJudge(check, formulas, result); !status.ok()) {
        return CheckResult{.bundle = bundle_->name,
                           .check = check.name,
                           .core_type = core_type_,
                           .workload = check.workload,
                           .note = std::string(status.message())};
      }
      if (result.verdict != CheckVerdict::kWrong && !result.HasMissedItsBounds()) break;
      measured_.clear();
    }
    return result;
  }

  absl::Status MeasureAndJudge(const Check& check, const CheckFormulas& formulas,
                               CheckResult& result) {
    PMU_ASSIGN_OR_RETURN(NamedValues inputs, Measured(check.workload));
    if (!check.control.empty()) {
      PMU_ASSIGN_OR_RETURN(const NamedValues of_control, Measured(check.control));
      inputs["control.value"] = formulas.Value(of_control);
    }
    formulas.Judge(inputs, result);
    return absl::OkStatus();
  }

  absl::StatusOr<NamedValues> Measured(const std::string& name) {
    if (const auto known = measured_.find(name); known != measured_.end()) return known->second;
    if (run_.kernel.Now() > run_.deadline)
      return absl::DeadlineExceededError(
          "time ran out before this check; run selftest with fewer bundles");
    const absl::StatusOr<pmu::Workload> workload = run_.workbench.Make(name, run_.host.spare_cpus);
    return measured_[name] = workload.ok()
                                 ? Measure(*workload, layout_, groups_, run_.host, run_.kernel)
                                 : workload.status();
  }

  std::string WhyLeftOut(const Check& check) const {
    std::set<std::string> inputs;
    AddInputs(check.value, plan_.terms, inputs);
    return std::string(plan_.WhyLeftOut(inputs).message());
  }

  const std::shared_ptr<const Bundle> bundle_;
  const SelftestRun& run_;
  GroupLayout layout_;
  std::vector<PlacedGroup> groups_;
  BundlePlan plan_;
  Reason problem_;
  // Software and uncore bundles are for the first kind of core alone.
  bool is_for_this_core_ = false;
  std::string core_type_;
  std::map<std::string, absl::StatusOr<NamedValues>> measured_;  // By workload.
};

}  // namespace

std::vector<CheckResult> RunChecks(std::span<const std::shared_ptr<const Bundle>> bundles,
                                   const Host& host, pmu::Kernel& kernel,
                                   pmu::Workbench& workbench) {
  const pmu::Nanos deadline = kernel.Now() + std::chrono::seconds(9);
  std::vector<CheckResult> results;
  for (const std::shared_ptr<const Bundle>& bundle : bundles) {
    for (std::size_t kind = 0; kind < host.machine->cores.size(); ++kind) {
      const SelftestRun run{host, kind, kernel, workbench, deadline};
      const std::optional<int> cpu = host.SpareCpu(kind);
      const absl::Status status =
          cpu ? workbench.RunOn(*cpu, [&] { BundleChecker(bundle, run).AddResults(results); })
              : pmu::Unavailable("every CPU that the check could run on is isolated or excluded");
      if (status.ok()) continue;
      results.push_back({.bundle = bundle->name,
                         .core_type = host.machine->cores[kind].core_type,
                         .note = std::string(status.message())});
    }
  }
  return results;
}

}  // namespace exporter
