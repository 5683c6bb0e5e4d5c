#pragma once

#include <string>
#include <vector>

#include "exporter/import/tables/metric_table.h"

// Names match in any letter case, and whatever stands between their words.
namespace exporter {

// By the vendor's name or by perf's. Null if there is none, or if a group has just that spelling.
const VendorMetric* FindMetric(const MetricTable& table, const std::string& name);

// Where several folders define a metric, these have only the first one's.
std::vector<const VendorMetric*> AllMetrics(const MetricTable& table);
std::vector<const VendorMetric*> MembersOfGroup(const MetricTable& table, const std::string& group);
// A shell pattern must match a whole name or group. Other text may be any part of those, or of a
// description.
std::vector<const VendorMetric*> SearchMetrics(const MetricTable& table,
                                               const std::string& pattern);

// For a suggestion: those of the metrics and of their groups.
std::vector<std::string> MetricNames(const MetricTable& table);

}  // namespace exporter
