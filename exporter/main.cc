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
    AddManual("--completion-script-bash", "Print the completion for bash", BashCompletion);
    AddManual("--completion-script-zsh", "Print the completion for zsh", ZshCompletion);
  }

  int Run(int argc, char** argv) {
    // All after "--" is the command for `stat`, whatever it looks like.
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

  void AddConfigFile(CLI::App& app,
                     const char* help = "The configuration; without it, the built-in one") {
    AddText(app, "--config.file", options_.config_file, "FILE", help);
  }

  void AddWebConfigFile(CLI::App& app) {
    AddText(app, "--web.config.file", options_.web_config_file, "FILE",
            "TLS and passwords, in the format of Prometheus's exporter-toolkit");
  }

  void AddCpu(CLI::App& app) {
    CLI::Option* cpu =
        AddText(app, "--cpu", options_.cpu, "ID",
                "Answer for another CPU: a name such as skylake-sp, or GenuineIntel-6-55-7, "
                "AuthenticAMD-25-11, 0x41-0xd0c");
    app.add_flag("--no-smt", options_.no_smt, "Take SMT to be off on that CPU")->needs(cpu);
  }

  void AddControlSocket(CLI::App& app) {
    AddText(app, "--control.socket", options_.control_socket, "PATH",
            "The daemon's socket for commands");
  }

  void AddEval() {
    CLI::App& eval =
        AddCommand(app_, "eval",
                   "Compute a bundle's metrics from counts that you give. Needs no PMU", RunEval);
    eval.add_option("BUNDLE", options_.bundle, "A bundle's name or file")
        ->type_name("")
        ->required();
    eval.add_option("COUNTS", options_.names,
                    "Each NAME=VALUE: the increase of a counter after its scale, or seconds, "
                    "packets, calls or host.NAME")
        ->type_name("");
    eval.add_flag("--json", options_.json, "Print JSON");
    AddConfigFile(eval);
    AddCpu(eval);
    eval.footer(
        "Example: pmu_exporter eval inst-and-clock instructions=9e9 cycles=4e9 packets=2e7");
  }

  void AddEventTables(CLI::App& app) {
    app.add_option("--event-tables", options_.event_tables,
                   "A copy of intel/perfmon, Linux's pmu-events or Arm's tables; may be repeated")
        ->type_name("DIR")
        ->allow_extra_args(false)
        ->check(CLI::ExistingDirectory.description(""));
  }

  void AddImport() {
    CLI::App& import =
        AddCommand(app_, "import",
                   "Print a bundle of the vendor's metrics, which then needs no tables", RunImport);
    import
        .add_option("METRIC", options_.names,
                    "The vendor's name, perf's or a group's, like Memory_Bound, tma_memory_bound "
                    "or TopdownL2")
        ->type_name("")
        ->delimiter(',')
        ->required();
    AddEventTables(import);
    import
        .add_option("--cpu", options_.cpus,
                    "A CPU that gets a variant; may be repeated. Default: this machine's")
        ->type_name("ID")
        ->delimiter(',')
        ->allow_extra_args(false);
    import.add_flag("--no-smt", options_.no_smt, "Write variants only for hosts with SMT off");
    AddConfigFile(import);
    import.footer(
        "Example: pmu_exporter import TopdownL2 --event-tables perfmon --cpu sapphirerapids "
        ">level2.yaml");
  }

  void AddStat() {
    CLI::App& stat = AddCommand(
        app_, "stat",
        "Count a command with its threads and children, and print the tables. Needs no daemon",
        RunStat);
    stat.add_option("--bundle", options_.names,
                    "A bundle's name or file; may be repeated. Default: inst-and-clock, scheduler, "
                    "page-faults")
        ->type_name("NAME")
        ->delimiter(',')
        ->allow_extra_args(false);
    stat.add_option("COMMAND", options_.command,
                    "The command, after --. Its exit status is returned")
        ->type_name("");
    stat.add_flag("--verbose", options_.verbose, "Add a column for every counter");
    stat.add_flag("--json", options_.json, "Print JSON");
    AddText(stat, "--output", options_.output_file, "FILE",
            "Write the figures there, apart from the command's own output");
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
    app.add_flag("--json", options_.json, "Print JSON");
    return app;
  }

  void AddRemoteCommands() {
    const auto add_names = [this](CLI::App& app) {
      app.add_option("BUNDLE", options_.names, "Only these bundles; without any, all")
          ->type_name("");
    };
    AddRemote(*show_, "active-bundle",
              "What the daemon counts on which target, with events and status", "active");
    CLI::App& statistics =
        AddRemote(*show_, "statistics", "The daemon's figures since start or reset", "statistics");
    add_names(statistics);
    statistics.add_flag("--watch", options_.watch,
                        "Redraw each second with the latest interval, until Ctrl-C");
    statistics.add_flag("--verbose", options_.verbose, "Add a column for every counter");
    CLI::App& set =
        *app_.add_subcommand("set", "Change what the daemon counts")->require_subcommand(1);
    CLI::App& bundle =
        AddRemote(set, "bundle", "Swap a target's bundles until the next reload", "set");
    bundle.add_option("NAME", options_.names, "Bundles, as listed by: show bundle")
        ->type_name("")
        ->required();
    AddText(bundle, "--target", options_.target, "TARGET",
            "Only this target; without it, each that the bundles suit");
    add_names(AddRemote(app_, "start", "Resume counting after stop, with a new table", "start"));
    add_names(AddRemote(app_, "stop",
                        "Close the daemon's groups, which frees the PMU, and keep the last table",
                        "stop"));
    add_names(AddRemote(app_, "reset",
                        "Zero the table of show statistics. Prometheus counters do not fall",
                        "reset"));
    AddRemote(app_, "reload",
              "Have the daemon read its files again. After a fault the old ones stay in force",
              "reload");
  }

  void AddHealth() {
    CLI::App& health = AddCommand(
        app_, "health", "Exit with 0 if the daemon on this host is healthy, with or without TLS",
        RunHealth);
    health.add_option("--port", options_.health_port, "The daemon's port")
        ->type_name("PORT")
        ->check(CLI::Range(1, 65535).description(""))
        ->envname("PMU_HEALTH_PORT")
        ->capture_default_str();
    health.add_flag("--ready", options_.asks_readiness, "Ask whether its groups are open instead");
    AddControlSocket(health);
  }

  void AddOwnFolder() {
    CLI::App& own =
        AddCommand(app_, "own-folder", "Give a folder to a user, in the image, which has no chown",
                   RunOwnFolder);
    own.add_option("UID", options_.owner, "The user's number")->type_name("")->required();
    own.add_option("DIR", options_.folder, "The folder")->type_name("")->required();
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
                    "Where to serve HTTP; may be repeated. Without a host, IPv4 and IPv6")
        ->type_name("[HOST]:PORT")
        ->default_str(options_.listen_addresses[0])
        ->allow_extra_args(false);
    app_.add_option("--web.allow", options_.allowed_networks,
                    "Answer only these networks, like 10.0.0.0/8; may be repeated. Health checks "
                    "are always answered")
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
            "Where the host's root is mounted, for pods' names in var/log")
        ->check(CLI::ExistingDirectory.description(""));
    AddText(app_, "--log.level", log_level_, "LEVEL", "debug, info, warn or error")
        ->transform(CLI::IsMember(kLevels, CLI::ignore_case).description(""));
  }

  void AddLocalCommands() {
    CLI::App& check =
        AddCommand(app_, "check",
                   "Find faults in a configuration and its bundles, without starting", RunCheck);
    constexpr const char* kOrInstalled =
        "The configuration; without it /etc/pmu_exporter/exporter.yaml, or else the built-in one";
    AddConfigFile(check, kOrInstalled);
    AddWebConfigFile(check);
    AddCpu(check);
    check.add_flag("--strict", options_.strict, "Also fail on a bundle that the CPU cannot count");
    AddConfigFile(
        AddCommand(app_, "doctor",
                   "Examine this host and the configuration, and say how to fix what is wrong",
                   RunDoctor),
        kOrInstalled);
    CLI::App& selftest = AddCommand(app_, "selftest",
                                    "Run workloads with known answers, and say for each bundle "
                                    "whether its numbers are right here",
                                    RunSelftest);
    selftest
        .add_option("BUNDLE", options_.names,
                    "Names of bundles, or paths of bundle files; without any, all")
        ->type_name("");
    selftest.add_flag("--json", options_.json, "Print JSON");
    AddConfigFile(selftest, kOrInstalled);
    show_ = app_.add_subcommand("show",
                                "Look up bundles, sources, events and metrics, or ask the daemon")
                ->require_subcommand(1);
    AddLookup("bundle", "List bundles, or show the events and formulas of those named",
              RunShowBundle, "Names of bundles, or paths of bundle files");
    AddLookup("source", "List the kernel's PMUs, or show the events and instances of those named",
              RunShowSource, "Names of sources, like cpu or msr");
    AddLookup("event", "List events, or look them up", RunShowEvent,
              "Names, patterns like 'mem_load*', or codes like 0x728 or event=0x28,umask=7");
    CLI::App& metric = AddCommand(
        *show_, "metric", "Search the vendor's metrics, and show its top-down tree", RunShowMetric);
    metric
        .add_option(
            "PATTERN", options_.names,
            "A metric's name, a pattern like 'port*', or any part of a name, group or description")
        ->type_name("");
    metric.add_flag("--json", options_.json, "Print JSON");
    AddConfigFile(metric);
    AddCpu(metric);
    AddEventTables(metric);
  }

  void AddLookup(const char* name, const char* help, const Command& command, const char* names) {
    CLI::App& lookup = AddCommand(*show_, name, help, command);
    lookup.add_option("NAME", options_.names, names)->type_name("");
    lookup.add_flag("--verbose", options_.verbose, "Show every one in full");
    lookup.add_flag("--json", options_.json, "Print JSON");
    AddConfigFile(lookup);
    AddCpu(lookup);
    AddEventTables(lookup);
  }

  CLI::App app_{
      "Exports CPU performance counters to Prometheus. Without a subcommand it runs the daemon.",
      "pmu_exporter"};
  CLI::App* show_ = nullptr;
  Options options_;
  std::string log_level_ = "info";
  Command command_ = RunDaemon;
};

}  // namespace
}  // namespace exporter

int main(int argc, char** argv) { return exporter::CommandLine().Run(argc, argv); }
