#include "exporter/packets/vpp/vpp_overcount.h"

#include <algorithm>
#include <cmath>

namespace exporter {

// The median over the nodes that carry much of the traffic. Zero if they are too few to outvote
// one.
double OvercountFilter::GrowthOfMostNodes(const std::vector<NodeGain>& gains) const {
  std::uint64_t most = 0;
  for (const History& node : nodes_) most = std::max(most, node.corrected.packets);
  std::vector<double> growths;
  for (std::size_t i = 0; i < gains.size(); ++i) {
    if (const std::uint64_t before = nodes_[i].corrected.packets; before > most / 10)
      growths.push_back(static_cast<double>(gains[i].packets) / static_cast<double>(before));
  }
  std::ranges::sort(growths);
  return growths.size() < 3 ? 0 : growths[(growths.size() - 1) / 2];
}

NodeGain OvercountFilter::Corrected(const NodeGain& gain, const History& last, double growth) {
  constexpr double kTolerance = 0.03;
  const auto packets = static_cast<double>(gain.packets);
  const auto published = static_cast<double>(last.published.packets);
  const double expected = growth * static_cast<double>(last.corrected.packets);
  const double excess = packets - expected;
  // A node that keeps the share for which it was corrected has really changed.
  const bool keeps_its_share = std::abs(packets - growth * published) <= kTolerance * packets;
  if (expected == 0 || excess <= kTolerance * expected || excess > (1 + kTolerance) * published ||
      keeps_its_share)
    return gain;
  // The three counts are zeroed one after another, so only some may have been hit.
  NodeGain corrected = gain;
  for (const auto field : {&NodeGain::calls, &NodeGain::packets, &NodeGain::ticks}) {
    const auto count = static_cast<double>(gain.*field);
    const double if_hit = count * expected / packets;
    if (growth * static_cast<double>(last.corrected.*field) < (count + if_hit) / 2)
      corrected.*field = static_cast<std::uint64_t>(if_hit);
  }
  return corrected;
}

void OvercountFilter::Correct(std::vector<NodeGain>& gains, double seconds) {
  constexpr double kFewestCallsInASecond =
      20'000;  // Below this, a hit is rarer than a real change.
  nodes_.resize(gains.size());
  const double growth = GrowthOfMostNodes(gains);
  for (std::size_t i = 0; i < gains.size(); ++i) {
    const NodeGain published = gains[i];
    if (static_cast<double>(published.calls) >= kFewestCallsInASecond * seconds)
      gains[i] = Corrected(published, nodes_[i], growth);
    nodes_[i] = {published, gains[i]};
  }
}

}  // namespace exporter
