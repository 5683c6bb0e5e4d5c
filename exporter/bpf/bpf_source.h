#pragma once

#include "exporter/count/count_source.h"

namespace exporter {

// Counts cgroups or processes with one set of groups on each CPU, whose counts a BPF program
// charges to whatever runs there. The build takes it from charging/, or without clang from absent/.
std::unique_ptr<CountSource> MakeBpfSource(const SourceContext& context);

}  // namespace exporter
