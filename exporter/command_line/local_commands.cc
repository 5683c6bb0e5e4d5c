#include "exporter/command_line/parser.h"

// The commands that do their work without a daemon.
namespace exporter {
namespace {

void AddEval(Parser& parser) {
  CLI::App& eval =
      parser.AddCommand(parser.program, "eval",
                        "Compute a bundle's metrics from counts that you supply, to try out its\n"
                        "formulas. Needs no PMU",
                        RunEval);
  eval.add_option("BUNDLE", parser.options.bundle,
                  "The name of a bundle, or the path of a bundle file")
      ->type_name("")
      ->required();
  eval.add_option("COUNTS", parser.options.names,
                  "The inputs, each as NAME=VALUE. NAME is one of the bundle's counters,\n"
                  "or seconds, packets, calls or host.NAME. For a counter, give its\n"
                  "increase with its scale already applied")
      ->type_name("");
  eval.add_flag("--json", parser.options.json, "Print JSON instead of text");
  parser.AddConfigFile(eval);
  parser.AddCpu(eval);
  eval.footer("Example: pmu_exporter eval inst-and-clock instructions=9e9 cycles=4e9 packets=2e7");
}

void AddImport(Parser& parser) {
  CLI::App& import =
      parser.AddCommand(parser.program, "import",
                        "Convert metrics from a CPU vendor's tables into a bundle file, and\n"
                        "print it. Hosts that use the bundle do not need the tables",
                        RunImport);
  import
      .add_option("METRIC", parser.options.names,
                  "A metric as the vendor names it (Memory_Bound) or as perf does\n"
                  "(tma_memory_bound), or a group of metrics (TopdownL2). To search for\n"
                  "one, use show metric")
      ->type_name("")
      ->delimiter(',')
      ->required();
  parser.AddEventTables(import);
  import
      .add_option("--cpu", parser.options.cpus,
                  "A CPU model that the bundle should support, such as sapphirerapids.\n"
                  "May be repeated. Default: this host's CPU")
      ->type_name("ID")
      ->delimiter(',')
      ->allow_extra_args(false);
  import.add_flag("--no-smt", parser.options.no_smt,
                  "Write the bundle only for hosts that have SMT (Hyper-Threading) off");
  parser.AddConfigFile(import);
  import.footer(
      "Example: pmu_exporter import TopdownL2 --event-tables perfmon --cpu sapphirerapids "
      ">level2.yaml");
}

void AddStat(Parser& parser) {
  CLI::App& stat =
      parser.AddCommand(parser.program, "stat",
                        "Run a command, count events for all of its threads and child\n"
                        "processes, and print a table for each bundle. Needs no daemon",
                        RunStat);
  stat.add_option("--bundle", parser.options.names,
                  "The name of a bundle, or the path of a bundle file. May be repeated.\n"
                  "Default: inst-and-clock, scheduler, page-faults")
      ->type_name("NAME")
      ->delimiter(',')
      ->allow_extra_args(false);
  stat.add_option("COMMAND", parser.options.command,
                  "The command to run, written after --. stat exits with the command's\n"
                  "exit status")
      ->type_name("");
  stat.add_flag("--verbose", parser.options.verbose,
                "Add a column for every counter, and the reason for every absent metric");
  stat.add_flag("--json", parser.options.json, "Print JSON instead of text");
  AddText(stat, "--output", parser.options.output_file, "FILE",
          "Write the results to this file. Default: standard output, after the\n"
          "command's own output");
  parser.AddConfigFile(stat);
  stat.footer("Example: pmu_exporter stat --bundle ./mine.yaml -- gzip -k big.txt");
}

}  // namespace

void AddCheckups(Parser& parser) {
  CLI::App& check =
      parser.AddCommand(parser.program, "check",
                        "Check a configuration and its bundles for errors, without starting the\n"
                        "daemon. Exits with 1 if there are any",
                        RunCheck);
  constexpr const char* kOrInstalled =
      "The configuration file. Default: /etc/pmu_exporter/exporter.yaml if it\n"
      "exists, and otherwise the built-in configuration";
  parser.AddConfigFile(check, kOrInstalled);
  parser.AddWebConfigFile(check);
  parser.AddCpu(check);
  check.footer("Example: pmu_exporter check --config.file exporter.yaml --cpu zen4 --strict");
  check.add_flag("--strict", parser.options.strict,
                 "Also fail if the CPU cannot count one of the configured bundles");
  parser.AddConfigFile(
      parser.AddCommand(parser.program, "doctor",
                        "Report what this host can count with the configuration, and how to fix\n"
                        "each problem. Run it as the daemon's user",
                        RunDoctor),
      kOrInstalled);
  CLI::App& selftest =
      parser.AddCommand(parser.program, "selftest",
                        "Run small workloads whose counts are known, and report whether each\n"
                        "bundle's numbers are right on this host. Exits with 1 if any is wrong",
                        RunSelftest);
  selftest
      .add_option("BUNDLE", parser.options.names,
                  "Names of bundles, or paths of bundle files. Default: all bundles")
      ->type_name("");
  selftest.add_flag("--json", parser.options.json, "Print JSON instead of text");
  parser.AddConfigFile(selftest, kOrInstalled);
}

void AddLocalCommands(Parser& parser) {
  AddEval(parser);
  AddImport(parser);
  AddStat(parser);
}

}  // namespace exporter
