#pragma once

#include "exporter/daemon/options.h"

namespace exporter {

// Serves until SIGTERM or SIGINT, and then exits with 0. If it cannot start, it exits with 1.
[[noreturn]] int RunDaemon(const Options& options);

}  // namespace exporter
