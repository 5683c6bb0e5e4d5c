#pragma once

#include "exporter/count/count_source.h"

namespace exporter {

// Counts code regions through the probe. The exporter opens groups on each thread, and the thread
// itself reads them around each region.
std::unique_ptr<CountSource> MakeProbeSource(const SourceContext& context);

}  // namespace exporter
