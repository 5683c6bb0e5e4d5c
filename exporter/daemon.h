#pragma once

#include "exporter/options.h"

namespace exporter {

// Serves until SIGTERM or SIGINT, and returns the exit status.
int RunDaemon(const Options& options);

}  // namespace exporter
