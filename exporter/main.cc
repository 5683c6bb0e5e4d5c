#include <algorithm>
#include <iostream>
#include <map>

#include "exporter/base/log.h"
#include "exporter/base/version.h"
#include "exporter/cli/command_context.h"
#include "exporter/cli/commands.h"
#include "exporter/cli/manual.h"
#include "pmu/base/text.h"
#include "pmu/perf/privileges.h"

namespace exporter {
namespace {

const std::map<std::string, Level> kLevelsByName = {{"debug", Level::kDebug},
                                                    {"info", Level::kInfo},
                                                    {"warn", Level::kWarn},
                                                    {"error", Level::kError}};

void AddDaemonOptions(Parser& parser, std::string& log_level) {
  parser.AddConfigFile(parser.program);
  parser.program
      .add_option("--web.listen-address", parser.options.listen_addresses,
                  "The address on which to serve HTTP. May be repeated. If HOST is left\n"
                  "out, the daemon listens on all IPv4 and IPv6 addresses")
      ->type_name("[HOST]:PORT")
      ->default_str(parser.options.listen_addresses[0])
      ->allow_extra_args(false);
  parser.program
      .add_option("--web.allow", parser.options.allowed_networks,
                  "Answer only clients in this network, such as 10.0.0.0/8. May be\n"
                  "repeated. Health checks are answered for any client. Default: all\n"
                  "networks")
      ->type_name("CIDR")
      ->delimiter(',')
      ->allow_extra_args(false);
  parser.AddWebConfigFile(parser.program);
  parser.AddControlSocket(parser.program);
  AddText(parser.program, "--path.procfs", parser.options.roots.proc, "DIR",
          "Where procfs is mounted")
      ->check(CLI::ExistingDirectory.description(""));
  AddText(parser.program, "--path.sysfs", parser.options.roots.sys, "DIR", "Where sysfs is mounted")
      ->check(CLI::ExistingDirectory.description(""));
  AddText(parser.program, "--path.rootfs", parser.options.roots.root, "DIR",
          "Where the host's root file system is mounted. Pod names are read from\n"
          "var/log below it")
      ->check(CLI::ExistingDirectory.description(""));
  AddText(parser.program, "--log.level", log_level, "LEVEL",
          "The least severe messages to log: debug, info, warn or error")
      ->transform(CLI::IsMember(kLevelsByName, CLI::ignore_case).description(""));
}

CommandHelp HelpOf(const CLI::App& app) {
  CommandHelp command{app.get_name(), app.get_description(), app.get_footer()};
  // Newer releases of CLI11 list the options of the commands above too.
  const CLI::App* above = app.get_parent();
  for (const CLI::Option* option : app.get_options()) {
    if (option == app.get_help_ptr()) continue;
    if (above != nullptr && pmu::Contains(above->get_options(), option)) continue;
    const bool has_value = option->nonpositional() && option->get_expected_max() > 0;
    command.arguments.push_back({option->get_name(), has_value ? option->get_type_name() : "",
                                 option->get_description(),
                                 has_value ? option->get_default_str() : ""});
  }
  const auto is_listed = [](const CLI::App* below) { return !below->get_group().empty(); };
  for (const CLI::App* below : app.get_subcommands(is_listed))
    command.commands.push_back(HelpOf(*below));
  return command;
}

void AddManual(CLI::App& program, const char* flag, const char* help,
               std::string (*write)(const CommandHelp&)) {
  program.add_flag_callback(
      flag, [&program, write] { throw CLI::CallForVersion(write(HelpOf(program)), 0); }, help);
}

void Define(Parser& parser, std::string& log_level) {
  CLI::App& program = parser.program;
  program.name("pmu_exporter");
  program.description(
      "Exports CPU performance counters to Prometheus. Without a subcommand, runs the daemon.\n"
      "A bundle is a set of events with the metrics computed from them. A target selects the\n"
      "CPUs, threads, cgroups or other things for which its bundles are counted.");
  program.fallthrough();
  program.require_subcommand(0, 1);
  program.set_version_flag("--version", std::string("pmu_exporter ") + kVersion);
  AddDaemonOptions(parser, log_level);
  for (const auto add : {AddCheck, AddDoctor, AddSelftest}) add(parser);
  CLI::App& show =
      *program
           .add_subcommand("show",
                           "Look up bundles, sources, events and vendor metrics, or show what the\n"
                           "running daemon counts")
           ->require_subcommand(1);
  AddLookups(parser, show);
  for (const auto add : {AddEval, AddImport, AddStat, AddExplain, AddRecord, AddCompare})
    add(parser);
  AddRemoteCommands(parser, show);
  // These stand in for curl and chown, which the container image lacks.
  for (const auto add : {AddHealth, AddOwnFolder}) add(parser);
  AddManual(program, "--help-man", "Print the man page", ManPage);
  AddManual(program, "--completion-script-bash", "Print a completion script for bash",
            BashCompletion);
  AddManual(program, "--completion-script-zsh", "Print a completion script for zsh", ZshCompletion);
}

int RunCommandLine(int argc, char** argv) {
  Parser parser;
  std::string log_level = "info";
  Define(parser, log_level);
  // Everything after "--" is the command to run, whatever it looks like.
  char** const end = std::find(argv, argv + argc, std::string("--"));
  try {
    parser.program.parse(static_cast<int>(end - argv), argv);
    if (end != argv + argc)
      parser.options.command.insert(parser.options.command.end(), end + 1, argv + argc);
    const auto runs_command = [](const CLI::App* app) {
      return app->get_option_no_throw("COMMAND") != nullptr;
    };
    if (!parser.options.command.empty() &&
        std::ranges::none_of(parser.program.get_subcommands(), runs_command))
      throw CLI::ExtrasError(parser.options.command);
  } catch (const CLI::ParseError& error) {
    return parser.program.exit(error) == 0 ? 0 : parser.error_status;
  }
  SetLogLevel(kLevelsByName.at(log_level));
  pmu::RaiseCapabilities();
  const ExitStatus outcome = parser.command(parser.options);
  const int status =
      outcome.ok() ? *outcome : std::max(Fail(outcome.status()), parser.error_status);
  if (std::cout.flush()) return status;
  std::cerr << "cannot write to standard output: " << pmu::ErrorText(errno) << "\n";
  return status == 0 || parser.error_status > 1 ? parser.error_status : status;
}

}  // namespace
}  // namespace exporter

int main(int argc, char** argv) { return exporter::RunCommandLine(argc, argv); }
