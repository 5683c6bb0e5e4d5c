#pragma once

#include <string>

#include "exporter/daemon/options.h"

// The commands that need a running daemon. Each returns the exit status.
namespace exporter {

int RunShowStatistics(const Options& options);

// Sends `command`, and then shows what counts where.
int RunControlCommand(const std::string& command, const Options& options);

}  // namespace exporter
