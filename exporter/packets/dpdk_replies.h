#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "exporter/packets/packet_source.h"
#include "exporter/packets/restart_detector.h"

// What DPDK's telemetry replies mean. Any text may come, and none of this waits.
namespace exporter {

struct DpdkPort {
  std::optional<std::uint64_t> packets;
  std::optional<std::uint64_t> queue_count;
  std::map<int, std::uint64_t> by_queue;
  bool has_queue_arrays = false;  // DPDK 25.11 dropped them.

  // A reply to /ethdev/info, /ethdev/stats or /ethdev/xstats.
  void Take(const std::string& reply);
};

using DpdkPorts = std::map<int, DpdkPort>;

// None unless it is a reply to /ethdev/list.
std::optional<std::vector<int>> ParseDpdkPortList(const std::string& reply);

// The packets of each worker in `queues`, or without any, of all ports. Fills `parts` with the
// counts that went into them.
PacketReading AddUpDpdk(const DpdkPorts& ports, const PacketConfig& config,
                        RestartDetector::Parts& parts);

}  // namespace exporter
