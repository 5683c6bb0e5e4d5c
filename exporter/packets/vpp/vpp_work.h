#pragma once

#include <optional>
#include <span>

#include "exporter/packets/vpp/vpp_overcount.h"
#include "exporter/packets/worker_clock.h"

namespace exporter {

// One node that has had packets on one thread, in one refresh.
struct NodeWork {
  NodeGain gain;
  bool is_input = false;
  // FindWork fills these in.
  std::uint64_t polls = 0;  // The calls that had packets.
  double ticks = 0;         // Those for which the thread ran and handled packets.
};

// Takes waiting out of all nodes' ticks, and sleep and empty polls out of the input nodes'. Returns
// in how many of its loops the thread had packets. `received` is what its drivers have counted, and
// `elapsed` is in ticks.
std::uint64_t FindWork(std::span<NodeWork> nodes, std::uint64_t received, double elapsed,
                       const std::optional<CpuShare>& share);

}  // namespace exporter
