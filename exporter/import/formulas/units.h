#pragma once

#include <string>

#include "exporter/config/names.h"
#include "exporter/import/formulas/expression.h"
#include "exporter/import/tables/metric_table.h"

namespace exporter {

// How a vendor's value becomes one in a base unit: a share from 0 to 1, bytes a second, seconds.
struct BaseUnit {
  double factor = 1;
  std::string suffix;  // For the metric's name. Empty if the vendor's name must do.
  std::string words;   // For its help.

  bool IsShare() const { return suffix == "ratio"; }
  // Whether the value should be the same for any length of the window.
  bool IsSteady() const { return !suffix.empty() && suffix != "bytes"; }
};

// Where the file has no unit, the description or the formula may tell one.
BaseUnit BaseUnitOf(const VendorMetric& metric, const Expression& formula);

// The vendor's name, with the base unit in place of any other.
std::string NameWithUnit(const VendorMetric& metric, const BaseUnit& unit);

// A name in snake_case that a bundle and promtool accept, made from a vendor's.
std::string AcceptedName(const std::string& text, NameKind kind);

}  // namespace exporter
