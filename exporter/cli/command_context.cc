#include "exporter/cli/command_context.h"

#include <sys/stat.h>

#include <iostream>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"
#include "pmu/perf/descriptor_budget.h"

namespace exporter {
namespace {

constexpr const char* kInstalled = "/etc/pmu_exporter/exporter.yaml";

}  // namespace

absl::StatusOr<CommandContext> LoadCommandContext(const Options& options) {
  PMU_ASSIGN_OR_RETURN(Config config, LoadConfig(options.config_file));
  return MakeCommandContext(std::move(config), options);
}

absl::StatusOr<CommandContext> MakeCommandContext(Config config, const Options& options) {
  pmu::RaiseDescriptorLimit();
  config.event_tables.insert(config.event_tables.begin(), options.event_tables.begin(),
                             options.event_tables.end());
  PMU_ASSIGN_OR_RETURN(Host host, ReadHost(config, options.roots, {options.cpu, !options.no_smt}));
  return CommandContext{std::move(config), std::move(host)};
}

absl::StatusOr<std::vector<ImportCpu>> LoadImportCpus(const Options& options,
                                                      std::vector<std::string> cpus) {
  PMU_ASSIGN_OR_RETURN(const Config config, LoadConfig(options.config_file));
  std::vector<std::string> folders = options.event_tables;
  folders.insert(folders.end(), config.event_tables.begin(), config.event_tables.end());
  if (folders.empty()) {
    return pmu::Invalid(
        "the vendors' metrics are not built in. Download github.com/intel/perfmon, or Linux's "
        "tools/perf/pmu-events, and pass its folder with --event-tables DIR");
  }
  if (cpus.empty()) cpus = {pmu::ReadCpuId(options.roots, 0).ToString()};
  std::vector<ImportCpu> all;
  for (const std::string& cpu : cpus) {
    PMU_ASSIGN_OR_RETURN(std::vector<ImportCpu> kinds,
                         ReadImportCpus(*config.catalog, cpu, folders));
    for (ImportCpu& kind : kinds) {
      const auto is_same = [&](const ImportCpu& other) { return other.Name() == kind.Name(); };
      if (std::ranges::none_of(all, is_same)) all.push_back(std::move(kind));
    }
  }
  return all;
}

Options WithInstalledConfig(Options options) {
  // A file that this user may not look at is still the one that the daemon would read.
  struct stat status {};
  if (options.config_file.empty() && (::lstat(kInstalled, &status) == 0 || errno == EACCES))
    options.config_file = kInstalled;
  return options;
}

void PrintWhichConfig(const Options& options) {
  std::cout << "Configuration: "
            << (options.config_file.empty()
                    ? absl::StrCat("the built-in one, as there is no ", kInstalled)
                    : pmu::Printable(options.config_file))
            << "\n";
}

int Fail(const absl::Status& status) {
  std::cerr << Style().Paragraph(status.message());
  return 1;
}

absl::StatusOr<std::shared_ptr<const Bundle>> FindBundleOrFile(BundleLibrary& library,
                                                               const std::string& name) {
  if (!absl::StrContains(name, '/') && !IsYamlName(name)) return library.Find(name);
  return library.AddFile(name);
}

std::string HexText(std::uint64_t number) { return absl::StrCat("0x", absl::Hex(number)); }

}  // namespace exporter
