#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "exporter/packets/packet_source.h"
#include "exporter/packets/restart_detector.h"

// Interprets DPDK's telemetry replies. These functions accept any text, and never block.
namespace exporter {

struct DpdkPort {
  std::optional<std::uint64_t> packets;
  std::optional<std::uint64_t> queue_count;
  std::map<int, std::uint64_t> by_queue;
  bool has_queue_arrays = false;  // DPDK 25.11 dropped them.

  // Fills in what a reply to /ethdev/info, /ethdev/stats or /ethdev/xstats says.
  void Update(const std::string& reply);
};

using DpdkPorts = std::map<int, DpdkPort>;

// None unless it is a reply to /ethdev/list.
std::optional<std::vector<int>> ParseDpdkPortList(const std::string& reply);

// Adds up the packets of each worker in `queues`, or of all ports if `queues` is empty. Fills
// `parts` with the counts that were added.
PacketReading AddUpDpdk(const DpdkPorts& ports, const PacketConfig& config,
                        RestartDetector::Parts& parts);

}  // namespace exporter
