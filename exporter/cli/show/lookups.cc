#include "exporter/cli/commands.h"

// The subcommands of `show` that need no daemon.
namespace exporter {
namespace {

void AddLookup(Parser& parser, CLI::App& show, const char* name, const char* help,
               const Parser::Command& command, const char* names) {
  CLI::App& lookup = parser.AddCommand(show, name, help, command);
  parser.AddNames(lookup, "NAME", names);
  lookup.add_flag("--verbose", parser.options.verbose, "Show the details of each, not just a list");
  parser.AddJson(lookup);
  parser.AddConfigFile(lookup);
  parser.AddCpu(lookup);
  parser.AddEventTables(lookup);
}

}  // namespace

void AddLookups(Parser& parser, CLI::App& show) {
  AddLookup(parser, show, "bundle",
            "List all bundles with their status on this host, or show the events\n"
            "and formulas of the named bundles",
            RunShowBundle, "Names of bundles, or paths of bundle files");
  AddLookup(parser, show, "source",
            "List the sources of events, such as the kernel's PMUs, or show the\n"
            "events and instances of the named sources",
            RunShowSource, "Names of sources, like cpu or msr");
  AddLookup(parser, show, "event",
            "List the known events, or look up events by name, pattern or code", RunShowEvent,
            "Event names, patterns like 'mem_load*', or codes like 0x728 or\n"
            "event=0x28,umask=7");
  CLI::App& metric =
      parser.AddCommand(show, "metric",
                        "Search the metrics in a CPU vendor's tables. Without a pattern, list\n"
                        "the top-down tree and then all other metrics",
                        RunShowMetric);
  parser.AddNames(metric, "PATTERN",
                  "A metric's name, a pattern like 'port*', or any part of a name, group\n"
                  "or description");
  parser.AddJson(metric);
  parser.AddConfigFile(metric);
  parser.AddCpu(metric);
  parser.AddEventTables(metric);
  metric.footer(
      "Example: pmu_exporter show metric 'memory bound' --event-tables perfmon --cpu "
      "sapphirerapids");
}

}  // namespace exporter
