#pragma once

#include "exporter/config/target_config.h"

// Reads what a target selects.
namespace exporter {

// In the order of Scope, and then `nodes`, whose scope is region too.
const std::vector<std::string>& SelectorKeys();
const std::string& SelectorKeyOf(Scope scope);

// `node` is the target's, whose scope is already set.
void ReadSelector(YamlReader& reader, const Node& node, TargetConfig& target);

}  // namespace exporter
