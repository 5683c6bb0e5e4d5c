#pragma once

#include "exporter/count/count_source.h"

namespace exporter {

// Opens the layout's groups on each instance that discovery finds, and reads them at each reading.
std::unique_ptr<CountSource> MakeGroupSource(const SourceContext& context);

}  // namespace exporter
