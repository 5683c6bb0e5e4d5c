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
// One thread's nodes rise and fall together. So this takes a node that has outgrown the others by
// no more than its last gain for one that was hit. A real change of that size shows in full one
// refresh later.
class OvercountFilter {
 public:
  // Scales down the gains, by node, of one refresh that has taken so many seconds.
  void Correct(std::vector<NodeGain>& gains, double seconds);

 private:
  struct History {
    NodeGain published;  // In the last refresh.
    NodeGain corrected;
  };

  double GrowthOfMostNodes(const std::vector<NodeGain>& gains) const;
  static NodeGain Corrected(const NodeGain& gain, const History& last, double growth);

  std::vector<History> nodes_;
};

}  // namespace exporter
