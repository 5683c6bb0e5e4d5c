#pragma once

#include <string>
#include <vector>

// The man page and the shells' completions, all made from the command line's own definitions.
namespace exporter {

struct CommandHelp {
  struct Argument {
    std::string name;   // Like "--cpu", or "BUNDLE" for one that is told by its place.
    std::string value;  // Like "FILE". Empty for a flag without one.
    std::string help;
    std::string default_value;

    bool is_flag() const { return name.starts_with("-"); }
  };

  std::string name;
  std::string help;
  std::string example;
  std::vector<Argument> arguments;
  std::vector<CommandHelp> commands;
};

std::string ManPage(const CommandHelp& program);
std::string BashCompletion(const CommandHelp& program);
std::string ZshCompletion(const CommandHelp& program);

}  // namespace exporter
