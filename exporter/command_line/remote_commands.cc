#include "exporter/command_line/parser.h"

// The commands that talk to a running daemon through its control socket.
namespace exporter {
namespace {

CLI::App& AddRemote(Parser& parser, CLI::App& parent, const char* name, const char* help,
                    const std::string& request) {
  CLI::App& app = parser.AddCommand(parent, name, help, [request](const Options& options) {
    return request == "statistics" ? RunShowStatistics(options)
                                   : RunControlCommand(request, options);
  });
  parser.AddControlSocket(app);
  app.add_flag("--json", parser.options.json, "Print JSON instead of text");
  return app;
}

}  // namespace

void AddRemoteCommands(Parser& parser, CLI::App& show) {
  const auto add_names = [&](CLI::App& app) {
    app.add_option("BUNDLE", parser.options.names,
                   "Apply only to these bundles. Default: all bundles in use")
        ->type_name("");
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
  bundle
      .add_option("NAME", parser.options.names,
                  "The bundles to count. To list the choices, use show bundle")
      ->type_name("")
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
