#pragma once

#include <optional>
#include <set>
#include <string>

#include "exporter/series/snapshot.h"
#include "exporter/verdict/findings.h"

namespace exporter {

// The outcome of the latest attempt to load the configuration, at the start or by a reload.
struct LastReload {
  double time = 0;    // Seconds since 1970.
  std::string error;  // Empty if it succeeded.
};

// A snapshot as /api/v1/status gives it, and as the status page and the tables take it.
// docs/metrics.md describes it.
// With `only`, it has just those bundles, and the targets that have any of them.
std::string StatusJson(const Snapshot& snapshot, const std::optional<LastReload>& last_reload = {},
                       const std::optional<std::set<std::string>>& only = {});

// The same for `explain`: one target, with "verdicts" in place of its bundles.
std::string ExplanationJson(const TargetReport& target, const std::vector<Finding>& findings,
                            bool goes_deeper = false);

}  // namespace exporter
