#include "exporter/selftest/selftest.h"

#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "exporter/base/json.h"
#include "exporter/base/version.h"
#include "exporter/cli/checkups.h"
#include "exporter/cli/command_context.h"
#include "exporter/cli/commands.h"
#include "exporter/selftest/start_check.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

// Makes the daemon's check at start, and returns its finding for each kind of core.
std::vector<std::string> CheckPmus(Host& host) {
  std::vector<std::string> findings;
  for (std::size_t kind = 0; kind < host.machine->cores.size(); ++kind) {
    const pmu::Core& core = host.machine->cores[kind];
    if (!core.has_pmu) {
      findings.emplace_back("none");
      continue;
    }
    const PmuVerdict verdict = CheckPmu(host, kind, pmu::RealKernel(), pmu::RealWorkbench());
    findings.push_back(absl::StrCat(core.source.name, ": ", verdict.finding));
    ApplyVerdict(verdict, kind, host);
  }
  return findings;
}

// What a maintainer needs to know of the machine, and nothing that names it.
std::string DescribeMachine(const Host& host, const std::vector<std::string>& findings,
                            const Style& style) {
  const pmu::Core& first = host.machine->cores[0];
  const std::string microcode =
      pmu::ReadValue(host.roots().sys + "/devices/system/cpu/cpu0/microcode/version");
  const auto setting = [&](const char* name) {
    return pmu::ReadValue(absl::StrCat(host.roots().proc, "/sys/kernel/", name));
  };
  TextTable facts({{""}, {""}});
  facts.Add({"Version", absl::StrCat("pmu_exporter ", kVersion)});
  facts.Add(
      {"CPU", absl::StrCat(first.id.ToString(), " (",
                           first.name.model.empty() ? "a model that the exporter does not know"
                                                    : first.name.model,
                           "), SMT ", first.name.has_smt ? "on" : "off",
                           microcode.empty() ? "" : ", microcode ", microcode)});
  facts.Add({"Hypervisor", DescribeHypervisor(host)});
  facts.Add({"Kernel", absl::StrCat(setting("osrelease"), ", perf_event_paranoid ",
                                    setting("perf_event_paranoid"), ", NMI watchdog ",
                                    setting("nmi_watchdog") == "1" ? "on" : "off")});
  for (const std::string& finding : findings) facts.Add({"PMU", finding});
  return facts.Render(style);
}

// A bundle is right only if all that was checked is.
CheckVerdict VerdictOfBundle(const std::vector<CheckResult>& results, const std::string& bundle) {
  std::set<CheckVerdict> seen;
  bool has_missed = false;
  for (const CheckResult& result : results) {
    if (result.bundle != bundle) continue;
    seen.insert(result.verdict);
    has_missed |= result.HasMissedItsBounds();
  }
  if (seen.contains(CheckVerdict::kWrong)) return CheckVerdict::kWrong;
  if (has_missed) return CheckVerdict::kNotChecked;
  if (seen.contains(CheckVerdict::kPlausible)) return CheckVerdict::kPlausible;
  return seen.contains(CheckVerdict::kRight) ? CheckVerdict::kRight : CheckVerdict::kNotChecked;
}

std::string RenderResults(const std::vector<CheckResult>& results, const Style& style) {
  TextTable table({{"Bundle"}, {"Check"}, {"Verdict"}, {"Expected"}, {"Got", true}, {"Note"}});
  std::vector<std::string> notes;  // Many bundles have the same, so each is printed once.
  std::map<CheckVerdict, std::vector<std::string>> bundles;
  for (const CheckResult& result : results) {
    if (!result.note.empty() && !pmu::Contains(notes, result.note)) notes.push_back(result.note);
    const auto note = std::ranges::find(notes, result.note);
    Style::Tone tone =
        result.verdict == CheckVerdict::kNotChecked ? Style::Tone::kFaint : Style::Tone::kPlain;
    if (result.verdict == CheckVerdict::kWrong || result.HasMissedItsBounds())
      tone = Style::Tone::kWarning;
    table.Add(
        {absl::StrCat(result.bundle, result.core_type.empty() ? "" : " (" + result.core_type + ")"),
         result.check.empty() ? "-" : result.check, std::string(VerdictName(result.verdict)),
         result.expected, std::isnan(result.got) ? "" : absl::StrFormat("%.7g", result.got),
         note == notes.end() ? "" : absl::StrCat("[", note - notes.begin() + 1, "]")},
        tone);
    std::vector<std::string>& alike = bundles[VerdictOfBundle(results, result.bundle)];
    if (!pmu::Contains(alike, result.bundle)) alike.push_back(result.bundle);
  }
  std::string text = table.Render(style) + (notes.empty() ? "" : "\n");
  for (std::size_t i = 0; i < notes.size(); ++i)
    text += style.Paragraph(absl::StrCat("[", i + 1, "] ", notes[i]));
  text += "\n";
  for (const auto& [verdict, names] : bundles) {
    text += style.Paragraph(
        absl::StrCat(VerdictName(verdict), ": ", pmu::Printable(absl::StrJoin(names, ", "))), 0,
        verdict == CheckVerdict::kWrong ? Style::Tone::kWarning : Style::Tone::kPlain);
  }
  return text;
}

Json ResultsAsJson(const std::vector<CheckResult>& results) {
  Json list = Json::array();
  for (const CheckResult& result : results) {
    list.push_back({{"bundle", result.bundle},
                    {"check", result.check},
                    {"verdict", VerdictName(result.verdict)},
                    {"expected", result.expected},
                    {"got", result.got},
                    {"core_type", result.core_type},
                    {"workload", result.workload},
                    {"note", result.note}});
  }
  return list;
}

ExitStatus RunSelftest(const Options& options) {
  PMU_ASSIGN_OR_RETURN(CommandContext context, LoadCommandContext(WithInstalledConfig(options)));
  BundleLibrary& library = context.config.library;
  std::vector<std::shared_ptr<const Bundle>> bundles;
  for (const std::string& name : options.names.empty() ? library.Names() : options.names) {
    PMU_ASSIGN_OR_RETURN(const auto bundle, FindBundleOrFile(library, name));
    bundles.push_back(bundle);
  }
  const std::vector<std::string> findings = CheckPmus(context.host);
  const std::vector<CheckResult> results =
      RunChecks(bundles, context.host, pmu::RealKernel(), pmu::RealWorkbench());
  const Style style = Style::OfStandardOutput();
  std::cout << (options.json ? JsonText(ResultsAsJson(results), 2)
                             : DescribeMachine(context.host, findings, style) + "\n" +
                                   RenderResults(results, style));
  return std::ranges::any_of(
             results,
             [](const CheckResult& result) { return result.verdict == CheckVerdict::kWrong; })
             ? 1
             : 0;
}

}  // namespace

void AddSelftest(Parser& parser) {
  CLI::App& selftest =
      parser.AddCommand(parser.program, "selftest",
                        "Run small workloads whose counts are known, and report whether each\n"
                        "bundle's numbers are right on this host. Exits with 1 if any is wrong",
                        RunSelftest);
  parser.AddNames(selftest, "BUNDLE",
                  "Names of bundles, or paths of bundle files. Default: all bundles");
  parser.AddJson(selftest);
  parser.AddConfigFile(selftest, kOrInstalled);
}

}  // namespace exporter
