#pragma once

#include <string>

#include "exporter/series/snapshot.h"

namespace exporter {

// A snapshot as /api/v1/status gives it, and as the status page and the tables take it.
// docs/commands.md describes it.
std::string StatusJson(const Snapshot& snapshot);

}  // namespace exporter
