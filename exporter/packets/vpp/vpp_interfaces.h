#pragma once

#include <vector>

#include "exporter/packets/vpp/vpp_segment.h"
#include "pmu/base/pattern.h"

namespace exporter {

// Adds up the packets that VPP's interfaces have received, each packet once. VPP counts it on its
// device, and again on each stacked interface that it passes: a subinterface, bond or tunnel.
class VppInterfaces {
 public:
  // Without patterns, all devices count.
  explicit VppInterfaces(std::vector<pmu::Pattern> patterns) : patterns_(std::move(patterns)) {}

  absl::Status Add(VppReceived now);
  void Restart();  // For the counts of another VPP.

  const std::vector<std::uint64_t>& by_thread() const { return by_thread_; }
  std::uint64_t total() const;
  std::uint64_t generation() const { return generation_; }  // Changes when packets were lost.

 private:
  enum class Role { kUnselected, kCounted, kStacked };

  absl::StatusOr<std::vector<Role>> RolesOf(const std::vector<std::string>& names) const;
  static bool CountsStacked(const VppReceived& now, const std::vector<Role>& roles);

  const std::vector<pmu::Pattern> patterns_;
  VppReceived last_;
  std::vector<Role> roles_;  // Of the interfaces in last_.
  std::vector<std::uint64_t> by_thread_;
  std::uint64_t generation_ = 0;
};

// Notices that the interfaces have counted more packets than entered the graph. That is how a
// stacked interface shows whose name does not tell.
class RecountDetector {
 public:
  // Takes both totals once for each refresh. `generation` changes when either has lost packets.
  void Add(std::uint64_t by_interfaces, std::uint64_t by_graph, std::uint64_t generation);

  bool has_recount() const { return has_recount_; }

 private:
  int refreshes_ = 0;  // Since the two totals below.
  std::uint64_t first_by_interfaces_ = 0;
  std::uint64_t first_by_graph_ = 0;
  std::uint64_t last_by_interfaces_ = 0;
  std::uint64_t generation_ = 0;
  bool has_recount_ = false;
};

}  // namespace exporter
