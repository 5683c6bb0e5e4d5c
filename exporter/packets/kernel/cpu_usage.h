#pragma once

#include "exporter/count/count_source.h"

namespace exporter {

// The source of cpu-usage/used-time/. On a CPU, the kernel's own clock events count idle time too.
SourceKind CpuUsage();

}  // namespace exporter
