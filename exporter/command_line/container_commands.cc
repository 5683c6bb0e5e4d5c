#include "exporter/command_line/parser.h"

// The commands that stand in for curl and chown, which the container image lacks.
namespace exporter {
namespace {

void AddHealth(Parser& parser) {
  CLI::App& health =
      parser.AddCommand(parser.program, "health",
                        "Check the daemon on this host, and exit with 0 if it is healthy or 1\n"
                        "if not. Works with or without TLS",
                        RunHealth);
  health.add_option("--port", parser.options.health_port, "The daemon's HTTP port on 127.0.0.1")
      ->type_name("PORT")
      ->check(CLI::Range(1, 65535).description(""))
      ->envname("PMU_HEALTH_PORT")
      ->capture_default_str();
  health.add_flag("--ready", parser.options.asks_readiness,
                  "Check readiness instead of health: whether the daemon has finished\n"
                  "starting and opened its events");
  parser.AddControlSocket(health);
}

void AddOwnFolder(Parser& parser) {
  CLI::App& own =
      parser.AddCommand(parser.program, "own-folder",
                        "Change the owner of a folder. The Helm chart's init container uses\n"
                        "this, because the image has no chown",
                        RunOwnFolder);
  own.add_option("UID", parser.options.owner, "The numeric user ID of the new owner")
      ->type_name("")
      ->required();
  own.add_option("DIR", parser.options.folder, "The folder to change")->type_name("")->required();
}

}  // namespace

void AddContainerCommands(Parser& parser) {
  AddHealth(parser);
  AddOwnFolder(parser);
}

}  // namespace exporter
