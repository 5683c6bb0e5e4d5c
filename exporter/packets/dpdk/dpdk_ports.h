#pragma once

#include "exporter/packets/dpdk/dpdk_replies.h"
#include "exporter/packets/packet_source.h"
#include "exporter/packets/restart_detector.h"

namespace exporter {

// Adds up the packets and drops of each worker in `queues`, or of the chosen ports if `queues` is
// empty. Fills `parts` with the packet counts that were added.
Report AddUpDpdk(const DpdkPorts& ports, const PacketConfig& config, RestartDetector::Parts& parts);

// Whether `queues` needs the port's extended statistics, which cost DPDK more than the plain ones.
bool NeedsExtendedStatistics(int id, const DpdkPort& port, const PacketConfig& config);

}  // namespace exporter
