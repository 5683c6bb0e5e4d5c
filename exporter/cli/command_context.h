#pragma once

#include "absl/status/statusor.h"
#include "exporter/cli/text_table.h"
#include "exporter/config/config.h"
#include "exporter/daemon/daemon.h"
#include "exporter/import/tables/import_cpu.h"
#include "exporter/plan/host.h"
#include "pmu/workloads/workload.h"

namespace exporter {

// The configuration and host for a subcommand that needs no daemon.
struct CommandContext {
  Config config;
  Host host;  // This machine, or the CPU that --cpu names.
};

absl::StatusOr<CommandContext> LoadCommandContext(const Options& options);
absl::StatusOr<CommandContext> MakeCommandContext(Config config, const Options& options);

// For `import` and `show metric`. Without `cpus`, it takes this machine's.
absl::StatusOr<std::vector<ImportCpu>> LoadImportCpus(const Options& options,
                                                      std::vector<std::string> cpus);

// For `check`, `doctor` and `selftest`: takes the file of the package if none is named and that one
// is there.
Options WithInstalledConfig(Options options);
void PrintWhichConfig(const Options& options);

// The report of `doctor`: what this host offers, what the configuration needs, and how to fix it.
std::string Diagnose(const CommandContext& context, pmu::Kernel& kernel, pmu::Workbench& workbench,
                     const Style& style);

// Prints the message to standard error, and returns the exit status.
int Fail(const absl::Status& status);

// A bundle of the library, or the file that a name with a slash or a YAML ending points to.
absl::StatusOr<std::shared_ptr<const Bundle>> FindBundleOrFile(BundleLibrary& library,
                                                               const std::string& name);

// Gives text like "0x728".
std::string HexText(std::uint64_t number);

}  // namespace exporter
