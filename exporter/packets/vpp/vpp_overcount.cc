#include "exporter/packets/vpp/vpp_overcount.h"

#include <algorithm>
#include <cmath>

namespace exporter {
namespace {

constexpr std::size_t kMostNodes = 256;  // It bounds the work for a corrupt segment.

bool IsCalledOften(const NodeGain& gain, double seconds) {
  constexpr double kFewestCallsInASecond = 20'000;  // Below this, chance is likelier than a hit.
  return static_cast<double>(gain.calls) >= kFewestCallsInASecond * seconds;
}

struct NodeHistory {
  NodeGain gain;
  NodeGain last;  // As VPP published it.
  double last_corrected_packets = 0;

  double packets() const { return static_cast<double>(gain.packets); }
  double last_packets() const { return static_cast<double>(last.packets); }
};

// VPP takes its nodes' counts one after another, while the worker goes on.
bool AreAlike(double one, double other) {
  return std::abs(one - other) <= 0.002 * std::max(one, other);
}

bool WereTwins(const NodeHistory& one, const NodeHistory& other) {
  return one.last_corrected_packets > 0 &&
         AreAlike(one.last_corrected_packets, other.last_corrected_packets);
}

// Whether `other` has the same packets as the witness. If so, its rise is no sign of a real burst.
// It either had them in the last refresh too, or was added during that refresh and has them now.
bool IsOnPathOf(const NodeHistory& witness, const NodeHistory& other) {
  const double before = witness.last_corrected_packets;
  return WereTwins(other, witness) || (AreAlike(other.packets(), witness.packets()) &&
                                       !AreAlike(before, before + other.last_corrected_packets));
}

// Whether the node's excess over the witness shows anywhere else: in its own last refresh, or in
// nodes that have gained on the witness.
bool IsExcessReal(const NodeHistory& node, const NodeHistory& witness,
                  const std::vector<NodeHistory>& all) {
  if (witness.last_corrected_packets == 0) return true;
  const double growth = witness.packets() / witness.last_corrected_packets;
  if (AreAlike(node.packets(), growth * node.last_packets())) return true;
  const auto rise = [&](const NodeHistory& one) {
    return std::max(one.packets() - growth * one.last_corrected_packets, 0.0);
  };
  double elsewhere = 0;
  for (const NodeHistory& other : all) {
    if (&other != &node && !(WereTwins(node, witness) && IsOnPathOf(witness, other)))
      elsewhere += rise(other);
  }
  return elsewhere > std::min(node.packets() - witness.packets(), rise(node)) / 2;
}

bool RepeatsLastGain(const NodeHistory& node, const NodeHistory& witness) {
  return AreAlike(node.packets(), node.last_packets() + witness.packets()) &&
         node.gain.calls >= node.last.calls + witness.gain.calls / 2 &&
         node.gain.ticks > node.last.ticks;
}

NodeGain Corrected(const NodeHistory& node, const std::vector<NodeHistory>& all) {
  const auto count_like = [&](const NodeHistory& one) {
    return std::ranges::count_if(
        all, [&](const NodeHistory& other) { return AreAlike(one.packets(), other.packets()); });
  };
  double least = node.packets();
  for (const NodeHistory& witness : all) {
    if (witness.packets() >= node.packets() || AreAlike(witness.packets(), node.packets()))
      continue;
    const bool is_whole = RepeatsLastGain(node, witness) && count_like(witness) >= count_like(node);
    // Only the rest is repeated if the counts were also taken between two refreshes. That happens
    // when the ticks pass 32 bits, at `show runtime`, and when the graph changes.
    const bool is_part = WereTwins(node, witness) &&
                         node.packets() <= witness.packets() + node.last_packets() &&
                         count_like(node) == 1;
    if ((!is_whole && !is_part) || IsExcessReal(node, witness, all)) continue;
    if (is_whole) {
      return {node.gain.calls - node.last.calls, node.gain.packets - node.last.packets,
              node.gain.ticks - node.last.ticks};
    }
    least = std::min(least, witness.packets());
  }
  if (least == node.packets()) return node.gain;
  const auto scaled = [&](std::uint64_t count) {
    return static_cast<std::uint64_t>(static_cast<double>(count) * least / node.packets());
  };
  return {scaled(node.gain.calls), scaled(node.gain.packets), scaled(node.gain.ticks)};
}

}  // namespace

void OvercountFilter::Correct(std::vector<NodeGain>& gains, double seconds) {
  published_.resize(gains.size());
  corrected_.resize(gains.size());
  std::vector<std::size_t> columns;
  std::vector<NodeHistory> nodes;
  for (std::size_t i = 0; i < gains.size() && nodes.size() < kMostNodes; ++i) {
    if (gains[i].packets == 0) continue;
    columns.push_back(i);
    nodes.push_back({gains[i], published_[i], static_cast<double>(corrected_[i].packets)});
  }
  published_ = gains;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (IsCalledOften(nodes[i].gain, seconds)) gains[columns[i]] = Corrected(nodes[i], nodes);
  }
  corrected_ = gains;
}

bool OvercountFilter::LeavesSuspect(std::vector<NodeGain> gains, double seconds) const {
  OvercountFilter(*this).Correct(gains, seconds);
  std::erase_if(gains, [](const NodeGain& gain) { return gain.packets == 0; });
  gains.resize(std::min(gains.size(), kMostNodes));
  return std::ranges::any_of(gains, [&](const NodeGain& node) {
    const auto is_alike = [&](const NodeGain& other) {
      return AreAlike(static_cast<double>(node.packets), static_cast<double>(other.packets));
    };
    return IsCalledOften(node, seconds) && std::ranges::count_if(gains, is_alike) == 1 &&
           node.packets > std::ranges::min(gains, {}, &NodeGain::packets).packets;
  });
}

}  // namespace exporter
