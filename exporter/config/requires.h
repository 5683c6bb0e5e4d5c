#pragma once

#include <optional>
#include <string>
#include <vector>

#include "exporter/config/yaml_reader.h"
#include "pmu/base/cpu_list.h"
#include "pmu/machine/catalog.h"

namespace exporter {

// A condition on the CPU. A field that is empty allows any value.
struct Requires {
  std::vector<std::string> vendors;
  std::vector<std::string> cpus;  // The names of groups are replaced by their members.
  std::string core_type;
  pmu::CpuList steppings;
  std::optional<bool> smt;

  // Whether it names no kind of CPU.
  bool IsEmpty() const { return vendors.empty() && cpus.empty() && core_type.empty(); }
  bool HoldsFor(const pmu::CoreName& core) const;
  std::string Describe() const;
};

// A null `node` allows any CPU.
Requires ReadRequires(YamlReader& reader, const Node* node, const pmu::Catalog& catalog);

}  // namespace exporter
