#pragma once

#include "exporter/config/target_config.h"

// The labels that a target adds to its series: fixed ones, and the named groups of its patterns.
namespace exporter {

// To be called once the target's selector and bundles have been read.
void ReadTargetLabels(YamlReader& reader, const Node& node, TargetConfig& target);

// Fails if one of the bundle's metrics has a label that the target adds too.
absl::Status CheckLabels(const Bundle& bundle, const TargetConfig& target);

}  // namespace exporter
