#pragma once

#include <vector>

#include "exporter/base/json.h"
#include "exporter/verdict/findings.h"

namespace exporter {

// What a row of the status JSON says of its verdict.
Json BriefVerdict(const Verdict& verdict);

// All that `explain` prints of each finding. If there is none, one entry without labels says why.
// docs/commands.md describes it.
Json DetailedVerdicts(const TargetReport& target, const std::vector<Finding>& findings);

}  // namespace exporter
