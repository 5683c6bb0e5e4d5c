#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "exporter/packets/load_meter.h"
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
    std::uint64_t polls = 0;
    double work_ticks = 0;
    bool is_input = false;
  };
  struct Thread {
    std::uint64_t packets = 0;  // Those that its input nodes received.
    std::uint64_t polls = 0;
    LoadMeter load;
    std::map<std::string, Node> nodes;  // Those that have ever had a packet.
  };

  explicit VppGraph(double tick_hertz) : tick_hertz_(tick_hertz) {}

  // `shares` are by row, for the time since the last call. Returns the counts of that call.
  VppNodeCounts Add(VppNodeCounts counts, std::vector<std::optional<CpuShare>> shares = {});

  std::optional<std::uint64_t> heartbeat() const;  // Of the last refresh, if there was one.
  bool has_node_counters() const { return last_ && !last_->names.empty(); }
  bool holds_refresh() const { return held_.has_value(); }  // The totals lack the last one so far.
  const std::vector<Thread>& threads() const { return threads_; }  // By row.
  pmu::Nanos time() const { return time_; }         // From the first refresh to the last.
  std::uint64_t clears() const { return clears_; }  // How often a refresh had to be given up.
  // The packets of all that may be drivers. Some of those nodes may count a packet again.
  std::uint64_t most_received() const { return most_received_; }

  pmu::Nanos period() const { return pmu::Nanos(RoundedCount(1e9 * clock_.period())); }

  bool misses_refreshes() const { return times_behind_ > 1 && clock_.period() > 0; }

  // Of VPP's drivers, only the DPDK plugin counts the packets that it loses.
  bool has_dpdk() const { return has_dpdk_; }
  bool has_other_traffic() const { return has_other_traffic_; }  // Enough to fill a ring.

 private:
  // The packets that a thread has received in one refresh, by three signs of falling certainty.
  struct Received {
    std::uint64_t by_drivers = 0;
    std::uint64_t by_pollers = 0;
    std::uint64_t by_busiest = 0;
    std::uint64_t polls = 0;
  };

  // A thread calls only a few of the graph's nodes.
  struct Called {
    std::vector<std::size_t> columns;  // In the order of their first calls.
    OvercountFilter filter;
  };

  // A first refresh that waits for the second. last_ has the counts at its end.
  struct Held {
    VppNodeCounts before;
    double seconds = 0;
    std::vector<std::optional<CpuShare>> shares;
  };

  bool FollowsLast(const VppNodeCounts& counts) const;
  void Restart(const VppNodeCounts& counts);
  bool HasSuspect(const VppNodeCounts& counts, double seconds);
  void AddHeld(const VppNodeCounts& next);
  void AddRefresh(const VppNodeCounts& before, const VppNodeCounts& counts, double seconds,
                  std::span<const std::optional<CpuShare>> shares);
  std::vector<NodeGain> GainsOf(const VppNodeCounts& before, const VppNodeCounts& counts,
                                std::size_t row);
  Node* Observe(std::size_t row, const std::string& name, const NodeGain& gain);
  Received AddThread(const VppNodeCounts& before, const VppNodeCounts& counts, std::size_t row,
                     double seconds, const std::optional<CpuShare>& share);

  const double tick_hertz_;  // Zero if it is not known.
  std::optional<VppNodeCounts> last_;
  bool awaits_first_refresh_ = false;
  std::optional<Held> held_;
  RefreshClock clock_;
  NodeKinds kinds_;
  std::vector<Thread> threads_;
  std::vector<Called> called_;  // By row.
  pmu::Nanos time_{};
  std::uint64_t clears_ = 0;
  std::uint64_t most_received_ = 0;
  std::uint64_t times_behind_ = 0;
  bool has_dpdk_ = false;
  bool has_other_traffic_ = false;
};

}  // namespace exporter
