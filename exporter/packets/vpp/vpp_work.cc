#include "exporter/packets/vpp/vpp_work.h"

#include <algorithm>
#include <vector>

namespace exporter {
namespace {

// An internal node is called only with packets, so one that sees them all is called in each loop
// that has any. Some are called once for each port, hence the least.
std::uint64_t CountLoopsWithPackets(std::span<const NodeWork> nodes, std::uint64_t received) {
  std::uint64_t by_inputs = 0;
  std::uint64_t most_calls = 0;
  std::uint64_t most_packets = 0;
  for (const NodeWork& node : nodes) {
    if (node.is_input) by_inputs += std::min(node.gain.calls, node.gain.packets);
    if (!node.is_input) most_calls = std::max(most_calls, node.gain.calls);
    most_packets = std::max(most_packets, node.gain.packets);
  }
  const std::uint64_t all = received > 0 ? received : most_packets;
  std::uint64_t loops = most_calls > 0 ? most_calls : by_inputs;
  for (const NodeWork& node : nodes) {
    if (!node.is_input && node.gain.packets >= all - all / 100)
      loops = std::min(loops, node.gain.calls);
  }
  return received > 0 ? std::min(loops, by_inputs) : loops;
}

// What a packet costs in the median of the internal nodes that it passes.
double UsualTicksPerPacket(std::span<const NodeWork> nodes) {
  std::vector<std::pair<double, double>> costs;
  double packets = 0;
  for (const NodeWork& node : nodes) {
    if (node.is_input) continue;
    const auto own = static_cast<double>(node.gain.packets);
    costs.emplace_back(node.ticks / own, own);
    packets += own;
  }
  std::ranges::sort(costs);
  double cheaper = 0;
  for (const auto& [cost, own] : costs) {
    if ((cheaper += own) >= packets / 2) return cost;
  }
  return 0;
}

}  // namespace

std::uint64_t FindWork(std::span<NodeWork> nodes, std::uint64_t received, double elapsed,
                       const std::optional<CpuShare>& share) {
  const double on_cpu = share ? 1 - share->waited : 1;
  const std::uint64_t loops = CountLoopsWithPackets(nodes, received);
  double internal = 0;
  double input = 0;
  double input_packets = 0;
  for (NodeWork& node : nodes) {
    node.polls = std::min({node.gain.calls, node.gain.packets, node.is_input ? loops : UINT64_MAX});
    node.ticks = on_cpu * static_cast<double>(node.gain.ticks);
    (node.is_input ? input : internal) += node.ticks;
    if (node.is_input) input_packets += static_cast<double>(node.gain.packets);
  }
  if (input == 0) return loops;
  // VPP does not time empty and full polls apart. Beyond an empty poll's cost, receiving a packet
  // is taken to cost as much as two other nodes. This has no effect once no poll is empty.
  const double receive_cost = 2 * UsualTicksPerPacket(nodes);
  // VPP sleeps on the clock of the input node that wakes it. What a sleeping worker runs outside
  // its internal nodes is the cost of waking and receiving.
  double awake = input;
  if (!share) {
    awake = std::min(receive_cost * input_packets, input);
  } else if (share->has_slept) {
    awake = std::clamp(share->ran * elapsed - internal, 0.0, input);
  }
  for (NodeWork& node : nodes) {
    if (!node.is_input) continue;
    const double ticks = node.ticks * awake / input;
    const double receiving = std::min(receive_cost * static_cast<double>(node.gain.packets), ticks);
    const double full_share = static_cast<double>(node.polls) /
                              static_cast<double>(std::max<std::uint64_t>(node.gain.calls, 1));
    node.ticks = receiving + (ticks - receiving) * full_share;
  }
  return loops;
}

}  // namespace exporter
