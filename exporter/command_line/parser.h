#pragma once

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <functional>
#include <string>

#include "exporter/cli/commands.h"

namespace exporter {

// The command line's definition, and what parsing fills in. Its methods add the options that
// several commands share.
struct Parser {
  using Command = std::function<int(const Options&)>;

  CLI::App& AddCommand(CLI::App& parent, const char* name, const char* help, const Command& run);
  void AddConfigFile(
      CLI::App& app,
      const char* help = "The configuration file. Default: the built-in configuration");
  void AddWebConfigFile(CLI::App& app);
  void AddCpu(CLI::App& app);
  void AddControlSocket(CLI::App& app);
  void AddEventTables(CLI::App& app);

  CLI::App program;
  Options options;
  Command command = RunDaemon;
};

// An option with one value. If it is repeated, the last value counts.
CLI::Option* AddText(CLI::App& app, const char* name, std::string& value, const char* type,
                     const char* help);

// Each of these adds a kind of command. --help lists the commands in the order of adding.
void AddCheckups(Parser& parser);
void AddLookups(Parser& parser, CLI::App& show);
void AddLocalCommands(Parser& parser);
void AddRemoteCommands(Parser& parser, CLI::App& show);
void AddContainerCommands(Parser& parser);

}  // namespace exporter
