#pragma once

#include <span>

#include "exporter/config/yaml_reader.h"
#include "pmu/machine/catalog.h"

// What is compiled in from config/ and the status page. catalog_files.cc parses the catalog.
namespace exporter {

struct BuiltinFile {
  absl::string_view path;  // From the root of the source tree: "config/cpus.yaml".
  absl::string_view text;
};

// The data files that the build compiles in, sorted by path.
std::span<const BuiltinFile> BuiltinFiles();

inline absl::string_view BuiltinText(absl::string_view path) {
  for (const BuiltinFile& file : BuiltinFiles()) {
    if (file.path == path) return file.text;
  }
  return {};
}

// The catalog of config/cpus.yaml and config/events/, parsed once. It lasts as long as the process.
absl::StatusOr<const pmu::Catalog*> BuiltinCatalog();

// A list of names from cpus.yaml, with each group replaced by its members.
std::vector<std::string> ReadCpuNames(YamlReader& reader, const Node* node,
                                      const pmu::Catalog& catalog);

}  // namespace exporter
