#pragma once

#include <vector>

#include "exporter/config/target_kind.h"
#include "exporter/plan/group_tester.h"
#include "exporter/plan/host.h"

namespace exporter {

// Adds the terms that Arm's driver needs to a group that runs at `site`: 64-bit counts, without
// which the CPU is interrupted after every 2^31 events, and for regions the right to read the
// counters. Other drivers have neither term, and their groups stay as they are.
void AddArmTerms(std::vector<pmu::Event>& group, const TargetKind& kind, const Host& host,
                 std::size_t core_kind, GroupTester& tester, const pmu::Site& site);

}  // namespace exporter
