#pragma once

#include <optional>
#include <string>

#include "exporter/series/snapshot.h"
#include "exporter/serve/last_reload.h"

namespace exporter {

// A snapshot as /api/v1/status gives it, and as the status page and the tables take it.
// docs/status-page.md describes it.
std::string StatusJson(const Snapshot& snapshot, const std::optional<LastReload>& last_reload = {});

}  // namespace exporter
