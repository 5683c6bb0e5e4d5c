#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <string>

#include "exporter/base/json.h"
#include "exporter/daemon/daemon.h"

namespace exporter {

// An error is printed, and gives Parser::error_status.
using ExitStatus = absl::StatusOr<int>;

// The command line's definition, and what parsing fills in. Its methods add the options that
// several commands share.
struct Parser {
  using Command = std::function<ExitStatus(const Options&)>;

  CLI::App& AddCommand(CLI::App& parent, const char* name, const char* help, const Command& run);
  void AddConfigFile(
      CLI::App& app,
      const char* help = "The configuration file. Default: the built-in configuration");
  void AddWebConfigFile(CLI::App& app);
  void AddCpu(CLI::App& app);
  void AddControlSocket(CLI::App& app);
  void AddEventTables(CLI::App& app);
  CLI::Option* AddBundles(CLI::App& app, const char* help);
  void AddCommandToRun(CLI::App& app, const char* help);
  CLI::Option* AddDuration(CLI::App& app, const char* help);
  CLI::Option* AddRepeats(CLI::App& app, const char* help);
  CLI::Option* AddOutput(CLI::App& app, const char* help =
                                            "Write the results to this file. Default: standard "
                                            "output, after the\ncommand's own output");
  void AddJson(CLI::App& app) {
    app.add_flag("--json", options.json, "Print JSON instead of text");
  }
  CLI::Option* AddNames(CLI::App& app, const char* name, const char* help) {
    return app.add_option(name, options.names, help)->type_name("");
  }

  CLI::App program;
  Options options;
  Command command = RunDaemon;
  int error_status = 1;
};

inline constexpr const char* kOrInstalled =
    "The configuration file. Default: /etc/pmu_exporter/exporter.yaml if it\n"
    "exists, and otherwise the built-in configuration";

// An option with one value. If it is repeated, the last value counts.
CLI::Option* AddText(CLI::App& app, const char* name, std::string& value, const char* type,
                     const char* help);

// Each adds the command in the file of its name. --help lists them in the order of adding.
void AddCheck(Parser& parser);
void AddDoctor(Parser& parser);
void AddSelftest(Parser& parser);
void AddLookups(Parser& parser, CLI::App& show);
void AddEval(Parser& parser);
void AddImport(Parser& parser);
void AddStat(Parser& parser);
void AddExplain(Parser& parser);
void AddRecord(Parser& parser);
void AddCompare(Parser& parser);
void AddRemoteCommands(Parser& parser, CLI::App& show);
void AddHealth(Parser& parser);
void AddOwnFolder(Parser& parser);

ExitStatus RunShowBundle(const Options& options);
ExitStatus RunShowEvent(const Options& options);
ExitStatus RunShowMetric(const Options& options);
ExitStatus RunShowSource(const Options& options);

// Fails with kNotFound if no daemon has that control socket.
absl::StatusOr<Json> AskDaemon(const Options& options, const std::string& command);

}  // namespace exporter
