#pragma once

#include <vector>

#include "exporter/base/json.h"

namespace exporter {

// The status JSON of several runs as one, for `stat -r`. Each figure is their mean, and has a
// spread: the standard error of that mean, as a share of it.
Json MeanStatus(const std::vector<Json>& runs);

}  // namespace exporter
