#pragma once

#include <functional>
#include <vector>

#include "exporter/plan/bundle_plan.h"

namespace exporter {

inline constexpr const char* kAdviceToFit = "Add split: true, or mark some counters optional";

using FitTest = std::function<bool(const std::vector<PlannedCounter>&)>;

// Spreads a plan's counters, each of which fits by itself, over parts that fit in one group each. A
// formula whose counters fit together gets them all in one part, so a counter may be in several.
void SplitPlan(BundlePlan& plan, const FitTest& fits);

}  // namespace exporter
