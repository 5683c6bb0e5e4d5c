#include "exporter/cli/commands.h"

#include "absl/time/time.h"
#include "exporter/cli/measure/task_count.h"
#include "pmu/base/text.h"

namespace exporter {

CLI::Option* AddText(CLI::App& app, const char* name, std::string& value, const char* type,
                     const char* help) {
  return app.add_option(name, value, help)->type_name(type)->capture_default_str()->take_last();
}

CLI::App& Parser::AddCommand(CLI::App& parent, const char* name, const char* help,
                             const Command& run) {
  return *parent.add_subcommand(name, help)->callback([this, run] { command = run; });
}

void Parser::AddConfigFile(CLI::App& app, const char* help) {
  AddText(app, "--config.file", options.config_file, "FILE", help);
}

void Parser::AddWebConfigFile(CLI::App& app) {
  AddText(app, "--web.config.file", options.web_config_file, "FILE",
          "A web.yml that sets up TLS and passwords, in the format of\n"
          "Prometheus's exporter-toolkit. Default: plain HTTP, with no password");
}

void Parser::AddCpu(CLI::App& app) {
  CLI::Option* cpu =
      AddText(app, "--cpu", options.cpu, "ID",
              "Answer for this CPU model instead of the host's. Takes a name such as\n"
              "skylake-sp, or an ID such as GenuineIntel-6-55-7, AuthenticAMD-25-11\n"
              "or 0x41-0xd0c");
  app.add_flag("--no-smt", options.no_smt,
               "Assume that SMT (Hyper-Threading) is off on the CPU that --cpu names")
      ->needs(cpu);
}

void Parser::AddControlSocket(CLI::App& app) {
  // CLI11 would take an empty path for an option that was not given.
  app.add_option_function<std::string>(
         "--control.socket", [this](const std::string& path) { options.control_socket = path; },
         "The Unix socket on which the daemon takes commands such as reload and\n"
         "stop. A user who cannot make the default one gets a private one in /tmp")
      ->type_name("PATH")
      ->default_str(kDefaultControlSocket)
      ->take_last();
}

CLI::Option* Parser::AddBundles(CLI::App& app, const char* help) {
  return app.add_option("--bundle", options.names, help)
      ->type_name("NAME")
      ->delimiter(',')
      ->allow_extra_args(false);
}

void Parser::AddCommandToRun(CLI::App& app, const char* help) {
  app.add_option("COMMAND", options.command, help)->type_name("");
}

CLI::Option* Parser::AddDuration(CLI::App& app, const char* help) {
  const auto read = [this](const std::string& text) {
    absl::Duration duration;
    if (!absl::ParseDuration(text, &duration) || duration < absl::Milliseconds(100) ||
        duration > absl::Hours(24)) {
      throw CLI::ValidationError(
          "--duration", "expected a time from 100ms to 24h, like 30s, found " + pmu::Quoted(text));
    }
    options.duration = absl::ToChronoNanoseconds(duration);
  };
  return app.add_option_function<std::string>("--duration", read, help)->type_name("TIME");
}

CLI::Option* Parser::AddRepeats(CLI::App& app, const char* help) {
  return app
      .add_option_function<int>(
          "-r,--repeat", [this](int runs) { options.repeats = runs; }, help)
      ->type_name("N")
      ->check(CLI::Range(1, CommandRuns::kMost).description(""));
}

CLI::Option* Parser::AddOutput(CLI::App& app, const char* help) {
  return AddText(app, "-o,--output", options.output_file, "FILE", help)
      ->transform([](const std::string& path) { return path == "-" ? "/dev/stdout" : path; });
}

void Parser::AddEventTables(CLI::App& app) {
  app.add_option("--event-tables", options.event_tables,
                 "A folder of vendor tables: a copy of github.com/intel/perfmon or of\n"
                 "Linux's tools/perf/pmu-events. Arm's own tables give events, but no\n"
                 "metrics. May be repeated")
      ->type_name("DIR")
      ->allow_extra_args(false)
      ->check(CLI::ExistingDirectory.description(""));
}

}  // namespace exporter
