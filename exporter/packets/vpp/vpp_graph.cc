#include "exporter/packets/vpp/vpp_graph.h"

#include <algorithm>

namespace exporter {
namespace {

// An input node's ticks include its empty polls, and in interrupt mode the thread's sleep. Frames
// this full leave room for few of either, so the ticks are then taken for work.
constexpr std::uint64_t kBusyFrame = 32;

// Zero for a thread or node that the table does not have yet.
std::uint64_t CellOf(const VppTable& table, std::size_t row, std::size_t column) {
  return row < table.size() && column < table[row].size() ? table[row][column] : 0;
}

bool HasFallen(const VppTable& before, const VppTable& after) {
  for (std::size_t row = 0; row < before.size(); ++row) {
    for (std::size_t column = 0; column < before[row].size(); ++column) {
      if (CellOf(after, row, column) < before[row][column]) return true;
    }
  }
  return false;
}

}  // namespace

std::optional<std::uint64_t> VppGraph::heartbeat() const {
  return last_ ? std::optional(last_->heartbeat) : std::nullopt;
}

void VppGraph::Add(VppNodeCounts counts) {
  const double seconds = clock_.Advance(counts.heartbeat, counts.refreshed_at);
  if (!last_ || last_->names != counts.names) {
    kinds_.SetNames(counts.names);
    // A node stays after `clear runtime`, for as long as it has its name.
    const std::set<std::string> names(counts.names.begin(), counts.names.end());
    for (Thread& thread : threads_)
      std::erase_if(thread.nodes, [&](const auto& node) { return !names.contains(node.first); });
  }
  threads_.resize(std::max(threads_.size(), counts.clocks.size()));
  if (FollowsLast(counts)) {
    AddRefresh(counts, seconds);
  } else if (!counts.names.empty()) {
    Restart(counts);
  }
  last_ = std::move(counts);
}

// The counts so far only tell which nodes there are.
void VppGraph::Restart(const VppNodeCounts& counts) {
  ++clears_;
  filters_.clear();
  for (std::size_t row = 0; row < counts.clocks.size(); ++row) {
    for (std::size_t column = 0; column < counts.names.size(); ++column) {
      Observe(row, counts.names[column],
              {CellOf(counts.calls, row, column), CellOf(counts.vectors, row, column)});
    }
  }
}

void VppGraph::AddRefresh(const VppNodeCounts& counts, double seconds) {
  time_ += pmu::Nanos(static_cast<std::int64_t>(seconds * 1e9));
  filters_.resize(counts.clocks.size());
  std::vector<Received> by_row;
  for (std::size_t row = 0; row < counts.clocks.size(); ++row)
    by_row.push_back(AddThread(counts, row, seconds));
  Received all;
  for (const Received& one : by_row)
    all = {all.by_drivers + one.by_drivers, all.by_pollers + one.by_pollers};
  // Nodes such as crypto-deq poll too, for packets that a driver has already counted. With far more
  // packets than those, a poller is a driver that is not known. One that never idles is not seen.
  const bool has_unknown_driver = all.by_pollers / 4 > all.by_drivers;
  for (std::size_t row = 0; row < by_row.size(); ++row) {
    const Received& one = by_row[row];
    threads_[row].packets += all.by_drivers == 0 && !has_unknown_driver
                                 ? one.by_busiest
                                 : one.by_drivers + (has_unknown_driver ? one.by_pollers : 0);
  }
}

// Only the DPDK plugin counts drops, and the packet generator has none.
bool VppGraph::HasOnlyDriversWithoutDrops() const {
  bool has_input = false;
  for (const Thread& thread : threads_) {
    for (const auto& [name, node] : thread.nodes) {
      if (name == "dpdk-input" || name == "pg-input") return false;
      has_input |= kinds_.IsDriver(name);
    }
  }
  return has_input;
}

// Counts that were cleared can pass their old values before the next refresh.
bool VppGraph::FollowsLast(const VppNodeCounts& counts) const {
  if (!has_node_counters() || counts.heartbeat <= last_->heartbeat) return false;
  const bool was_cleared = counts.cleared_at != last_->cleared_at ||
                           (counts.cleared_at != 0 && counts.cleared_at >= last_->refreshed_at);
  return !was_cleared && !HasFallen(last_->calls, counts.calls) &&
         !HasFallen(last_->vectors, counts.vectors) && !HasFallen(last_->clocks, counts.clocks);
}

// Learns from the node's gain what kind it is. Null if it has never had a packet.
VppGraph::Node* VppGraph::Observe(std::size_t row, const std::string& name, const NodeGain& gain) {
  kinds_.Observe(row, name, gain);
  std::map<std::string, Node>& nodes = threads_[row].nodes;
  if (gain.packets == 0 && !nodes.contains(name)) return nullptr;
  Node& node = nodes[name];
  if (gain.calls > 0)
    node.is_idle_poller = kinds_.IsInput(name) && gain.packets / kBusyFrame < gain.calls;
  return &node;
}

VppGraph::Received VppGraph::AddThread(const VppNodeCounts& counts, std::size_t row,
                                       double seconds) {
  std::vector<NodeGain> gains;
  for (std::size_t column = 0; column < counts.names.size(); ++column) {
    const auto gain = [&](VppTable VppNodeCounts::*table) {
      return CellOf(counts.*table, row, column) - CellOf((*last_).*table, row, column);
    };
    gains.push_back(
        {gain(&VppNodeCounts::calls), gain(&VppNodeCounts::vectors), gain(&VppNodeCounts::clocks)});
  }
  filters_[row].Correct(gains, seconds);
  Received received;
  for (std::size_t column = 0; column < gains.size(); ++column) {
    const std::string& name = counts.names[column];
    const NodeGain& gain = gains[column];
    Node* const node = Observe(row, name, gain);
    if (node == nullptr) continue;
    const std::uint64_t ticks = node->is_idle_poller || gain.packets == 0 ? 0 : gain.ticks;
    node->calls += gain.calls;
    node->packets += gain.packets;
    node->work_ticks += ticks;
    threads_[row].work_ticks += ticks;
    if (kinds_.IsInput(name))
      (kinds_.IsDriver(name) ? received.by_drivers : received.by_pollers) += gain.packets;
    received.by_busiest = std::max(received.by_busiest, gain.packets);
  }
  return received;
}

}  // namespace exporter
