#include "exporter/cli/check.h"

#include <iostream>
#include <set>

#include "exporter/cli/setting.h"
#include "exporter/collect/assessment.h"
#include "pmu/text.h"

namespace exporter {
namespace {

using pmu::BundleStatus;

// Privilege is not the CPU's doing, and `check` is often run without it.
bool IsFault(const Assessment& assessment, bool strict) {
  if (assessment.status == BundleStatus::kUnknownEvent) return true;
  return strict && pmu::Contains(std::initializer_list<BundleStatus>{BundleStatus::kWrongCpu,
                                                                     BundleStatus::kNoPmu,
                                                                     BundleStatus::kDoesNotFit},
                                 assessment.status);
}

void Print(const std::string& target, const Bundle& bundle, Assessment assessment, bool is_fault) {
  if (is_fault) assessment.message.clear();  // It goes to standard error, for editors to jump to.
  std::cout << pmu::Printable(bundle.name) << " on " << pmu::Printable(target) << ": "
            << pmu::StatusName(assessment.status) << (assessment.message.empty() ? "" : ": ")
            << pmu::Printable(assessment.message) << "\n";
  std::set<std::string> seen;
  for (const auto& plan : assessment.plans) {
    for (const std::string& note : plan->notes) {
      if (plan->problem.ok() && seen.insert(note).second)
        std::cout << "  " << pmu::Printable(note) << "\n";
    }
  }
}

}  // namespace

int RunCheck(const Options& options) {
  const absl::StatusOr<Setting> setting = LoadSetting(options);
  if (!setting.ok()) return Fail(setting.status());
  for (const std::string& warning : setting->config.warnings) std::cerr << warning << "\n";
  Trials trials(pmu::RealKernel());
  std::set<std::string> faults;
  for (const TargetConfig& target : setting->config.targets) {
    const std::vector<Assessment> assessments = Assess(target, setting->host, trials);
    for (std::size_t i = 0; i < assessments.size(); ++i) {
      const bool is_fault = IsFault(assessments[i], options.strict);
      Print(target.name, *target.bundles[i], assessments[i], is_fault);
      if (is_fault) faults.insert(assessments[i].message);
    }
  }
  std::cout.flush();
  for (const std::string& fault : faults) std::cerr << pmu::Printable(fault) << "\n";
  if (faults.empty()) std::cout << "The configuration is valid.\n";
  return faults.empty() ? 0 : 1;
}

}  // namespace exporter
