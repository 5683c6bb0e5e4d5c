#include "exporter/config/config.h"

#include "absl/strings/str_cat.h"
#include "exporter/config/builtin.h"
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
      reader.Fail(*item, absl::StrCat("more than ", kMaxDirectories, " folders; merge some"));
      break;
    }
    directories.push_back(reader.Path(item));
    if (!reader.status().ok()) break;
    if (const absl::Status error = pmu::ListUserFiles(directories.back()).status(); !error.ok()) {
      reader.Fail(*item,
                  absl::StrCat("cannot read the folder ", pmu::Quoted(directories.back()), ": ",
                               error.message(), "; its path is relative to this file"));
    }
  }
  return directories;
}

void ReadSettings(YamlReader& reader, Config& config) {
  const Node& root = reader.root();
  config.min_interval = reader.Duration(root.Find("min_interval"), {}, config.min_interval);
  config.window = reader.Duration(root.Find("window"), {}, config.window);
  config.discovery_interval = reader.Duration(
      root.Find("discovery_interval"), std::chrono::milliseconds(10), config.discovery_interval);
  config.linger = reader.Duration(root.Find("linger"), {}, config.linger);
  config.raw_counts = reader.Boolean(root.Find("raw_counts"), false);
  config.probe_socket = reader.SocketPath(root.Find("probe_socket"), config.probe_socket);
  config.event_tables = ReadDirectories(reader, root.Find("event_tables"));
}

}  // namespace

absl::StatusOr<Config> ParseConfig(const std::string& path, const std::string& text) {
  const absl::StatusOr<const pmu::Catalog*> catalog = BuiltinCatalog();
  PMU_RETURN_IF_ERROR(catalog.status());
  Config config{.catalog = *catalog, .library = BundleLibrary(**catalog)};
  YamlReader reader(path, text);
  const Node& root = reader.root();
  if (root.Find("counters") != nullptr) {
    reader.Fail(root, "this is a bundle, not a configuration; put it in a folder of bundle_dirs");
  }
  reader.ExpectKeys(root,
                    {"bundle_dirs", "event_tables", "min_interval", "window", "discovery_interval",
                     "linger", "raw_counts", "probe_socket", "targets"});
  ReadSettings(reader, config);
  const std::vector<std::string> bundle_dirs = ReadDirectories(reader, root.Find("bundle_dirs"));
  PMU_RETURN_IF_ERROR(reader.status());
  for (const std::string& directory : bundle_dirs) {
    PMU_RETURN_IF_ERROR(config.library.AddDirectory(directory));
  }
  const Node& targets =
      reader.Required(root, "targets", "{host: {cpus: all, bundles: [scheduler]}}");
  for (const auto& [key, value] : reader.Entries(&targets)) {
    if (config.targets.size() == kMaxTargets) {
      reader.Fail(*key, absl::StrCat("more than ", kMaxTargets, " targets; merge some"));
    }
    if (!reader.status().ok()) break;
    config.targets.push_back(ReadTarget(reader, *key, *value, config.library));
  }
  PMU_RETURN_IF_ERROR(reader.status());
  config.warnings = reader.warnings();
  for (const auto& [name, bundle] : config.library.user_bundles()) {
    config.warnings.insert(config.warnings.end(), bundle->warnings.begin(), bundle->warnings.end());
  }
  return config;
}

absl::StatusOr<Config> LoadConfig(const std::string& path) {
  constexpr const char* kBuiltin = "config/exporter.yaml";
  if (path.empty()) return ParseConfig(kBuiltin, std::string(BuiltinText(kBuiltin)));
  const absl::StatusOr<std::string> text = ReadYamlFile(path);
  PMU_RETURN_IF_ERROR(text.status());
  return ParseConfig(path, *text);
}

}  // namespace exporter
