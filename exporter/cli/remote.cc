#include <unistd.h>

#include <iostream>
#include <thread>

#include "exporter/cli/commands.h"
#include "exporter/cli/daemon_client.h"
#include "exporter/cli/statistics.h"
#include "pmu/base/status.h"

namespace exporter {

absl::StatusOr<Json> AskDaemon(const Options& options, const std::string& command) {
  PMU_ASSIGN_OR_RETURN(DaemonClient daemon, DaemonClient::Connect(options.control_socket));
  return daemon.Ask({command, options.names, options.target});
}

namespace {

ExitStatus RunShowStatistics(const Options& options) {
  const Style style = Style::OfStandardOutput();
  const bool redraws = options.watch && !options.json && ::isatty(STDOUT_FILENO) == 1;
  // The first reading only starts the first interval.
  absl::StatusOr<Json> status = AskDaemon(options, "statistics");
  do {
    if (options.watch && status.ok()) {
      std::this_thread::sleep_for(std::chrono::seconds(1));
      status = AskDaemon(options, "latest");
    }
    PMU_RETURN_IF_ERROR(status.status());
    std::cout << (redraws ? "\x1b[H\x1b[2J" : "")
              << (options.json ? JsonText(*status)
                               : RenderStatistics(*status, style, options.verbose))
              << (options.watch && !options.json ? "\n" : "") << std::flush;
  } while (options.watch && std::cout);
  return 0;
}

ExitStatus RunControlCommand(const std::string& command, const Options& options) {
  PMU_ASSIGN_OR_RETURN(const Json status, AskDaemon(options, command));
  std::cout << (options.json ? JsonText(status)
                             : RenderActiveBundles(status, Style::OfStandardOutput()));
  return 0;
}

CLI::App& AddRemote(Parser& parser, CLI::App& parent, const char* name, const char* help,
                    const std::string& request) {
  CLI::App& app = parser.AddCommand(parent, name, help, [request](const Options& options) {
    return request == "statistics" ? RunShowStatistics(options)
                                   : RunControlCommand(request, options);
  });
  parser.AddControlSocket(app);
  parser.AddJson(app);
  return app;
}

}  // namespace

void AddRemoteCommands(Parser& parser, CLI::App& show) {
  const auto add_names = [&](CLI::App& app) {
    parser.AddNames(app, "BUNDLE", "Apply only to these bundles. Default: all bundles in use");
  };
  AddRemote(parser, show, "active-bundle",
            "List the bundles that the running daemon has on each target, with\n"
            "their events and statuses",
            "active");
  CLI::App& statistics =
      AddRemote(parser, show, "statistics",
                "Print the running daemon's figures for each bundle, covering the time\n"
                "since the last start or reset",
                "statistics");
  add_names(statistics);
  statistics.add_flag("--watch", parser.options.watch,
                      "Print the latest interval's figures every second, until Ctrl-C");
  statistics.add_flag("--verbose", parser.options.verbose,
                      "Add a column for every counter, and the reason for every absent metric");
  CLI::App& set = *parser.program.add_subcommand("set", "Change what the running daemon counts")
                       ->require_subcommand(1);
  CLI::App& bundle = AddRemote(parser, set, "bundle",
                               "Replace a target's bundles in the running daemon, until the next\n"
                               "reload",
                               "set");
  parser.AddNames(bundle, "NAME", "The bundles to count. To list the choices, use show bundle")
      ->required();
  bundle.footer("Example: pmu_exporter set bundle topdown scheduler --target host");
  AddText(bundle, "--target", parser.options.target, "TARGET",
          "The target to change. Default: every target whose scope suits one of\n"
          "the bundles");
  add_names(AddRemote(parser, parser.program, "start",
                      "Make the running daemon resume counting after stop. The figures of\n"
                      "show statistics start again from zero",
                      "start"));
  add_names(AddRemote(parser, parser.program, "stop",
                      "Make the running daemon stop counting, which frees the PMU for tools\n"
                      "such as perf. show statistics keeps the last figures",
                      "stop"));
  add_names(AddRemote(parser, parser.program, "reset",
                      "Set the figures of show statistics back to zero. The counters in\n"
                      "/metrics are not affected",
                      "reset"));
  AddRemote(parser, parser.program, "reload",
            "Make the running daemon read its configuration and bundles again. If\n"
            "they have an error, the daemon keeps the old configuration",
            "reload");
}

}  // namespace exporter
