#pragma once

#include <span>

#include "exporter/config/target_config.h"

// Reads what a target selects.
namespace exporter {

// `node` is the target's, whose kind is already set.
void ReadSelector(YamlReader& reader, const Node& node, TargetConfig& target);

// Finds the selectors that can match nothing on any machine. They are faults for `check`, and only
// warnings for the daemon, which has to load what it always has.

// Editors and web pages put look-alikes in place of quotes, spaces and hyphens. A command line may
// well hold some, so there only its ends are looked at.
void WarnOfPastedCharacters(YamlReader& reader, const Node* node, bool only_at_ends = false);

void WarnOfDeadGlobs(YamlReader& reader, const Node& node, const TargetConfig& target);
void WarnIfNoCpuIsSelected(YamlReader& reader, const Node* node, const CpuSelector& cpus);
void WarnIfAllCpusAreExcluded(YamlReader& reader, const Node& node, const TargetConfig& target);

// For the last of `targets`.
void WarnIfRegionsAreTaken(YamlReader& reader, const Node& key,
                           std::span<const TargetConfig> targets);

}  // namespace exporter
