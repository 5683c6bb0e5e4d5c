#include <filesystem>
#include <fstream>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "exporter/base/log.h"
#include "exporter/cli/command_context.h"
#include "exporter/cli/commands.h"
#include "exporter/cli/held_command.h"
#include "exporter/cli/statistics.h"
#include "exporter/cli/unlisted_folder.h"
#include "exporter/serve/probe_server.h"
#include "exporter/serve/status_json.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"
#include "pmu/perf/exec_watch.h"

namespace exporter {
namespace {

enum StatTarget : std::size_t { kWholeCommand, kItsRegions };

bool UsesPackets(const Bundle& bundle) {
  std::set<std::string> inputs;
  for (const Metric& metric : bundle.metrics) {
    AddInputs(metric.formula, bundle.terms, inputs);
    for (const Variant& variant : bundle.variants) AddInputs(metric.formula, variant.terms, inputs);
  }
  return inputs.contains("packets");
}

// A packet source counts for CPUs or for a running dataplane, and cannot tell the command's share.
absl::Status RefusePacketSources(const Config& config, const TargetConfig& whole) {
  for (const TargetConfig& target : config.targets) {
    if (target.packets == PacketConfig{}) continue;
    const std::string refusal =
        absl::StrCat("stat cannot use the packets of the target ", pmu::Quoted(target.name),
                     ", because its packet source cannot tell which packets the command handled");
    for (const auto& bundle : whole.bundles) {
      if (!UsesPackets(*bundle)) continue;
      return pmu::Invalid(
          refusal, ", and ", pmu::Quoted(bundle->name),
          " would have no per-packet figures. Run the daemon and use show statistics, "
          "or leave out --config.file and pass your bundle files to --bundle");
    }
    std::cerr << refusal << "\n";
  }
  return absl::OkStatus();
}

absl::Status AddStatTargets(const Options& options, pid_t pid, Config& config) {
  TargetConfig whole{.name = std::filesystem::path(options.command[0]).filename(),
                     .kind = &kinds::kCommand};
  whole.threads.pid = pid;
  whole.command_name = whole.name;
  TargetConfig regions{.name = "its regions", .kind = &kinds::kCommandRegions};
  std::set<std::string> seen;
  for (const std::string& name :
       options.names.empty()
           ? std::vector<std::string>{"cpu-time", "inst-and-clock", "scheduler", "page-faults"}
           : options.names) {
    PMU_ASSIGN_OR_RETURN(const auto bundle, FindBundleOrFile(config.library, name));
    if (!seen.insert(bundle->name).second) continue;
    const absl::Status for_threads = CheckScope(*bundle, Scope::kThread);
    const bool is_for_regions = CheckScope(*bundle, Scope::kRegion).ok();
    if (!is_for_regions) PMU_RETURN_IF_ERROR(for_threads);
    if (for_threads.ok()) whole.bundles.push_back(bundle);
    if (is_for_regions) regions.bundles.push_back(bundle);
  }
  PMU_RETURN_IF_ERROR(RefusePacketSources(config, whole));
  config.targets = {whole, regions};
  config.linger = pmu::Nanos::max();  // The table has all of the command's threads.
  return absl::OkStatus();
}

absl::Status CheckSomethingCounts(const std::vector<BundleReport>& bundles) {
  std::string reasons;
  for (const BundleReport& one : bundles) {
    if (pmu::Counts(one.status)) return absl::OkStatus();
    absl::StrAppend(&reasons, reasons.empty() ? "" : "\n", one.bundle->name, ": ",
                    pmu::StatusName(one.status), ": ", pmu::Printable(one.message));
  }
  return reasons.empty() ? absl::OkStatus() : pmu::Unavailable(reasons);
}

void ReportUncounted(const pmu::ExecWatch::Findings& execs, TargetReport& whole) {
  const std::set<std::string> names(execs.uncounted.begin(), execs.uncounted.end());
  if (names.empty() && execs.is_complete) return;
  const std::string message =
      execs.is_complete
          ? absl::StrCat(pmu::Quoted(*names.begin()), names.size() > 1 ? " and others are" : " is",
                         " missing from the counts, along with all child processes. The kernel "
                         "stops counting when a process execs a program that gains privilege (such "
                         "as a set-uid one) or is not readable. Run stat as that program's user "
                         "and group, or count its cgroup with the daemon")
          : "not all of the command's execs could be followed, so a program that gains privilege "
            "may be missing from the counts. Run fewer copies of stat and perf at the same time";
  for (BundleReport& bundle : whole.bundles) {
    if (!pmu::Counts(bundle.status)) continue;
    bundle.health.flaws.Add({Cause::kExec, message});
    bundle.status = bundle.health.Status();
    bundle.message = bundle.health.Message();
  }
}

// A command without the probe has no regions, which is not worth a word.
void DropUnusedRegions(TargetReport& regions) {
  if (regions.gaps.value > 0) return;
  std::erase_if(regions.bundles, [](const BundleReport& one) {
    return !pmu::Counts(one.status) && one.health.problems.gravest().cause() != Cause::kOldProbe;
  });
}

absl::Status OutputError(const std::string& path) {
  return pmu::Unavailable("cannot write ", pmu::Quoted(path), ": ", pmu::ErrorText(errno));
}

// The caller of all commands checks standard output.
absl::Status PrintFigures(const Snapshot& snapshot, const Options& options, std::ofstream& file) {
  const std::string json = StatusJson(snapshot);
  const Style style = file.is_open() ? Style() : Style::OfStandardOutput();
  (file.is_open() ? file : std::cout)
      << (options.json ? json : RenderStatistics(ParseJson(json), style, options.verbose));
  if (file.is_open()) file.close();
  return file ? absl::OkStatus() : OutputError(options.output_file);
}

ExitStatus CountCommand(const Options& options, Config config) {
  // Without the folder, the command is still counted, but its regions are not.
  const UnlistedFolder folder;
  HeldCommand command(options.command, folder.path() + "/probe.sock");
  if (command.pid() < 0)
    return absl::InternalError("cannot start a process: " + pmu::ErrorText(errno));
  Collector collector(pmu::RealKernel(), pmu::RealWorkbench(), options.roots,
                      pmu::RaiseDescriptorLimit());
  absl::Status status = AddStatTargets(options, command.pid(), config);
  if (status.ok()) status = collector.Configure(std::make_shared<const Config>(std::move(config)));
  if (status.ok())
    status = CheckSomethingCounts(collector.Describe().targets[kWholeCommand].bundles);
  PMU_RETURN_IF_ERROR(status);
  std::ofstream file;
  if (!options.output_file.empty()) file.open(options.output_file);
  if (!file) return OutputError(options.output_file);

  const auto probes = ProbeServer::Listen(folder.alias() + "/probe.sock", options.roots, collector,
                                          ProbeServer::Pace::kFull);
  const std::vector<BundleReport> of_regions = collector.Describe().targets[kItsRegions].bundles;
  pmu::ExecWatch execs(command.pid(), collector.Describe().host->topology.online);
  const int exit_status = command.Run(std::ranges::any_of(
      of_regions, [](const auto& one) { return one.status == pmu::BundleStatus::kNoMatch; }));
  if (!command.HasRun()) return exit_status;
  if (probes.ok()) (*probes)->Drain();
  Snapshot snapshot = *collector.Read(TimeRange::kSinceReset);
  ReportUncounted(execs.Finish(), snapshot.targets[kWholeCommand]);
  DropUnusedRegions(snapshot.targets[kItsRegions]);
  status = PrintFigures(snapshot, options, file);
  return status.ok() ? exit_status : std::max(Fail(status), exit_status);
}

ExitStatus RunStat(const Options& options) {
  if (options.command.empty())
    return pmu::Invalid("no command to run; write it like: stat --bundle page-faults -- ls -l");
  PMU_ASSIGN_OR_RETURN(Config config, LoadConfig(options.config_file));
  SetLogLevel(Level::kError);
  return CountCommand(options, std::move(config));
}

}  // namespace

void AddStat(Parser& parser) {
  CLI::App& stat =
      parser.AddCommand(parser.program, "stat",
                        "Run a command, count events for all of its threads and child\n"
                        "processes, and print a table for each bundle. Needs no daemon",
                        RunStat);
  stat.add_option("--bundle", parser.options.names,
                  "The name of a bundle, or the path of a bundle file. May be repeated.\n"
                  "Default: cpu-time, inst-and-clock, scheduler, page-faults")
      ->type_name("NAME")
      ->delimiter(',')
      ->allow_extra_args(false);
  stat.add_option("COMMAND", parser.options.command,
                  "The command to run, written after --. stat exits with the command's\n"
                  "exit status")
      ->type_name("");
  stat.add_flag("--verbose", parser.options.verbose,
                "Add a column for every counter, and the reason for every absent metric");
  parser.AddJson(stat);
  AddText(stat, "--output", parser.options.output_file, "FILE",
          "Write the results to this file. Default: standard output, after the\n"
          "command's own output");
  parser.AddConfigFile(stat);
  stat.footer("Example: pmu_exporter stat --bundle ./mine.yaml -- gzip -k big.txt");
}

}  // namespace exporter
