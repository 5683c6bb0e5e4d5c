#include <iostream>

#include "absl/strings/str_cat.h"
#include "exporter/base/log.h"
#include "exporter/cli/command_context.h"
#include "exporter/cli/commands.h"
#include "exporter/cli/measure/event_list.h"
#include "exporter/cli/measure/mean_status.h"
#include "exporter/cli/measure/output.h"
#include "exporter/cli/measure/progress.h"
#include "exporter/cli/measure/task_count.h"
#include "exporter/cli/statistics.h"
#include "exporter/serve/status_json.h"

namespace exporter {
namespace {

bool UsesPackets(const Bundle& bundle) {
  std::set<std::string> inputs;
  for (const Metric& metric : bundle.metrics) {
    AddInputs(metric.formula, bundle.terms, inputs);
    for (const Variant& variant : bundle.variants) AddInputs(metric.formula, variant.terms, inputs);
  }
  return inputs.contains("packets");
}

// A packet source counts for CPUs or for a running dataplane, and cannot tell the command's share.
absl::Status RefusePacketSources(const CountRequest& request) {
  for (const TargetConfig& target : request.config.targets) {
    if (target.packets == PacketConfig{}) continue;
    const std::string refusal =
        absl::StrCat("stat cannot use the packets of the target ", pmu::Quoted(target.name),
                     ", because its packet source cannot tell which packets the command handled");
    for (const auto& bundle : request.bundles) {
      if (!Suits(bundle->scopes, Scope::kThread) || !UsesPackets(*bundle)) continue;
      return pmu::Invalid(
          refusal, ", and ", pmu::Quoted(bundle->name),
          " would have no per-packet figures. Run the daemon and use show statistics, "
          "or leave out --config.file and pass your bundle files to --bundle");
    }
    std::cerr << refusal << "\n";
  }
  return absl::OkStatus();
}

class Stat {
 public:
  Stat(const Options& options, Config config)
      : options_(options),
        request_{std::move(config), options.roots},
        output_(options.output_file) {
    request_.has_regions = true;
  }

  ExitStatus Run() {
    PMU_RETURN_IF_ERROR(Choose());
    if (!options_.command.empty()) command_.emplace(options_.command, options_.repeats.value_or(1));
    do {
      PMU_RETURN_IF_ERROR(CountOnce());
      if (command_ && !command_->HasRun()) return exit_status_;
    } while (command_ && command_->HasNext() && !has_lost_process_);
    const Json status = MeanStatus(runs_);
    const absl::Status written =
        output_.Write(options_.json ? JsonText(status)
                                    : RenderStatistics(status, output_.style(), options_.verbose));
    return written.ok() ? exit_status_ : std::max(Fail(written), exit_status_);
  }

 private:
  absl::Status Choose() {
    if (!options_.names.empty() || options_.events.empty()) {
      PMU_ASSIGN_OR_RETURN(request_.bundles,
                           ChooseBundles(request_.config.library, options_.names));
    }
    if (!options_.events.empty()) {
      PMU_ASSIGN_OR_RETURN(events_, BundleOfEvents(options_.events));
      PMU_ASSIGN_OR_RETURN(const Host host, ReadHost(request_.config, options_.roots));
      PMU_RETURN_IF_ERROR(CheckEventNames(*events_, host));
      request_.bundles.push_back(events_);
    }
    return RefusePacketSources(request_);
  }

  absl::Status CountOnce() {
    std::vector<std::unique_ptr<TaskCount>> counts;
    const std::set pids(options_.pids.begin(), options_.pids.end());
    for (const pid_t pid : pids) {
      PMU_ASSIGN_OR_RETURN(counts.emplace_back(), TaskCount::Attach(request_, pid, pids));
    }
    if (counts.empty()) {
      PMU_ASSIGN_OR_RETURN(counts.emplace_back(), command_.value().Open(request_));
    }
    PMU_RETURN_IF_ERROR(output_.Open());
    if (command_) {
      const int status = command_->Run(counts[0].get());
      if (status != 0) exit_status_ = status;
    } else {
      CatchInterruptions({SIGINT, SIGTERM});
      Progress().WaitUntil(Progress::Clock::duration::max(), "Counted for ", ". Ctrl-C ends it.",
                           [&] { return std::ranges::any_of(counts, &TaskCount::IsRunning); });
    }
    has_lost_process_ =
        !options_.pids.empty() && !std::ranges::all_of(counts, &TaskCount::IsRunning);
    // A run that was cut short would lower the mean.
    if (was_interrupted == 0 || runs_.empty()) runs_.push_back(Finish(counts));
    return absl::OkStatus();
  }

  Json Finish(const std::vector<std::unique_ptr<TaskCount>>& counts) const {
    Snapshot all = counts[0]->Finish();
    for (const auto& count : std::span(counts).subspan(1))
      all.targets.push_back(count->Finish().targets[0]);
    for (TargetReport& target : all.targets) {
      if (events_ != nullptr) ReportLeftOutEvents(*events_, target);
    }
    return ParseJson(StatusJson(all));
  }

  const Options& options_;
  CountRequest request_;
  Output output_;
  std::shared_ptr<const Bundle> events_;
  std::optional<CommandRuns> command_;
  std::vector<Json> runs_;
  bool has_lost_process_ = false;
  int exit_status_ = 0;  // That of the last run that failed.
};

ExitStatus RunStat(const Options& options) {
  if (options.command.empty() && options.pids.empty())
    return pmu::Invalid("no command to run; write it like: stat --bundle page-faults -- ls -l");
  if (options.command.empty() && options.repeats)
    return pmu::Invalid("-r needs a command to repeat; write it like: stat -r 5 -p PID -- sleep 1");
  PMU_ASSIGN_OR_RETURN(Config config, LoadConfig(options.config_file));
  SetLogLevel(Level::kError);
  return Stat(options, std::move(config)).Run();
}

}  // namespace

void AddStat(Parser& parser) {
  CLI::App& stat =
      parser.AddCommand(parser.program, "stat",
                        "Run a command, count events for all of its threads and child\n"
                        "processes, and print a table for each bundle. Needs no daemon",
                        RunStat);
  parser.AddBundles(stat,
                    "The name of a bundle, or the path of a bundle file. May be repeated.\n"
                    "Default, without -e: cpu-time, inst-and-clock, scheduler, page-faults");
  stat.add_option("-e,--event", parser.options.events,
                  "Events to count, by the names that perf has. May be repeated")
      ->type_name("EVENT,...")
      ->allow_extra_args(false);
  stat.add_option("-p,--pid", parser.options.pids,
                  "Count these running processes instead, for as long as COMMAND runs,\n"
                  "or else until they end or Ctrl-C is pressed")
      ->type_name("PID,...")
      ->delimiter(',')
      ->check(CLI::Range(1, INT_MAX).description(""))
      ->allow_extra_args(false);
  parser.AddRepeats(stat, "Run the command N times, and print each mean with its spread");
  parser.AddCommandToRun(stat,
                         "The command to run, written after --. stat exits with the command's\n"
                         "exit status");
  stat.add_flag("--verbose", parser.options.verbose,
                "Add a column for every counter, and the reason for every absent metric");
  parser.AddJson(stat);
  parser.AddOutput(stat);
  parser.AddConfigFile(stat);
  stat.footer("Example: pmu_exporter stat --bundle ./mine.yaml -- gzip -k big.txt");
}

}  // namespace exporter
