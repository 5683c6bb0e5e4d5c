#pragma once

#include "exporter/config/target_config.h"

// Reads what a target selects.
namespace exporter {

// `node` is the target's, whose kind is already set.
void ReadSelector(YamlReader& reader, const Node& node, TargetConfig& target);

}  // namespace exporter
