#pragma once

#include <memory>

#include "exporter/count/backend.h"

namespace exporter {

// Counts CPUs, threads, cgroups and uncore units by opening perf groups on each instance, and
// reading them at each scrape.
std::unique_ptr<Backend> MakePerfBackend(pmu::Kernel& kernel);

}  // namespace exporter
