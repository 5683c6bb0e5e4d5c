#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "exporter/base/log.h"
#include "exporter/cli/command_context.h"
#include "exporter/cli/commands.h"
#include "exporter/cli/daemon_client.h"
#include "exporter/cli/measure/progress.h"
#include "exporter/cli/measure/recorder.h"
#include "exporter/cli/measure/task_count.h"
#include "exporter/recording/recording_file.h"
#include "exporter/serve/status_json.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

constexpr int kUsualRepeats = 7;
constexpr int kSlices = 10;

int GiveUp(const std::string& why, int exit_status) {
  Fail(pmu::Invalid(why, ", so nothing is recorded"));
  return exit_status;
}

absl::StatusOr<Recorder> RecorderFor(const Options& options) {
  std::vector command = pmu::Mapped(options.command, pmu::ValidUtf8);
  if (!options.appends || ::access(options.output_file.c_str(), F_OK) != 0)
    return Recorder(std::move(command));
  PMU_ASSIGN_OR_RETURN(Recording earlier, ReadRecording(options.output_file));
  if (earlier.command == command) return Recorder(std::move(earlier));
  return pmu::Invalid(
      pmu::Quoted(options.output_file), " is a recording of ",
      earlier.command.empty() ? "a daemon" : pmu::Quoted(absl::StrJoin(earlier.command, " ")),
      "; leave out --append, or name another file");
}

ExitStatus RecordCommand(const Options& options) {
  PMU_ASSIGN_OR_RETURN(Config config, LoadConfig(options.config_file));
  SetLogLevel(Level::kError);
  // `compare` needs these two for the cost of a run, and for its factors.
  std::vector<std::string> names = options.names;
  if (!names.empty()) names.insert(names.end(), {"cpu-time", "inst-and-clock"});
  CountRequest request{.config = std::move(config), .roots = options.roots, .has_regions = true};
  PMU_ASSIGN_OR_RETURN(request.bundles, ChooseBundles(request.config.library, names));
  PMU_ASSIGN_OR_RETURN(Recorder recorder, RecorderFor(options));
  const std::size_t earlier_runs = recorder.recording().samples;
  CommandRuns command(options.command, options.repeats.value_or(kUsualRepeats));
  while (command.HasNext()) {
    PMU_ASSIGN_OR_RETURN(const auto count, command.Open(request));
    const int exit_status = command.Run(count.get());
    if (was_interrupted != 0) break;
    // A run that fails early would pass for a fast one.
    if (exit_status != 0)
      return GiveUp(absl::StrCat("the command exited with ", exit_status), exit_status);
    recorder.Add(ParseJson(StatusJson(count->Finish())), HUGE_VAL);
  }
  if (was_interrupted != 0) return GiveUp("it was interrupted", 128 + was_interrupted);
  PMU_RETURN_IF_ERROR(options.appends
                          ? ExtendRecording(recorder.recording(), earlier_runs, options.output_file)
                          : WriteRecording(recorder.recording(), options.output_file));
  return 0;
}

// A dataplane that refreshes its counts seldom fills only some slices.
void WarnOfFewSamples(const Recording& recording) {
  for (const Recording::Target& target : recording.targets) {
    const auto load = std::ranges::find(target.bundles, "worker-load", &Recording::Bundle::name);
    if (load == target.bundles.end()) continue;
    std::ptrdiff_t most = 0;
    for (const Recording::Series& series : load->series)
      most = std::max(most,
                      std::ranges::count_if(series.seconds, [](double time) { return time > 0; }));
    if (most >= 3) continue;
    std::cerr << Style().Paragraph(absl::StrCat(
        "Warning: only ", most, " of the slices have the load of ", pmu::Quoted(target.name),
        ", which may be too few for compare. ",
        load->message.empty() ? "VPP refreshes its counts every 10 s by default, so record for 60s"
                              : "Its worker-load is " + load->status + ": " + load->message));
  }
}

absl::Status CheckStillCounting(const Json& status) {
  std::string reasons;
  for (const Json& target : status["targets"]) {
    for (const Json& bundle : target["bundles"]) {
      if (bundle["up"] == true) return absl::OkStatus();
      absl::StrAppend(&reasons, "\n", TextIn(bundle, "name"), " on ", TextIn(target, "name"), ": ",
                      TextIn(bundle, "status"), ": ", TextIn(bundle, "message"));
    }
  }
  return pmu::Unavailable("no bundle counts, so nothing is recorded", reasons);
}

ExitStatus RecordDaemon(const Options& options, pmu::Nanos duration) {
  PMU_ASSIGN_OR_RETURN(DaemonClient daemon, DaemonClient::Connect(options.control_socket));
  const ControlRequest request{"slice", options.names, options.target};
  Recorder recorder(std::vector<std::string>{});
  // The recorder drops a slice that is longer than the time so far. The daemon begins the first
  // slice before it replies, so that time must count from the request.
  const Progress::Clock::time_point asked_at = Progress::Clock::now();
  PMU_ASSIGN_OR_RETURN(const Json start, daemon.Ask(request));
  recorder.Begin(start);
  CatchInterruptions({SIGINT, SIGTERM});
  std::optional<Progress> progress(std::in_place);
  const std::string of_all = " of " + absl::FormatDuration(absl::FromChrono(duration));
  for (int slice = 1; slice <= kSlices && was_interrupted == 0; ++slice) {
    progress->WaitUntil(duration * slice / kSlices, "Recorded ", of_all,
                        [&] { return daemon.StayConnected(); });
    PMU_ASSIGN_OR_RETURN(const Json status, daemon.Ask(request));
    PMU_RETURN_IF_ERROR(CheckStillCounting(status));
    recorder.Add(status, pmu::Seconds(Progress::Clock::now() - asked_at));
  }
  progress.reset();
  if (was_interrupted != 0) return GiveUp("it was interrupted", 128 + was_interrupted);
  WarnOfFewSamples(recorder.recording());
  PMU_RETURN_IF_ERROR(WriteRecording(recorder.recording(), options.output_file));
  return 0;
}

ExitStatus RunRecord(const Options& options) {
  if (options.command.empty() != options.duration.has_value()) {
    return pmu::Invalid(
        "name one thing to record: a command after --, or the running daemon with --duration");
  }
  PMU_RETURN_IF_ERROR(CheckWritable(options.output_file));
  return options.duration ? RecordDaemon(options, *options.duration) : RecordCommand(options);
}

}  // namespace

void AddRecord(Parser& parser) {
  CLI::App& record =
      parser.AddCommand(parser.program, "record",
                        "Save the counts of several runs of a command, or of a stretch of the\n"
                        "running daemon's time, in a file for compare",
                        RunRecord);
  parser.AddOutput(record, "The file to write")->required();
  parser.AddCommandToRun(record,
                         "The command to run, written after --. If it fails, nothing is written");
  CLI::Option* duration = parser.AddDuration(record, "Record the running daemon for this long");
  parser.AddRepeats(record, "How often to run the command. Default: 7")->excludes(duration);
  record
      .add_flag("--append", parser.options.appends,
                "Add the runs to those in the file, so that two commands can take turns")
      ->excludes(duration);
  parser.AddBundles(record,
                    "A bundle to record. May be repeated. Those that compare needs are\n"
                    "added. Default: those of stat, or those that the daemon counts");
  AddText(record, "--target", parser.options.target, "TARGET",
          "Record only this one of the daemon's targets")
      ->needs(duration);
  parser.AddConfigFile(record);
  parser.AddControlSocket(record);
  record.footer("Example: pmu_exporter record --output old.json -- gzip -c big.txt");
}

}  // namespace exporter
