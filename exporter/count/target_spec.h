#pragma once

#include <memory>
#include <set>
#include <string>

#include "exporter/plan/group_layout.h"
#include "exporter/series/delta_accumulator.h"

namespace exporter {

// What a target is to count: its configuration, after the commands have changed it.
struct TargetSpec {
  TargetConfig config;
  std::shared_ptr<const std::vector<TargetConfig>> all_targets;  // In the configuration's order.
  std::set<std::string> stopped_bundles;
  bool raw_counts = false;
  pmu::Nanos linger{};
  std::string probe_socket;
  Starvation starvation;
};

struct SpecAndLayout {
  std::shared_ptr<const TargetSpec> spec;
  std::shared_ptr<const GroupLayout> layout;

  // How many sets of labels fit within the target's max_series.
  std::size_t MaxLabelSets() const {
    return spec->config.max_series / layout->TimeSeriesPerInstance(spec->raw_counts);
  }
};

}  // namespace exporter
