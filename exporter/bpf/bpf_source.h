#pragma once

#include "exporter/count/count_source.h"

namespace exporter {

// Counts cgroups or processes with one set of groups on each CPU, whose counts a BPF program
// charges to whatever runs there. The build takes it from charging/, or without clang from absent/.
std::unique_ptr<CountSource> MakeBpfSource(const SourceContext& context);

// Counts cgroups by BPF or by events, as the target's `method` says, and gives them their names.
std::unique_ptr<CountSource> MakeCgroupSource(const SourceContext& context);

// Why the layout must be counted by events, whatever the kernel allows. Empty if it need not.
std::string WhyOnlyByEvents(const GroupLayout& layout);

}  // namespace exporter
