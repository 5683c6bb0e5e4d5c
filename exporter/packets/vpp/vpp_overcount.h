#pragma once

#include <cstdint>
#include <vector>

namespace exporter {

// What one node of one thread has gained in one refresh.
struct NodeGain {
  std::uint64_t calls = 0;
  std::uint64_t packets = 0;
  std::uint64_t ticks = 0;
};

// At each refresh, VPP's main thread takes a node's counts and zeroes them while the worker goes
// on. If the worker is just adding to them, the zero is lost, and the next refresh has the same
// counts again. A node with a million calls a second is hit in about one refresh of ten.
//
// The nodes along a path have the same packets. So another node on the path is a witness to the
// true count, if the excess over it is what VPP would repeat, and no other node has had such
// packets. A real burst enters or leaves by other nodes, and is left alone.
class OvercountFilter {
 public:
  // Corrects the gains, by node, of the seconds since the last call.
  void Correct(std::vector<NodeGain>& gains, double seconds);

  // Whether Correct would leave a node that may have been hit: one with more packets than another,
  // and like no other.
  bool LeavesSuspect(std::vector<NodeGain> gains, double seconds) const;
  // Has the next call tell by these gains which nodes are on one path.
  void TakePathsFrom(std::vector<NodeGain> gains) { corrected_ = std::move(gains); }

 private:
  std::vector<NodeGain> published_;  // These two are by node, of the last call.
  std::vector<NodeGain> corrected_;
};

}  // namespace exporter
