#include <iostream>
#include <set>

#include "exporter/cli/command_context.h"
#include "exporter/cli/commands.h"
#include "exporter/plan/feasibility.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

using pmu::BundleStatus;

// A lack of privilege is no fault, because `check` is often run without it.
bool IsFault(const Feasibility& feasibility, bool strict) {
  if (feasibility.status == BundleStatus::kUnknownEvent) return true;
  return strict && pmu::Contains(std::initializer_list<BundleStatus>{BundleStatus::kWrongCpu,
                                                                     BundleStatus::kNoPmu,
                                                                     BundleStatus::kDoesNotFit},
                                 feasibility.status);
}

void Print(const std::string& target, const Bundle& bundle, Feasibility feasibility,
           bool is_fault) {
  if (is_fault) feasibility.message.clear();  // A fault is printed to standard error instead.
  std::cout << pmu::Printable(bundle.name) << " on " << pmu::Printable(target) << ": "
            << pmu::StatusName(feasibility.status) << (feasibility.message.empty() ? "" : ": ")
            << pmu::Printable(feasibility.message) << "\n";
  std::set<std::string> seen;
  for (const auto& plan : feasibility.plans) {
    for (const std::string& note : plan->notes) {
      if (plan->problem.ok() && seen.insert(note).second)
        std::cout << "  " << pmu::Printable(note) << "\n";
    }
  }
}

}  // namespace

int RunCheck(const Options& options) {
  const absl::StatusOr<CommandContext> context = LoadCommandContext(options);
  if (!context.ok()) return Fail(context.status());
  for (const std::string& warning : context->config.warnings) std::cerr << warning << "\n";
  GroupTester tester(pmu::RealKernel());
  std::set<std::string> faults;
  for (const TargetConfig& target : context->config.targets) {
    const std::vector<Feasibility> feasibilities = CheckFeasibility(target, context->host, tester);
    for (std::size_t i = 0; i < feasibilities.size(); ++i) {
      const bool is_fault = IsFault(feasibilities[i], options.strict);
      Print(target.name, *target.bundles[i], feasibilities[i], is_fault);
      if (is_fault) faults.insert(feasibilities[i].message);
    }
  }
  std::cout.flush();
  for (const std::string& fault : faults) std::cerr << pmu::Printable(fault) << "\n";
  if (faults.empty()) std::cout << "The configuration is valid.\n";
  return faults.empty() ? 0 : 1;
}

}  // namespace exporter
