#pragma once

#include "exporter/count/count_source.h"

namespace exporter {

// The lead source of a `nodes` target. Its instances are the graph nodes that have had a packet, on
// each of VPP's threads.
std::unique_ptr<CountSource> MakeVppNodes(const SourceContext& context);

}  // namespace exporter
