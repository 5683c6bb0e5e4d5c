#include "exporter/packets/vpp/vpp_overcount.h"

#include <gmock/gmock.h>

#include <random>

namespace exporter {
namespace {

using Packets = std::vector<std::uint64_t>;

// What the filter leaves of the last of these refreshes, in which each node has a batch of four.
Packets AfterRefreshes(const std::vector<Packets>& refreshes) {
  OvercountFilter filter;
  std::vector<NodeGain> gains;
  for (const Packets& refresh : refreshes) {
    gains.clear();
    for (const std::uint64_t millions : refresh)
      gains.push_back({millions * 250'000, millions * 1'000'000, millions * 100'000'000});
    filter.Correct(gains, 2);
  }
  Packets left;
  for (const NodeGain& gain : gains) left.push_back(gain.packets / 1'000'000);
  return left;
}

// VPP's harvest is played as vlib_node_runtime_sync_stats_node does it, with the zeroing lost now
// and then. The traffic varies, and a feature comes halfway.
TEST(VppOvercount, IsTakenOutOfVaryingTraffic) {
  constexpr std::size_t kNodes = 8;
  std::mt19937 random(4);
  OvercountFilter filter;
  std::vector<std::uint64_t> pending(kNodes);
  std::array<double, 3> sums{};  // True, published and corrected.
  for (int refresh = 0; refresh < 400; ++refresh) {
    const std::uint64_t packets = 800'000 + random() % 400'000;
    std::vector<NodeGain> gains;
    for (std::size_t node = 0; node < kNodes; ++node) {
      const std::uint64_t own = node == 0 && refresh < 200 ? 0 : packets / (1 + node % 2 * 2);
      const std::uint64_t taken = pending[node] += own;
      if (random() % 12 != 0) pending[node] = 0;
      gains.push_back({taken, taken, 100 * taken});
      sums[0] += static_cast<double>(100 * own);
      sums[1] += static_cast<double>(100 * taken);
    }
    filter.Correct(gains, 2);
    for (const NodeGain& gain : gains) sums[2] += static_cast<double>(gain.ticks);
  }
  EXPECT_GT(sums[1], 1.07 * sums[0]);
  EXPECT_NEAR(sums[2] / sums[0], 1, 0.015);
}

TEST(VppOvercount, IsTakenOutOfANewNodeAndOfPartOfARefresh) {
  EXPECT_EQ(AfterRefreshes({{5, 5, 0}, {5, 5, 3}, {6, 6, 9}}), (Packets{6, 6, 6}));
  EXPECT_EQ(AfterRefreshes({{5, 5, 5}, {6, 6, 8}}), (Packets{6, 6, 6}));
}

TEST(VppOvercount, IsTakenOutWhileANewNodeRisesToItsFullCount) {
  for (const std::uint64_t first : {1, 3, 8}) {
    EXPECT_EQ(AfterRefreshes({{9, 9, 9, 0}, {9, 9, 9, first}, {9, 9 + first, 9, 9}}),
              (Packets{9, 9, 9, 9}));
  }
}

TEST(VppOvercount, LeavesRealChangesWhole) {
  for (const std::vector<Packets>& refreshes : std::vector<std::vector<Packets>>{
           {{9, 9, 9, 2}, {9, 9, 9, 4}},              // A burst in one node.
           {{4, 4, 2, 2, 2, 2}, {6, 6, 2, 2, 4, 4}},  // One of two ports has twice the traffic.
           {{8, 2, 2, 2, 2}, {10, 4, 2, 2, 2}},       // One of four.
           {{5, 5, 5, 0}, {5, 10, 5, 5}},             // A tunnel has the lookup done twice.
           {{8, 8, 0, 0, 0}, {8, 2, 2, 2, 2}},        // The packets spread over more outputs.
           {{8, 8, 8, 0}, {8, 5, 5, 3}},              // Some are dropped.
           {{5, 8, 5, 3}, {5, 10, 5, 5}},             // The same, from within the last refresh.
           {{2, 4, 2}, {4, 8, 4}}}) {                 // All traffic doubles.
    EXPECT_EQ(AfterRefreshes(refreshes), refreshes.back());
  }
}

}  // namespace
}  // namespace exporter
