#pragma once

#include "exporter/daemon/options.h"

namespace exporter {

int RunCheck(const Options& options);

}  // namespace exporter
