#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "exporter/base/log.h"
#include "exporter/base/ticker.h"
#include "exporter/cli/command_context.h"
#include "exporter/cli/commands.h"
#include "exporter/cli/daemon_client.h"
#include "exporter/cli/measure/explanation.h"
#include "exporter/cli/measure/output.h"
#include "exporter/cli/measure/progress.h"
#include "exporter/cli/measure/task_count.h"
#include "exporter/serve/status_json.h"
#include "exporter/verdict/drill_down.h"

namespace exporter {
namespace {

using std::chrono::seconds;

struct Explained {
  Json verdicts;
  int exit_status = 0;
};

// What a look at the counts so far has found.
struct Look {
  bool goes_deeper = false;  // It has started another bundle.
  double patience = 0;       // As in a Verdict.
};

// Counts each level for `step`, and for longer while the busiest instance needs it.
absl::Status CountLevels(pmu::Nanos step, absl::FunctionRef<bool()> goes_on,
                         absl::FunctionRef<absl::StatusOr<Look>()> look) {
  Progress progress;
  pmu::Nanos extension{};
  while (progress.WaitUntil(progress.elapsed() + step, "Counted for ", "", goes_on)) {
    PMU_ASSIGN_OR_RETURN(const Look found, look());
    if (found.goes_deeper) continue;
    if (pmu::Seconds(extension) >= found.patience) break;
    extension += step;
  }
  return absl::OkStatus();
}

Json TargetOf(const TargetReport& report) {
  return ParseJson(ExplanationJson(report, FindingsOf(report)))["targets"][0];
}

// The way down the tree on a command or a process.
class OwnDescent {
 public:
  OwnDescent(CommandContext context, const pmu::Roots& roots)
      : drill_(context.config.library, context.host, {.kind = &kinds::kCommand}),
        request_{.config = std::move(context.config), .roots = roots, .held = drill_.Deeper()} {
    for (const auto& bundle : drill_.first())
      (bundle->IsInTree() ? request_.watched : request_.bundles).push_back(bundle);
  }

  const CountRequest& request() const { return request_; }

  // The top of the tree counts throughout, and a deeper bundle while its parent stands out.
  Look Descend(TaskCount& count) {
    const TargetReport report = count.Watch();
    const std::vector<Finding> findings = FindingsOf(report);
    const BundleList wanted = drill_.Below(findings);
    count.Start(wanted);
    const std::size_t started_before = started_.size();
    started_.insert(wanted.begin(), wanted.end());
    return {started_.size() > started_before, PatienceFor(findings)};
  }

 private:
  const DrillDown drill_;
  CountRequest request_;
  std::set<std::shared_ptr<const Bundle>> started_;
};

absl::StatusOr<Explained> ExplainCommand(const Options& options, CommandRuns& command,
                                         OwnDescent& descent, Output& output) {
  PMU_ASSIGN_OR_RETURN(const auto count, command.Open(descent.request()));
  PMU_RETURN_IF_ERROR(output.Open());
  std::optional<Ticker> ticker;
  // A look interrupts each of the command's running threads, so they get rarer.
  const auto look = [&, start = Progress::Clock::now()] {
    descent.Descend(*count);
    return std::clamp<pmu::Nanos>((Progress::Clock::now() - start) / 8,
                                  std::chrono::milliseconds(50), seconds(1));
  };
  if (!descent.request().held.empty()) ticker.emplace("pmu-explain", pmu::Nanos(), look);
  const int exit_status = command.Run(count.get());
  ticker.reset();
  if (!command.HasRun()) return Explained{nullptr, exit_status};
  const std::string words = absl::StrJoin(pmu::Mapped(options.command, ShellWord), " ");
  return Explained{ListVerdicts(TargetOf(count->Finish().targets[0]), "-- " + words), exit_status};
}

absl::StatusOr<Explained> ExplainProcess(pid_t pid, pmu::Nanos step, OwnDescent& descent,
                                         Output& output) {
  PMU_ASSIGN_OR_RETURN(const auto count, TaskCount::Attach(descent.request(), pid));
  PMU_RETURN_IF_ERROR(output.Open());
  CatchInterruptions({SIGINT, SIGTERM});
  PMU_RETURN_IF_ERROR(CountLevels(
      step, [&] { return count->IsRunning(); }, [&] { return descent.Descend(*count); }));
  return Explained{
      ListVerdicts(TargetOf(count->Finish().targets[0]), absl::StrCat("-p ", pid, " -- sleep 10"))};
}

absl::StatusOr<Explained> ExplainTarget(const Options& options, pmu::Nanos step, Output& output) {
  PMU_ASSIGN_OR_RETURN(DaemonClient daemon, DaemonClient::Connect(options.control_socket));
  Json target;
  const auto look = [&]() -> absl::StatusOr<Look> {
    PMU_ASSIGN_OR_RETURN(const Json reply, daemon.Ask({"explain", {}, options.target}));
    target = reply["targets"][0];
    return Look{target["goes_deeper"], target["patience"]};
  };
  PMU_RETURN_IF_ERROR(look().status());
  PMU_RETURN_IF_ERROR(output.Open());
  CatchInterruptions({SIGINT, SIGTERM});
  PMU_RETURN_IF_ERROR(CountLevels(
      step, [&] { return daemon.StayConnected(); }, look));
  if (was_interrupted != 0 || !daemon.StayConnected()) PMU_RETURN_IF_ERROR(look().status());
  return Explained{ListVerdicts(target, "")};
}

absl::StatusOr<Explained> Explain(const Options& options, Output& output) {
  const pmu::Nanos step = options.duration.value_or(seconds(2));
  if (!options.target.empty()) return ExplainTarget(options, step, output);
  PMU_ASSIGN_OR_RETURN(Config config, LoadConfig(options.config_file));
  for (const std::string& name : options.names) {
    PMU_ASSIGN_OR_RETURN(const auto bundle, FindBundleOrFile(config.library, name));
    if (bundle->categories.empty())
      return pmu::Invalid(pmu::Quoted(name), " has no categories, so explain cannot use it");
  }
  for (const std::string& warning : config.library.OrphanedCategories())
    std::cerr << Style().Paragraph(warning);
  SetLogLevel(Level::kError);
  std::optional<CommandRuns> command;
  if (!options.command.empty()) command.emplace(options.command, 1);
  PMU_ASSIGN_OR_RETURN(CommandContext context, MakeCommandContext(std::move(config), options));
  OwnDescent descent(std::move(context), options.roots);
  return command ? ExplainCommand(options, *command, descent, output)
                 : ExplainProcess(options.pids[0], step, descent, output);
}

ExitStatus RunExplain(const Options& options) {
  const std::array ways = {!options.command.empty(), !options.pids.empty(),
                           !options.target.empty()};
  if (std::ranges::count(ways, true) != 1) {
    return pmu::Invalid(
        "name one thing to explain: a command after --, a process with --pid, or a target of the "
        "daemon with --target");
  }
  if (!options.command.empty() && options.duration)
    return pmu::Invalid("a command is counted until it ends; leave out --duration");
  Output output(options.output_file);
  PMU_ASSIGN_OR_RETURN(const Explained explained, Explain(options, output));
  if (explained.verdicts.is_null()) return explained.exit_status;
  const absl::Status written = output.Write(
      options.json ? JsonText(explained.verdicts, 2)
                   : RenderVerdicts(explained.verdicts, output.style(), options.verbose));
  return written.ok() ? explained.exit_status : std::max(Fail(written), explained.exit_status);
}

}  // namespace

void AddExplain(Parser& parser) {
  CLI::App& explain =
      parser.AddCommand(parser.program, "explain",
                        "Say what holds back a command, a running process, or each instance of\n"
                        "one of the daemon's targets, and what usually helps",
                        RunExplain);
  parser.AddCommandToRun(explain,
                         "The command to run, written after --. explain exits with the command's\n"
                         "exit status");
  explain.add_option("-p,--pid", parser.options.pids, "A running process")
      ->type_name("PID")
      ->check(CLI::Range(1, INT_MAX).description(""))
      ->expected(1)
      ->allow_extra_args(false);
  CLI::Option* target = AddText(explain, "--target", parser.options.target, "TARGET",
                                "A target of the running daemon");
  parser.AddDuration(explain,
                     "For how long to count each level of a process or target. Default: 2s");
  parser
      .AddBundles(explain,
                  "A bundle file whose categories join the tree. May be repeated. The\n"
                  "daemon takes such files from its bundle_dirs")
      ->excludes(target);
  explain.add_flag("--verbose", parser.options.verbose, "Tell every instance's verdict in full");
  parser.AddJson(explain);
  parser.AddOutput(explain);
  parser.AddConfigFile(explain);
  parser.AddControlSocket(explain);
  explain.footer("Example: pmu_exporter explain -- gzip -k big.txt");
}

}  // namespace exporter
