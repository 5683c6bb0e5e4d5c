#pragma once

#include <string>

#include "exporter/series/snapshot.h"

// The families of /metrics that no bundle defines.
namespace exporter {

// pmu_host_info and pmu_cpu_info.
std::string HostFamilies(const Host& host);

// Statuses, packets and the window.
void AppendStateFamilies(const Snapshot& snapshot, std::string& text);

}  // namespace exporter
