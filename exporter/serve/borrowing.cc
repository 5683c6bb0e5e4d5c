#include "exporter/serve/borrowing.h"

#include "exporter/serve/status_json.h"
#include "exporter/verdict/drill_down.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

// Those that give `compare` the cost of a unit of work. None of them takes a counter of the PMU
// that the target does not hold already.
std::vector<std::string> BundlesOfCost(const TargetConfig& target) {
  std::vector<std::string> names;
  if (target.packets.IsDataplane()) names.emplace_back("worker-load");
  if (target.packets.kind != PacketConfig::Kind::kNone && !target.kind->has_calls)
    names.emplace_back("packet-cost");
  for (const auto& bundle : target.bundles) {
    if (bundle->name == "inst-and-clock" || bundle->name == "cpu-time")
      names.push_back(bundle->name);
  }
  return names;
}

absl::StatusOr<Loans::ByTarget> ChooseForRecording(const BundleLibrary& library,
                                                   const std::vector<TargetConfig>& targets,
                                                   const std::vector<std::string>& names) {
  Loans::ByTarget chosen;
  for (const std::string& name : names) {
    PMU_ASSIGN_OR_RETURN(const auto bundle, library.Find(name));
    const auto suits = [&](const TargetConfig& one) {
      return Suits(bundle->scopes, one.kind->scope);
    };
    if (std::ranges::none_of(targets, suits)) return CheckScope(*bundle, targets[0].kind->scope);
    for (const TargetConfig& target : targets) {
      if (suits(target)) chosen[target.name].push_back(bundle);
    }
  }
  for (const TargetConfig& target : targets) {
    if (names.empty()) chosen[target.name] = target.bundles;
    for (const std::string& name : BundlesOfCost(target)) {
      PMU_ASSIGN_OR_RETURN(const auto bundle, library.Find(name));
      if (Suits(bundle->scopes, target.kind->scope)) chosen[target.name].push_back(bundle);
    }
  }
  return chosen;
}

}  // namespace

absl::StatusOr<std::string> AnswerExplain(Collector& collector, Loans::Borrower borrower,
                                          const std::string& target) {
  PMU_ASSIGN_OR_RETURN(const std::vector<TargetConfig> named, collector.TargetsNamed(target));
  if (named.size() != 1) return pmu::Invalid("name one target");
  const auto make_drill = [&] {
    return DrillDown(collector.config()->library, *collector.Describe().host, named[0]);
  };
  if (!collector.HasLoan(borrower)) {
    const BundleList first = make_drill().first();
    if (first.empty()) {
      return pmu::Invalid(
          "the target ", pmu::Quoted(target),
          " runs no code; name one with CPUs, threads, processes, cgroups or regions");
    }
    PMU_RETURN_IF_ERROR(collector.Lend(borrower, {{named[0].name, first}}).status());
  }
  PMU_ASSIGN_OR_RETURN(const Snapshot snapshot, collector.ReadLoan(borrower, /*restarts=*/false));
  const std::vector<Finding> findings = FindingsOf(snapshot.targets[0]);
  PMU_ASSIGN_OR_RETURN(const bool goes_deeper,
                       collector.Lend(borrower, {{named[0].name, make_drill().Below(findings)}}));
  return ExplanationJson(snapshot.targets[0], findings, goes_deeper);
}

absl::StatusOr<std::string> AnswerSlice(Collector& collector, Loans::Borrower borrower,
                                        const std::vector<std::string>& bundles,
                                        const std::string& target) {
  if (!collector.HasLoan(borrower)) {
    PMU_ASSIGN_OR_RETURN(const std::vector<TargetConfig> targets, collector.TargetsNamed(target));
    PMU_ASSIGN_OR_RETURN(const Loans::ByTarget chosen,
                         ChooseForRecording(collector.config()->library, targets, bundles));
    PMU_RETURN_IF_ERROR(collector.Lend(borrower, chosen).status());
  }
  PMU_ASSIGN_OR_RETURN(const Snapshot snapshot, collector.ReadLoan(borrower, /*restarts=*/true));
  return StatusJson(snapshot);
}

}  // namespace exporter
