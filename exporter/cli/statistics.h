#pragma once

#include <string>

#include "exporter/base/json.h"
#include "exporter/cli/text_table.h"

// The status JSON as tables for a terminal.
namespace exporter {

// A table for each bundle of each target. `all_counters` adds a column for every counter.
std::string RenderStatistics(const Json& status, const Style& style, bool all_counters = false);

// What counts where, with its events and status.
std::string RenderActiveBundles(const Json& status, const Style& style);

}  // namespace exporter
