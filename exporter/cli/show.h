#pragma once

#include "exporter/daemon/options.h"

// The `show` commands that need no daemon. Each returns the exit status.
namespace exporter {

int RunShowBundle(const Options& options);
int RunShowEvent(const Options& options);
int RunShowSource(const Options& options);

}  // namespace exporter
