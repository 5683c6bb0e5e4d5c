#include <iostream>

#include "exporter/cli/command_context.h"
#include "exporter/cli/commands.h"
#include "exporter/import/importer.h"

namespace exporter {
namespace {

ExitStatus RunImport(const Options& options) {
  PMU_ASSIGN_OR_RETURN(std::vector<ImportCpu> cpus, LoadImportCpus(options, options.cpus));
  PMU_ASSIGN_OR_RETURN(const ImportedBundle bundle,
                       Importer(std::move(cpus), !options.no_smt).Import(options.names));
  for (const std::string& reason : bundle.left_out) std::cerr << reason << "\n";
  std::cout << bundle.text;
  return 0;
}

}  // namespace

void AddImport(Parser& parser) {
  CLI::App& import =
      parser.AddCommand(parser.program, "import",
                        "Convert metrics from a CPU vendor's tables into a bundle file, and\n"
                        "print it. Hosts that use the bundle do not need the tables",
                        RunImport);
  parser
      .AddNames(import, "METRIC",
                "A metric as the vendor names it (Memory_Bound) or as perf does\n"
                "(tma_memory_bound), or a group of metrics (TopdownL2). To search for\n"
                "one, use show metric")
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

}  // namespace exporter
