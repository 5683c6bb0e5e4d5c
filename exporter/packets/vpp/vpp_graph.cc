#include "exporter/packets/vpp/vpp_graph.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "exporter/packets/vpp/vpp_work.h"

namespace exporter {
namespace {

constexpr absl::string_view kDpdkInput = "dpdk-input";

// Zero for a thread or node that the table does not have yet.
std::uint64_t CellOf(const VppTable& table, std::size_t row, std::size_t column) {
  return row < table.size() && column < table[row].size() ? table[row][column] : 0;
}

bool HasFallen(const VppTable& before, const VppTable& after) {
  for (std::size_t row = 0; row < before.size(); ++row) {
    if (row >= after.size() || after[row].size() < before[row].size() ||
        !std::equal(before[row].begin(), before[row].end(), after[row].begin(), std::less_equal()))
      return true;
  }
  return false;
}

}  // namespace

std::optional<std::uint64_t> VppGraph::heartbeat() const {
  return last_ ? std::optional(last_->heartbeat) : std::nullopt;
}

VppNodeCounts VppGraph::Add(VppNodeCounts counts, std::vector<std::optional<CpuShare>> shares) {
  const double seconds = clock_.Advance(counts.heartbeat, counts.refreshed_at);
  if (!last_ || last_->names != counts.names) {
    kinds_.SetNames(counts.names);
    // A node stays after `clear runtime`, for as long as it has its name.
    const std::set<std::string> names(counts.names.begin(), counts.names.end());
    for (Thread& thread : threads_)
      std::erase_if(thread.nodes, [&](const auto& node) { return !names.contains(node.first); });
  }
  threads_.resize(std::max(threads_.size(), counts.clocks.size()));
  shares.resize(threads_.size());
  if (FollowsLast(counts)) {
    called_.resize(counts.clocks.size());
    if (counts.heartbeat > last_->heartbeat + 1) ++times_behind_;
    if (held_) AddHeld(counts);
    const bool is_first = std::exchange(awaits_first_refresh_, false);
    if (is_first && HasSuspect(counts, seconds)) {
      held_ = {*last_, seconds, std::move(shares)};
    } else {
      AddRefresh(*last_, counts, seconds, shares);
    }
  } else if (!counts.names.empty()) {
    Restart(counts);
  }
  return std::exchange(last_, std::move(counts)).value_or(VppNodeCounts{});
}

// The counts so far only tell which nodes there are, and what the next refresh may repeat.
void VppGraph::Restart(const VppNodeCounts& counts) {
  ++clears_;
  awaits_first_refresh_ = true;
  held_.reset();
  called_.assign(counts.clocks.size(), {});
  for (std::size_t row = 0; row < counts.clocks.size(); ++row) {
    std::vector<NodeGain> gains = GainsOf({}, counts, row);
    called_[row].filter.Correct(gains, 0);
    for (std::size_t i = 0; i < gains.size(); ++i)
      Observe(row, counts.names[called_[row].columns[i]], gains[i]);
  }
}

bool VppGraph::HasSuspect(const VppNodeCounts& counts, double seconds) {
  for (std::size_t row = 0; row < counts.clocks.size(); ++row) {
    if (called_[row].filter.LeavesSuspect(GainsOf(*last_, counts, row), seconds)) return true;
  }
  return false;
}

// The counts of a VPP that has run for long hold earlier repeats, and so do not tell which nodes
// are on one path. For the first refresh, the second tells that.
void VppGraph::AddHeld(const VppNodeCounts& next) {
  for (std::size_t row = 0; row < last_->clocks.size(); ++row)
    called_[row].filter.TakePathsFrom(GainsOf(*last_, next, row));
  AddRefresh(held_->before, *last_, held_->seconds, held_->shares);
  held_.reset();
}

void VppGraph::AddRefresh(const VppNodeCounts& before, const VppNodeCounts& counts, double seconds,
                          std::span<const std::optional<CpuShare>> shares) {
  time_ += pmu::Nanos(static_cast<std::int64_t>(seconds * 1e9));
  std::vector<Received> by_row;
  for (std::size_t row = 0; row < counts.clocks.size(); ++row)
    by_row.push_back(AddThread(before, counts, row, seconds, shares[row]));
  Received all;
  for (const Received& one : by_row)
    all = {all.by_drivers + one.by_drivers, all.by_pollers + one.by_pollers};
  // Nodes such as crypto-deq poll too, for packets that a driver has already counted. With far more
  // packets than those, a poller is a driver that is not known. One that never idles is not seen.
  const bool has_unknown_driver = all.by_pollers / 4 > all.by_drivers;
  for (std::size_t row = 0; row < by_row.size(); ++row) {
    const Received& one = by_row[row];
    const std::uint64_t packets = all.by_drivers == 0 && !has_unknown_driver
                                      ? one.by_busiest
                                      : one.by_drivers + (has_unknown_driver ? one.by_pollers : 0);
    threads_[row].packets += packets;
    most_received_ += std::max(packets, one.by_drivers + one.by_pollers);
    if (packets > 0) threads_[row].polls += one.polls;
  }
}

// Counts that were cleared can pass their old values before the next refresh.
bool VppGraph::FollowsLast(const VppNodeCounts& counts) const {
  if (!has_node_counters() || counts.heartbeat <= last_->heartbeat) return false;
  const bool was_cleared = counts.cleared_at != last_->cleared_at ||
                           (counts.cleared_at != 0 && counts.cleared_at >= last_->refreshed_at);
  return !was_cleared && !HasFallen(last_->calls, counts.calls) &&
         !HasFallen(last_->vectors, counts.vectors) && !HasFallen(last_->clocks, counts.clocks);
}

// Learns from the node's gain what kind it is. Null if it has never had a packet, or has had no
// call.
VppGraph::Node* VppGraph::Observe(std::size_t row, const std::string& name, const NodeGain& gain) {
  if (gain.calls == 0 && gain.packets == 0) return nullptr;
  kinds_.Observe(row, name, gain);
  has_dpdk_ |= name == kDpdkInput;
  std::map<std::string, Node>& nodes = threads_[row].nodes;
  if (gain.packets == 0 && !nodes.contains(name)) return nullptr;
  Node& node = nodes[name];
  node.is_input = kinds_.IsInput(name);
  return &node;
}

std::vector<NodeGain> VppGraph::GainsOf(const VppNodeCounts& before, const VppNodeCounts& counts,
                                        std::size_t row) {
  std::vector<std::size_t>& columns = called_[row].columns;
  std::vector<char> is_listed(counts.names.size());
  for (const std::size_t column : columns) is_listed[column] = 1;
  for (std::size_t column = 0; row < counts.calls.size() && column < counts.calls[row].size();
       ++column) {
    if (counts.calls[row][column] != CellOf(before.calls, row, column) && is_listed[column] == 0)
      columns.push_back(column);
  }
  std::vector<NodeGain> gains;
  for (const std::size_t column : columns) {
    const auto gain = [&](VppTable VppNodeCounts::*table) {
      return CellOf(counts.*table, row, column) - CellOf(before.*table, row, column);
    };
    gains.push_back(
        {gain(&VppNodeCounts::calls), gain(&VppNodeCounts::vectors), gain(&VppNodeCounts::clocks)});
  }
  return gains;
}

VppGraph::Received VppGraph::AddThread(const VppNodeCounts& before, const VppNodeCounts& counts,
                                       std::size_t row, double seconds,
                                       const std::optional<CpuShare>& share) {
  std::vector<NodeGain> gains = GainsOf(before, counts, row);
  called_[row].filter.Correct(gains, seconds);
  Received received;
  std::uint64_t by_dpdk = 0;
  double in_nodes = 0;
  std::vector<NodeWork> works;
  std::vector<Node*> nodes;
  for (std::size_t i = 0; i < gains.size(); ++i) {
    const std::string& name = counts.names[called_[row].columns[i]];
    const NodeGain& gain = gains[i];
    in_nodes += static_cast<double>(gain.ticks);
    Node* const node = Observe(row, name, gain);
    if (node == nullptr) continue;
    node->calls += gain.calls;
    node->packets += gain.packets;
    if (gain.packets == 0) continue;
    works.push_back({gain, node->is_input});
    nodes.push_back(node);
    if (name == kDpdkInput) by_dpdk = gain.packets;
    if (node->is_input)
      (kinds_.IsDriver(name) ? received.by_drivers : received.by_pollers) += gain.packets;
    received.by_busiest = std::max(received.by_busiest, gain.packets);
  }
  // A trickle, as on the tap of a control plane, fills no ring.
  const std::uint64_t by_others = received.by_drivers - by_dpdk;
  has_other_traffic_ |=
      by_others > by_dpdk / 100 && static_cast<double>(by_others) > 1000 * seconds;

  const double elapsed = tick_hertz_ > 0 ? seconds * tick_hertz_ : in_nodes;
  received.polls = FindWork(works, received.by_drivers, elapsed, share);
  double work = 0;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    nodes[i]->polls += works[i].polls;
    nodes[i]->work_ticks += works[i].ticks;
    work += works[i].ticks;
  }
  threads_[row].load.Add(work, elapsed, share.value_or(CpuShare{}));
  return received;
}

}  // namespace exporter
