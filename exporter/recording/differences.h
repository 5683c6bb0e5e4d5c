#pragma once

#include "exporter/recording/comparison.h"
#include "exporter/recording/conditions.h"

namespace exporter {

// Chooses what to compare of one target and its parts, and estimates it on both sides. The rises
// and outcomes are left open, since they depend on how many tests there are in all.
TargetComparison DifferencesOf(const RecordedTarget& before, const RecordedTarget& after,
                               const std::string& metric);

}  // namespace exporter
