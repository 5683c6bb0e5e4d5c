#pragma once

#include "exporter/options.h"

namespace exporter {

int RunCheck(const Options& options);

}  // namespace exporter
