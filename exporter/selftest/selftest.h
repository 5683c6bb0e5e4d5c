#pragma once

#include <memory>
#include <span>
#include <vector>

#include "exporter/plan/host.h"
#include "exporter/selftest/judgement.h"
#include "pmu/perf/kernel.h"
#include "pmu/workloads/workload.h"

namespace exporter {

// Runs the bundles' checks on one spare CPU of each kind of core. Every bundle gets at least one
// result, and they come in the order of `bundles`. What has not begun after nine seconds is not
// checked. A bundle is wrong on a PMU that `host` has as unreliable, whatever its checks give.
std::vector<CheckResult> RunChecks(std::span<const std::shared_ptr<const Bundle>> bundles,
                                   const Host& host, pmu::Kernel& kernel,
                                   pmu::Workbench& workbench);

}  // namespace exporter
