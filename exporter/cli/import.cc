#include <iostream>

#include "exporter/cli/command_context.h"
#include "exporter/cli/commands.h"
#include "exporter/import/importer.h"

namespace exporter {

int RunImport(const Options& options) {
  absl::StatusOr<std::vector<ImportCpu>> cpus = LoadImportCpus(options, options.cpus);
  if (!cpus.ok()) return Fail(cpus.status());
  const absl::StatusOr<ImportedBundle> bundle =
      Importer(*std::move(cpus), !options.no_smt).Import(options.names);
  if (!bundle.ok()) return Fail(bundle.status());
  for (const std::string& reason : bundle->left_out) std::cerr << reason << "\n";
  std::cout << bundle->text;
  return 0;
}

}  // namespace exporter
