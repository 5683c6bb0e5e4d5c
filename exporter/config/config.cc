#include "exporter/config/config.h"

#include "exporter/config/builtin.h"
#include "exporter/config/selectors.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"
#include "pmu/base/user_paths.h"

namespace exporter {
namespace {

constexpr std::size_t kMaxTargets = 256;

std::vector<std::string> ReadDirectories(YamlReader& reader, const Node* node) {
  constexpr std::size_t kMaxDirectories = 32;
  std::vector<std::string> directories;
  for (const Node* item : reader.Items(node)) {
    if (directories.size() == kMaxDirectories) {
      reader.Fail(*item, "more than ", kMaxDirectories, " folders; merge some");
      break;
    }
    if (!reader.NextPart()) break;
    directories.push_back(reader.Path(item));
    if (!reader.status().ok()) {
      directories.pop_back();
      continue;
    }
    if (const absl::Status error = pmu::ListUserFiles(directories.back()).status(); !error.ok()) {
      reader.Fail(*item, "cannot read the folder ", pmu::Quoted(directories.back()), ": ",
                  error.message(), "; a relative path starts from this file's folder");
      directories.pop_back();
    }
  }
  return directories;
}

void ReadSettings(YamlReader& reader, Config& config) {
  const auto setting = [&](const char* key) {
    reader.NextPart();
    return reader.root().Find(key);
  };
  config.min_interval = reader.Duration(setting("min_interval"), {}, config.min_interval);
  config.window = reader.Duration(setting("window"), {}, config.window);
  config.discovery_interval = reader.Duration(
      setting("discovery_interval"), std::chrono::milliseconds(10), config.discovery_interval);
  config.linger = reader.Duration(setting("linger"), {}, config.linger);
  config.raw_counts = reader.Boolean(setting("raw_counts"), false);
  config.exclude_guests = reader.Boolean(setting("exclude_guests"), false);
  config.start_check = reader.Boolean(setting("start_check"), true);
  config.probe_socket = reader.SocketPath(setting("probe_socket"), config.probe_socket);
  config.event_tables = ReadDirectories(reader, setting("event_tables"));
}

void ReadTargets(YamlReader& reader, Config& config) {
  reader.NextPart();
  const Node& targets =
      reader.Required(reader.root(), "targets", "{host: {cpus: all, bundles: [scheduler]}}");
  for (const auto& [key, value] : reader.Entries(&targets)) {
    if (!reader.NextPart()) return;
    if (config.targets.size() == kMaxTargets)
      return reader.Fail(*key, "more than ", kMaxTargets, " targets; merge some");
    config.targets.push_back(ReadTarget(reader, *key, *value, config.library));
    config.excluded_cpus.push_back(config.targets.back().exclude_cpus);
    WarnIfRegionsAreTaken(reader, *key, config.targets);
  }
}

absl::StatusOr<FaultyConfig> ParseWithFaults(const std::string& path, const std::string& text,
                                             std::size_t most_faults) {
  PMU_ASSIGN_OR_RETURN(const pmu::Catalog* catalog, BuiltinCatalog());
  Config config{.catalog = catalog, .library = BundleLibrary(*catalog)};
  YamlReader reader(path, text, most_faults);
  const Node& root = reader.root();
  if (root.Find("counters") != nullptr) {
    reader.Fail(
        root,
        "this is a bundle, not a configuration; put it in a folder that is listed in bundle_dirs");
  }
  reader.Entries(&root);
  PMU_RETURN_IF_ERROR(reader.status());
  reader.ExpectKeys(
      root, {"bundle_dirs", "event_tables", "min_interval", "window", "discovery_interval",
             "linger", "raw_counts", "exclude_guests", "start_check", "probe_socket", "targets"});
  ReadSettings(reader, config);
  reader.NextPart();
  const std::vector<std::string> bundle_dirs = ReadDirectories(reader, root.Find("bundle_dirs"));
  std::vector<std::string> faults = reader.faults();
  const std::size_t of_settings = faults.size();
  for (const std::string& directory : bundle_dirs) {
    if (faults.size() < most_faults) config.library.AddDirectory(directory, most_faults, faults);
  }
  if (faults.size() < most_faults) ReadTargets(reader, config);
  const std::span of_targets = std::span(reader.faults()).subspan(of_settings);
  faults.insert(faults.end(), of_targets.begin(), of_targets.end());
  config.warnings = reader.warnings();
  config.dead_selectors = reader.dead_selectors();
  for (const auto& [name, bundle] : config.library.user_bundles())
    config.warnings.insert(config.warnings.end(), bundle->warnings.begin(), bundle->warnings.end());
  std::ranges::copy(config.library.OrphanedCategories(), std::back_inserter(config.warnings));
  return FaultyConfig{std::move(config), std::move(faults)};
}

absl::StatusOr<Config> UnlessFaulty(absl::StatusOr<FaultyConfig> loaded) {
  PMU_RETURN_IF_ERROR(loaded.status());
  if (!loaded->faults.empty()) return pmu::Invalid(loaded->faults[0]);
  return std::move(loaded->config);
}

}  // namespace

absl::StatusOr<Config> ParseConfig(const std::string& path, const std::string& text) {
  return UnlessFaulty(ParseWithFaults(path, text, 1));
}

absl::StatusOr<FaultyConfig> LoadConfigWithFaults(const std::string& path,
                                                  std::size_t most_faults) {
  constexpr const char* kBuiltin = "config/exporter.yaml";
  if (path.empty())
    return ParseWithFaults(kBuiltin, std::string(BuiltinText(kBuiltin)), most_faults);
  PMU_ASSIGN_OR_RETURN(const std::string text, ReadYamlFile(path));
  return ParseWithFaults(path, text, most_faults);
}

absl::StatusOr<Config> LoadConfig(const std::string& path) {
  return UnlessFaulty(LoadConfigWithFaults(path, 1));
}

}  // namespace exporter
