#pragma once

#include <vector>

#include "exporter/config/bundle.h"
#include "exporter/config/formula_reader.h"

namespace exporter {

// Reads a bundle's `checks`, once its metrics have been read.
std::vector<Check> ReadChecks(YamlReader& reader, FormulaReader& formulas, const Node* node,
                              const std::vector<Metric>& metrics, const pmu::Catalog& catalog);

}  // namespace exporter
