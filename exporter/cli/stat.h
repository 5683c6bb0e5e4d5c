#pragma once

#include "exporter/daemon/options.h"

namespace exporter {

// Counts a command with its threads and children, prints the tables, and returns its exit status.
int RunStat(const Options& options);

}  // namespace exporter
