#include <iostream>
#include <set>

#include "exporter/cli/command_context.h"
#include "exporter/cli/commands.h"
#include "exporter/http/web_settings.h"
#include "exporter/plan/feasibility.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

using pmu::BundleStatus;

// A lack of privilege is no fault, because `check` is often run without it.
bool IsFault(const Feasibility& feasibility, bool strict) {
  if (feasibility.status == BundleStatus::kUnknownEvent ||
      feasibility.status == BundleStatus::kFdLimit)
    return true;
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
    for (const auto& [subject, reason] : plan->notes) {
      const std::string note(reason.message());
      if (plan->problem.ok() && seen.insert(note).second)
        std::cout << "  " << pmu::Printable(note) << "\n";
    }
  }
}

void CheckEvents(const CommandContext& context, bool strict, std::vector<std::string>& faults) {
  GroupTester tester(pmu::RealKernel());
  for (const TargetConfig& target : context.config.targets) {
    const std::vector<Feasibility> feasibilities = CheckFeasibility(target, context.host, tester);
    for (std::size_t i = 0; i < feasibilities.size(); ++i) {
      const bool is_fault = IsFault(feasibilities[i], strict);
      Print(target.name, *target.bundles[i], feasibilities[i], is_fault);
      if (!is_fault) continue;
      std::vector<std::string> messages = {feasibilities[i].message};
      for (const auto& plan : feasibilities[i].plans)
        messages.insert(messages.end(), plan->unknown_events.begin(), plan->unknown_events.end());
      for (const std::string& message : messages) {
        if (!pmu::Contains(faults, message)) faults.push_back(message);
      }
    }
  }
}

int CheckFiles(const Options& options) {
  constexpr std::size_t kMostFaults = 50;
  absl::StatusOr<FaultyConfig> loaded = LoadConfigWithFaults(options.config_file, kMostFaults);
  if (!loaded.ok()) return Fail(loaded.status());
  std::vector<std::string> faults = std::move(loaded->faults);
  const bool has_stopped = faults.size() >= kMostFaults;
  for (const std::string& warning : loaded->config.warnings) std::cerr << warning << "\n";
  const std::vector<std::string>& dead = loaded->config.dead_selectors;
  faults.insert(faults.end(), dead.begin(), dead.end());
  const absl::StatusOr<CommandContext> context =
      MakeCommandContext(std::move(loaded->config), options);
  if (context.ok() && !has_stopped) CheckEvents(*context, options.strict, faults);
  std::cout.flush();
  for (const std::string& fault : faults) std::cerr << pmu::Printable(fault) << "\n";
  if (has_stopped) std::cerr << "Stopped at the limit on reported errors. There may be more.\n";
  if (!context.ok()) return Fail(context.status());
  return faults.empty() ? 0 : 1;
}

int RunCheck(const Options& options) {
  const Options effective = WithInstalledConfig(options);
  int status = CheckFiles(effective);
  if (const auto web = WebSettingsWatch::Load(options.web_config_file); !web.ok())
    status = Fail(web.status());
  PrintWhichConfig(effective);
  if (status == 0) std::cout << "The configuration is valid.\n";
  return status;
}

}  // namespace

void AddCheck(Parser& parser) {
  CLI::App& check =
      parser.AddCommand(parser.program, "check",
                        "Check a configuration and its bundles for errors, without starting the\n"
                        "daemon. Exits with 1 if there are any",
                        RunCheck);
  parser.AddConfigFile(check, kOrInstalled);
  parser.AddWebConfigFile(check);
  parser.AddCpu(check);
  check.footer("Example: pmu_exporter check --config.file exporter.yaml --cpu zen4 --strict");
  check.add_flag("--strict", parser.options.strict,
                 "Also fail if the CPU cannot count one of the configured bundles");
}

}  // namespace exporter
