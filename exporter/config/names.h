#pragma once

#include <map>
#include <string>

#include "exporter/config/yaml_reader.h"
#include "pmu/machine/machine.h"
#include "pmu/machine/topology.h"

namespace exporter {

enum class NameKind { kCounter, kMetric, kTerm, kLabel };

// The node's text, after checking that it can stand in a formula, that Prometheus and its linter
// accept the series it leads to, and that it is not one of the exporter's own.
std::string ReadName(YamlReader& reader, const Node& node, NameKind kind);

// Whether ReadName would take it without a fault or a warning.
bool IsCleanName(const std::string& name, NameKind kind);

// Why the name does not suit Prometheus as a label. Empty if it does.
std::string SpellingFault(const std::string& name);

// Whether the exporter itself supplies this name to formulas.
bool IsBuiltinInput(const std::string& name);

// Numbers that formulas take by name. NaN means unknown.
using NamedValues = std::map<std::string, double>;

// All that a formula can name as host.NAME, for one kind of core. A machine from the catalog has no
// topology, so only its SMT is known.
NamedValues HostValues(const pmu::Machine& machine, const pmu::Core& core,
                       const pmu::Topology& topology);

}  // namespace exporter
