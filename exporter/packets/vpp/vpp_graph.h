#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "exporter/packets/vpp/vpp_node_kinds.h"
#include "exporter/packets/vpp/vpp_overcount.h"
#include "exporter/packets/vpp/vpp_refresh_clock.h"
#include "exporter/packets/vpp/vpp_segment.h"
#include "pmu/perf/kernel.h"

namespace exporter {

// Works out what each thread and each graph node of one VPP has spent on packets, from the node
// counts of one refresh after another. The totals start at the first refresh, and never fall.
class VppGraph {
 public:
  struct Node {
    std::uint64_t calls = 0;
    std::uint64_t packets = 0;
    std::uint64_t work_ticks = 0;
    bool is_idle_poller = false;  // In the last refresh, its ticks were not taken for work.
  };
  struct Thread {
    std::uint64_t packets = 0;  // Those that its input nodes received.
    std::uint64_t work_ticks = 0;
    std::map<std::string, Node> nodes;  // Those that have ever had a packet.
  };

  void Add(VppNodeCounts counts);

  std::optional<std::uint64_t> heartbeat() const;  // Of the last refresh, if there was one.
  bool has_node_counters() const { return last_ && !last_->names.empty(); }
  const std::vector<Thread>& threads() const { return threads_; }  // By row.
  pmu::Nanos time() const { return time_; }         // From the first refresh to the last.
  std::uint64_t clears() const { return clears_; }  // How often a refresh had to be given up.

  // Whether all packets have come by drivers that do not count those which they lose.
  bool HasOnlyDriversWithoutDrops() const;

 private:
  // The packets that a thread has received in one refresh, by three signs of falling certainty.
  struct Received {
    std::uint64_t by_drivers = 0;
    std::uint64_t by_pollers = 0;
    std::uint64_t by_busiest = 0;
  };

  bool FollowsLast(const VppNodeCounts& counts) const;
  void Restart(const VppNodeCounts& counts);
  void AddRefresh(const VppNodeCounts& counts, double seconds);
  Node* Observe(std::size_t row, const std::string& name, const NodeGain& gain);
  Received AddThread(const VppNodeCounts& counts, std::size_t row, double seconds);

  std::optional<VppNodeCounts> last_;
  RefreshClock clock_;
  NodeKinds kinds_;
  std::vector<Thread> threads_;
  std::vector<OvercountFilter> filters_;  // By row.
  pmu::Nanos time_{};
  std::uint64_t clears_ = 0;
};

}  // namespace exporter
