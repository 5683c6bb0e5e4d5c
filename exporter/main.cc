#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <iostream>

#include "exporter/base/log.h"
#include "exporter/base/version.h"
#include "exporter/cli/commands.h"
#include "exporter/cli/manual.h"
#include "pmu/perf/privileges.h"

namespace exporter {
namespace {

class CommandLine {
 public:
  CommandLine() {
    app_.fallthrough();
    app_.require_subcommand(0, 1);
    app_.set_version_flag("--version", std::string("pmu_exporter ") + kVersion);
    AddDaemonOptions();
    AddLocalCommands();
    AddEval();
    AddImport();
    AddStat();
    AddRemoteCommands();
    AddHealth();
    AddOwnFolder();
    AddManual("--help-man", "Print the man page", ManPage);
    AddManual("--completion-script-bash", "Print a completion script for bash", BashCompletion);
    AddManual("--completion-script-zsh", "Print a completion script for zsh", ZshCompletion);
  }

  int Run(int argc, char** argv) {
    // Everything after "--" is the command for `stat`, whatever it looks like.
    char** const end = std::find(argv, argv + argc, std::string("--"));
    try {
      app_.parse(static_cast<int>(end - argv), argv);
      if (end != argv + argc) options_.command.insert(options_.command.end(), end + 1, argv + argc);
      if (!options_.command.empty() && !app_.got_subcommand("stat"))
        throw CLI::ExtrasError(options_.command);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : 1;
    }
    SetLogLevel(kLevels.at(log_level_));
    pmu::RaiseCapabilities();
    const int status = command_(options_);
    if (std::cout.flush()) return status;
    std::cerr << "cannot write to standard output: " << pmu::ErrorText(errno) << "\n";
    return std::max(status, 1);
  }

 private:
  using Command = std::function<int(const Options&)>;

  static inline const std::map<std::string, Level> kLevels = {{"debug", Level::kDebug},
                                                              {"info", Level::kInfo},
                                                              {"warn", Level::kWarn},
                                                              {"error", Level::kError}};

  CLI::App& AddCommand(CLI::App& parent, const char* name, const char* help,
                       const Command& command) {
    return *parent.add_subcommand(name, help)->callback([this, command] { command_ = command; });
  }

  static CLI::Option* AddText(CLI::App& app, const char* name, std::string& value, const char* type,
                              const char* help) {
    return app.add_option(name, value, help)->type_name(type)->capture_default_str()->take_last();
  }

  void AddConfigFile(
      CLI::App& app,
      const char* help = "The configuration file. Default: the built-in configuration") {
    AddText(app, "--config.file", options_.config_file, "FILE", help);
  }

  void AddWebConfigFile(CLI::App& app) {
    AddText(app, "--web.config.file", options_.web_config_file, "FILE",
            "A web.yml that sets up TLS and passwords, in the format of\n"
            "Prometheus's exporter-toolkit. Default: plain HTTP, with no password");
  }

  void AddCpu(CLI::App& app) {
    CLI::Option* cpu =
        AddText(app, "--cpu", options_.cpu, "ID",
                "Answer for this CPU model instead of the host's. Takes a name such as\n"
                "skylake-sp, or an ID such as GenuineIntel-6-55-7, AuthenticAMD-25-11\n"
                "or 0x41-0xd0c");
    app.add_flag("--no-smt", options_.no_smt,
                 "Assume that SMT (Hyper-Threading) is off on the CPU that --cpu names")
        ->needs(cpu);
  }

  void AddControlSocket(CLI::App& app) {
    AddText(app, "--control.socket", options_.control_socket, "PATH",
            "The Unix socket on which the daemon takes commands such as reload and\n"
            "stop");
  }

  void AddEval() {
    CLI::App& eval =
        AddCommand(app_, "eval",
                   "Compute a bundle's metrics from counts that you supply, to try out its\n"
                   "formulas. Needs no PMU",
                   RunEval);
    eval.add_option("BUNDLE", options_.bundle, "The name of a bundle, or the path of a bundle file")
        ->type_name("")
        ->required();
    eval.add_option("COUNTS", options_.names,
                    "The inputs, each as NAME=VALUE. NAME is one of the bundle's counters,\n"
                    "or seconds, packets, calls or host.NAME. For a counter, give its\n"
                    "increase with its scale already applied")
        ->type_name("");
    eval.add_flag("--json", options_.json, "Print JSON instead of text");
    AddConfigFile(eval);
    AddCpu(eval);
    eval.footer(
        "Example: pmu_exporter eval inst-and-clock instructions=9e9 cycles=4e9 packets=2e7");
  }

  void AddEventTables(CLI::App& app) {
    app.add_option("--event-tables", options_.event_tables,
                   "A folder of vendor tables: a copy of github.com/intel/perfmon or of\n"
                   "Linux's tools/perf/pmu-events. Arm's own tables give events, but no\n"
                   "metrics. May be repeated")
        ->type_name("DIR")
        ->allow_extra_args(false)
        ->check(CLI::ExistingDirectory.description(""));
  }

  void AddImport() {
    CLI::App& import =
        AddCommand(app_, "import",
                   "Convert metrics from a CPU vendor's tables into a bundle file, and\n"
                   "print it. Hosts that use the bundle do not need the tables",
                   RunImport);
    import
        .add_option("METRIC", options_.names,
                    "A metric as the vendor names it (Memory_Bound) or as perf does\n"
                    "(tma_memory_bound), or a group of metrics (TopdownL2). To search for\n"
                    "one, use show metric")
        ->type_name("")
        ->delimiter(',')
        ->required();
    AddEventTables(import);
    import
        .add_option("--cpu", options_.cpus,
                    "A CPU model that the bundle should support, such as sapphirerapids.\n"
                    "May be repeated. Default: this host's CPU")
        ->type_name("ID")
        ->delimiter(',')
        ->allow_extra_args(false);
    import.add_flag("--no-smt", options_.no_smt,
                    "Write the bundle only for hosts that have SMT (Hyper-Threading) off");
    AddConfigFile(import);
    import.footer(
        "Example: pmu_exporter import TopdownL2 --event-tables perfmon --cpu sapphirerapids "
        ">level2.yaml");
  }

  void AddStat() {
    CLI::App& stat = AddCommand(app_, "stat",
                                "Run a command, count events for all of its threads and child\n"
                                "processes, and print a table for each bundle. Needs no daemon",
                                RunStat);
    stat.add_option("--bundle", options_.names,
                    "The name of a bundle, or the path of a bundle file. May be repeated.\n"
                    "Default: inst-and-clock, scheduler, page-faults")
        ->type_name("NAME")
        ->delimiter(',')
        ->allow_extra_args(false);
    stat.add_option("COMMAND", options_.command,
                    "The command to run, written after --. stat exits with the command's\n"
                    "exit status")
        ->type_name("");
    stat.add_flag("--verbose", options_.verbose,
                  "Add a column for every counter, and the reason for every absent metric");
    stat.add_flag("--json", options_.json, "Print JSON instead of text");
    AddText(stat, "--output", options_.output_file, "FILE",
            "Write the results to this file. Default: standard output, after the\n"
            "command's own output");
    AddConfigFile(stat);
    stat.footer("Example: pmu_exporter stat --bundle ./mine.yaml -- gzip -k big.txt");
  }

  CLI::App& AddRemote(CLI::App& parent, const char* name, const char* help,
                      const std::string& request) {
    CLI::App& app = AddCommand(parent, name, help, [request](const Options& options) {
      return request == "statistics" ? RunShowStatistics(options)
                                     : RunControlCommand(request, options);
    });
    AddControlSocket(app);
    app.add_flag("--json", options_.json, "Print JSON instead of text");
    return app;
  }

  void AddRemoteCommands() {
    const auto add_names = [this](CLI::App& app) {
      app.add_option("BUNDLE", options_.names,
                     "Apply only to these bundles. Default: all bundles in use")
          ->type_name("");
    };
    AddRemote(*show_, "active-bundle",
              "List the bundles that the running daemon has on each target, with\n"
              "their events and statuses",
              "active");
    CLI::App& statistics =
        AddRemote(*show_, "statistics",
                  "Print the running daemon's figures for each bundle, covering the time\n"
                  "since the last start or reset",
                  "statistics");
    add_names(statistics);
    statistics.add_flag("--watch", options_.watch,
                        "Print the latest interval's figures every second, until Ctrl-C");
    statistics.add_flag("--verbose", options_.verbose,
                        "Add a column for every counter, and the reason for every absent metric");
    CLI::App& set =
        *app_.add_subcommand("set", "Change what the running daemon counts")->require_subcommand(1);
    CLI::App& bundle =
        AddRemote(set, "bundle",
                  "Replace a target's bundles in the running daemon, until the next\n"
                  "reload",
                  "set");
    bundle
        .add_option("NAME", options_.names,
                    "The bundles to count. To list the choices, use show bundle")
        ->type_name("")
        ->required();
    bundle.footer("Example: pmu_exporter set bundle topdown scheduler --target host");
    AddText(bundle, "--target", options_.target, "TARGET",
            "The target to change. Default: every target whose scope suits one of\n"
            "the bundles");
    add_names(AddRemote(app_, "start",
                        "Make the running daemon resume counting after stop. The figures of\n"
                        "show statistics start again from zero",
                        "start"));
    add_names(AddRemote(app_, "stop",
                        "Make the running daemon stop counting, which frees the PMU for tools\n"
                        "such as perf. show statistics keeps the last figures",
                        "stop"));
    add_names(AddRemote(app_, "reset",
                        "Set the figures of show statistics back to zero. The counters in\n"
                        "/metrics are not affected",
                        "reset"));
    AddRemote(app_, "reload",
              "Make the running daemon read its configuration and bundles again. If\n"
              "they have an error, the daemon keeps the old configuration",
              "reload");
  }

  void AddHealth() {
    CLI::App& health =
        AddCommand(app_, "health",
                   "Check the daemon on this host, and exit with 0 if it is healthy or 1\n"
                   "if not. Works with or without TLS",
                   RunHealth);
    health.add_option("--port", options_.health_port, "The daemon's HTTP port on 127.0.0.1")
        ->type_name("PORT")
        ->check(CLI::Range(1, 65535).description(""))
        ->envname("PMU_HEALTH_PORT")
        ->capture_default_str();
    health.add_flag("--ready", options_.asks_readiness,
                    "Check readiness instead of health: whether the daemon has finished\n"
                    "starting and opened its events");
    AddControlSocket(health);
  }

  void AddOwnFolder() {
    CLI::App& own =
        AddCommand(app_, "own-folder",
                   "Change the owner of a folder. The Helm chart's init container uses\n"
                   "this, because the image has no chown",
                   RunOwnFolder);
    own.add_option("UID", options_.owner, "The numeric user ID of the new owner")
        ->type_name("")
        ->required();
    own.add_option("DIR", options_.folder, "The folder to change")->type_name("")->required();
  }

  void AddManual(const char* flag, const char* help, std::string (*write)(const CommandHelp&)) {
    app_.add_flag_callback(
        flag, [this, write] { throw CLI::CallForVersion(write(HelpOf(app_)), 0); }, help);
  }

  static CommandHelp HelpOf(const CLI::App& app) {
    CommandHelp command{app.get_name(), app.get_description(), app.get_footer()};
    for (const CLI::Option* option : app.get_options()) {
      if (option == app.get_help_ptr()) continue;
      const bool has_value = option->nonpositional() && option->get_expected_max() > 0;
      command.arguments.push_back({option->get_name(), has_value ? option->get_type_name() : "",
                                   option->get_description(),
                                   has_value ? option->get_default_str() : ""});
    }
    for (const CLI::App* below : app.get_subcommands({}))
      command.commands.push_back(HelpOf(*below));
    return command;
  }

  void AddDaemonOptions() {
    AddConfigFile(app_);
    app_.add_option("--web.listen-address", options_.listen_addresses,
                    "The address on which to serve HTTP. May be repeated. If HOST is left\n"
                    "out, the daemon listens on all IPv4 and IPv6 addresses")
        ->type_name("[HOST]:PORT")
        ->default_str(options_.listen_addresses[0])
        ->allow_extra_args(false);
    app_.add_option("--web.allow", options_.allowed_networks,
                    "Answer only clients in this network, such as 10.0.0.0/8. May be\n"
                    "repeated. Health checks are answered for any client. Default: all\n"
                    "networks")
        ->type_name("CIDR")
        ->delimiter(',')
        ->allow_extra_args(false);
    AddWebConfigFile(app_);
    AddControlSocket(app_);
    AddText(app_, "--path.procfs", options_.roots.proc, "DIR", "Where procfs is mounted")
        ->check(CLI::ExistingDirectory.description(""));
    AddText(app_, "--path.sysfs", options_.roots.sys, "DIR", "Where sysfs is mounted")
        ->check(CLI::ExistingDirectory.description(""));
    AddText(app_, "--path.rootfs", options_.roots.root, "DIR",
            "Where the host's root file system is mounted. Pod names are read from\n"
            "var/log below it")
        ->check(CLI::ExistingDirectory.description(""));
    AddText(app_, "--log.level", log_level_, "LEVEL",
            "The least severe messages to log: debug, info, warn or error")
        ->transform(CLI::IsMember(kLevels, CLI::ignore_case).description(""));
  }

  void AddLocalCommands() {
    CLI::App& check =
        AddCommand(app_, "check",
                   "Check a configuration and its bundles for errors, without starting the\n"
                   "daemon. Exits with 1 if there are any",
                   RunCheck);
    constexpr const char* kOrInstalled =
        "The configuration file. Default: /etc/pmu_exporter/exporter.yaml if it\n"
        "exists, and otherwise the built-in configuration";
    AddConfigFile(check, kOrInstalled);
    AddWebConfigFile(check);
    AddCpu(check);
    check.footer("Example: pmu_exporter check --config.file exporter.yaml --cpu zen4 --strict");
    check.add_flag("--strict", options_.strict,
                   "Also fail if the CPU cannot count one of the configured bundles");
    AddConfigFile(
        AddCommand(app_, "doctor",
                   "Report what this host can count with the configuration, and how to fix\n"
                   "each problem. Run it as the daemon's user",
                   RunDoctor),
        kOrInstalled);
    CLI::App& selftest =
        AddCommand(app_, "selftest",
                   "Run small workloads whose counts are known, and report whether each\n"
                   "bundle's numbers are right on this host. Exits with 1 if any is wrong",
                   RunSelftest);
    selftest
        .add_option("BUNDLE", options_.names,
                    "Names of bundles, or paths of bundle files. Default: all bundles")
        ->type_name("");
    selftest.add_flag("--json", options_.json, "Print JSON instead of text");
    AddConfigFile(selftest, kOrInstalled);
    show_ = app_.add_subcommand(
                    "show",
                    "Look up bundles, sources, events and vendor metrics, or show what the\n"
                    "running daemon counts")
                ->require_subcommand(1);
    AddLookup("bundle",
              "List all bundles with their status on this host, or show the events\n"
              "and formulas of the named bundles",
              RunShowBundle, "Names of bundles, or paths of bundle files");
    AddLookup("source",
              "List the sources of events, such as the kernel's PMUs, or show the\n"
              "events and instances of the named sources",
              RunShowSource, "Names of sources, like cpu or msr");
    AddLookup("event", "List the known events, or look up events by name, pattern or code",
              RunShowEvent,
              "Event names, patterns like 'mem_load*', or codes like 0x728 or\n"
              "event=0x28,umask=7");
    CLI::App& metric =
        AddCommand(*show_, "metric",
                   "Search the metrics in a CPU vendor's tables. Without a pattern, list\n"
                   "the top-down tree and then all other metrics",
                   RunShowMetric);
    metric
        .add_option("PATTERN", options_.names,
                    "A metric's name, a pattern like 'port*', or any part of a name, group\n"
                    "or description")
        ->type_name("");
    metric.add_flag("--json", options_.json, "Print JSON instead of text");
    AddConfigFile(metric);
    AddCpu(metric);
    AddEventTables(metric);
    metric.footer(
        "Example: pmu_exporter show metric 'memory bound' --event-tables perfmon --cpu "
        "sapphirerapids");
  }

  void AddLookup(const char* name, const char* help, const Command& command, const char* names) {
    CLI::App& lookup = AddCommand(*show_, name, help, command);
    lookup.add_option("NAME", options_.names, names)->type_name("");
    lookup.add_flag("--verbose", options_.verbose,
                    name == std::string("event") ? "Has no effect, as the list has every detail"
                                                 : "Show the details of each, not just a list");
    lookup.add_flag("--json", options_.json, "Print JSON instead of text");
    AddConfigFile(lookup);
    AddCpu(lookup);
    AddEventTables(lookup);
  }

  CLI::App app_{
      "Exports CPU performance counters to Prometheus. Without a subcommand, runs the daemon.\n"
      "A bundle is a set of events with the metrics computed from them. A target selects the\n"
      "CPUs, threads, cgroups or other things for which its bundles are counted.",
      "pmu_exporter"};
  CLI::App* show_ = nullptr;
  Options options_;
  std::string log_level_ = "info";
  Command command_ = RunDaemon;
};

}  // namespace
}  // namespace exporter

int main(int argc, char** argv) { return exporter::CommandLine().Run(argc, argv); }
