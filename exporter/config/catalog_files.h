#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "exporter/config/yaml_reader.h"
#include "pmu/machine/catalog.h"

namespace exporter {

// The catalog of config/cpus.yaml and config/events/, parsed once. It lasts as long as the process.
absl::StatusOr<const pmu::Catalog*> BuiltinCatalog();

// A list of names from cpus.yaml, with each group replaced by its members.
std::vector<std::string> ReadCpuNames(YamlReader& reader, const Node* node,
                                      const pmu::Catalog& catalog);

}  // namespace exporter
