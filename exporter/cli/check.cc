#include <iostream>
#include <set>

#include "absl/strings/str_cat.h"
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
  const auto lacks_count = [](const auto& plan) {
    return plan->problem.cause() == Cause::kNoDataplaneCount;
  };
  if (strict && std::ranges::any_of(feasibility.plans, lacks_count)) return true;
  return strict && pmu::Contains(std::initializer_list<BundleStatus>{BundleStatus::kWrongCpu,
                                                                     BundleStatus::kNoPmu,
                                                                     BundleStatus::kDoesNotFit},
                                 feasibility.status);
}

// A fault's message goes to standard error, so its line has only the status.
std::string StatusLines(const std::string& target, const Bundle& bundle, Feasibility feasibility,
                        bool is_fault) {
  if (is_fault) feasibility.message.clear();
  std::string lines =
      absl::StrCat(pmu::Printable(bundle.name), " on ", pmu::Printable(target), ": ",
                   pmu::StatusName(feasibility.status), feasibility.message.empty() ? "" : ": ",
                   pmu::Printable(feasibility.message), "\n");
  std::set<std::string> seen;
  for (const auto& plan : feasibility.plans) {
    for (const auto& [subject, reason] : plan->notes) {
      const std::string note(reason.message());
      if (plan->problem.ok() && seen.insert(note).second)
        absl::StrAppend(&lines, "  ", pmu::Printable(note), "\n");
    }
  }
  return lines;
}

// Prints the lines of the bundles that have a fault, and returns those of the others.
std::string CheckEvents(const CommandContext& context, bool strict,
                        std::vector<std::string>& faults) {
  GroupTester tester(pmu::RealKernel());
  std::string sound_bundles;
  for (const TargetConfig& target : context.config.targets) {
    const std::vector<Feasibility> feasibilities = CheckFeasibility(target, context.host, tester);
    for (std::size_t i = 0; i < feasibilities.size(); ++i) {
      const bool is_fault = IsFault(feasibilities[i], strict);
      const std::string lines =
          StatusLines(target.name, *target.bundles[i], feasibilities[i], is_fault);
      if (!is_fault) {
        sound_bundles += lines;
        continue;
      }
      std::cout << lines;
      std::vector<std::string> messages = {feasibilities[i].message};
      for (const auto& plan : feasibilities[i].plans)
        messages.insert(messages.end(), plan->unknown_events.begin(), plan->unknown_events.end());
      for (const std::string& message : messages) {
        if (!pmu::Contains(faults, message)) faults.push_back(message);
      }
    }
  }
  return sound_bundles;
}

// Prints the faults. The bundles without one are left to the caller, as they would bury the faults.
int CheckFiles(const Options& options, std::string& sound_bundles) {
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
  if (context.ok() && !has_stopped) sound_bundles = CheckEvents(*context, options.strict, faults);
  std::cout.flush();
  for (const std::string& fault : faults) std::cerr << pmu::Printable(fault) << "\n";
  if (has_stopped) std::cerr << "Stopped at the limit on reported errors. There may be more.\n";
  if (!context.ok()) return Fail(context.status());
  return faults.empty() ? 0 : 1;
}

int RunCheck(const Options& options) {
  const Options effective = WithInstalledConfig(options);
  std::string sound_bundles;
  int status = CheckFiles(effective, sound_bundles);
  if (const auto web = WebSettingsWatch::Load(options.web_config_file); !web.ok())
    status = Fail(web.status());
  if (status == 0) std::cout << sound_bundles;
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
