#pragma once

#include <optional>
#include <string>

#include "exporter/series/snapshot.h"

namespace exporter {

// The outcome of the latest attempt to load the configuration, at the start or by a reload.
struct LastReload {
  double time = 0;    // Seconds since 1970.
  std::string error;  // Empty if it succeeded.
};

// A snapshot as /api/v1/status gives it, and as the status page and the tables take it.
// docs/status-page.md describes it.
std::string StatusJson(const Snapshot& snapshot, const std::optional<LastReload>& last_reload = {});

}  // namespace exporter
