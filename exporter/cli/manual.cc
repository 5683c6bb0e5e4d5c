#include "exporter/cli/manual.h"

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "exporter/base/version.h"

namespace exporter {
namespace {

using absl::StrAppend;
using absl::StrCat;

// `path` is like "pmu_exporter show bundle".
void VisitCommands(const CommandHelp& command, const std::string& path,
                   absl::FunctionRef<void(const CommandHelp&, const std::string&)> visit) {
  visit(command, path);
  for (const CommandHelp& below : command.commands)
    VisitCommands(below, StrCat(path, " ", below.name), visit);
}

std::string Roff(absl::string_view text) {
  return absl::StrReplaceAll(text, {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}});
}

void AppendArguments(const CommandHelp& command, std::string& page) {
  for (const CommandHelp::Argument& argument : command.arguments) {
    StrAppend(&page, ".TP\n", argument.is_flag() ? "\\fB" : "\\fI", Roff(argument.name),
              argument.value.empty() ? "" : " \\fI", Roff(argument.value), "\\fR\n",
              Roff(argument.help), ".\n");
    if (!argument.default_value.empty())
      StrAppend(&page, "Default: ", Roff(argument.default_value), "\n");
  }
}

// Where this returns no words, the shell completes file names.
std::string WordsOfValue(const std::string& value) {
  return value == "LEVEL" ? "debug info warn error" : "";
}

}  // namespace

std::string ManPage(const CommandHelp& program) {
  std::string page = StrCat(".TH PMU_EXPORTER 1 \"\" \"pmu_exporter ", kVersion, R"("
.SH NAME
pmu_exporter \- Prometheus exporter for CPU performance counters
.SH SYNOPSIS
\fBpmu_exporter\fR [\fIOPTIONS\fR] [\fICOMMAND\fR]
.SH DESCRIPTION
)",
                            Roff(program.help), R"(
The daemon reloads its configuration on SIGHUP, and exits on SIGTERM or SIGINT.
.SH OPTIONS
)");
  AppendArguments(program, page);
  page += ".SH COMMANDS\n";
  VisitCommands(program, program.name, [&](const CommandHelp& command, const std::string& path) {
    if (!command.commands.empty()) return;
    StrAppend(&page, ".SS \"", Roff(path), "\"\n", Roff(command.help), ".\n");
    AppendArguments(command, page);
    if (!command.example.empty()) StrAppend(&page, ".PP\n", Roff(command.example), "\n");
  });
  return page + R"(.SH FILES
.TP
\fI/etc/pmu_exporter/exporter.yaml\fR
The configuration of the packaged service.
.TP
\fI/etc/default/pmu_exporter\fR
The command-line flags of the packaged service.
.TP
\fI/usr/share/doc/pmu_exporter/\fR
The manual.
.SH "SEE ALSO"
\fBperf\fR(1), \fBperf_event_open\fR(2), \fBprometheus\fR(1)
)";
}

std::string BashCompletion(const CommandHelp& program) {
  std::vector<std::string> paths;
  std::string of_commands;
  std::string of_values;
  VisitCommands(program, program.name, [&](const CommandHelp& command, const std::string& path) {
    paths.push_back(StrCat("'", path, "'"));
    std::string flags = "--help";
    std::string words;
    for (const CommandHelp& below : command.commands) StrAppend(&words, below.name, " ");
    for (const CommandHelp::Argument& argument : command.arguments) {
      if (argument.is_flag()) StrAppend(&flags, " ", argument.name);
      if (argument.value.empty()) continue;
      StrAppend(&of_values, "    '", path, " ", argument.name, "') offer='",
                WordsOfValue(argument.value), "' ;;\n");
    }
    StrAppend(&of_commands, "    '", path, "') offer='", words, "' flags='", flags, "' ;;\n");
  });
  return StrCat(R"(# shellcheck shell=bash
_pmu_exporter() {
  local place=pmu_exporter typed=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}
  local i word flags offer
  for ((i = 1; i < COMP_CWORD; i++)); do
    word=${COMP_WORDS[i]}
    [[ $word != -- ]] || return 0
    case "$place $word" in )",
                absl::StrJoin(paths, "|"), R"() place+=" $word" ;; esac
  done
  # bash makes three words of --flag=value.
  [[ $before != = ]] || before=${COMP_WORDS[COMP_CWORD - 2]}
  [[ $typed != = ]] || typed=
  case $place in
)",
                of_commands, R"(  esac
  [[ $typed != -* ]] || offer=$flags
  case "$place $before" in
)",
                of_values, R"(  esac
  COMPREPLY=()
  for word in $offer; do [[ $word != "$typed"* ]] || COMPREPLY+=("$word"); done
}
complete -o default -F _pmu_exporter pmu_exporter
)");
}

std::string ZshCompletion(const CommandHelp& program) {
  return StrCat("autoload -U +X bashcompinit && bashcompinit\n", BashCompletion(program));
}

}  // namespace exporter
