#pragma once

#include <string>

#include "exporter/packets/packet_source.h"
#include "exporter/packets/restart_detector.h"

// Interprets Open vSwitch's replies. These functions accept any text, and never block.
namespace exporter {

// Turns the text of `dpif-netdev/pmd-stats-show` into counts by core, or into a total for a target
// that has no cores. Fills `parts` with the counts that were found.
PacketReading ParsePmdStats(const std::string& text, PacketConfig::Instances instances,
                            RestartDetector::Parts& parts);

}  // namespace exporter
