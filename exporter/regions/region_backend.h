#pragma once

#include <memory>

#include "exporter/count/backend.h"
#include "exporter/regions/probe_client.h"

namespace exporter {

// Counts code regions through the probe. The exporter opens groups on each thread, and the thread
// itself reads them around each region.
std::unique_ptr<Backend> MakeRegionBackend(pmu::Kernel& kernel, const ProbeRegistry& probes);

}  // namespace exporter
