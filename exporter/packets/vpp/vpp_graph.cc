#include "exporter/packets/vpp/vpp_graph.h"

#include <algorithm>
#include <cmath>

#include "re2/re2.h"

namespace exporter {
namespace {

// An input node's ticks include its empty polls, and in interrupt mode the thread's sleep. Frames
// this full leave room for few of either, so the ticks are then taken for work.
constexpr std::uint64_t kBusyFrame = 32;

// The segment does not tell a node's type, and a name alone does not: ip4-input is internal. These
// are the input nodes of VPP's drivers. The newer drivers have a node for each interface.
bool IsDriverInput(const std::string& name) {
  static const RE2 kName(
      "(?:af-packet|af_xdp|avf|dpdk|idpf|memif|mrvl-pp2|netmap|pg|rdma|tap|vhost-user|virtio|"
      "vmxnet3)-input|.*[0-9]-rx");
  return RE2::FullMatch(name, kName);
}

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

std::string NodeKey(const std::string& thread, const std::string& node) {
  return thread + "/" + node;
}

std::optional<std::uint64_t> VppGraph::heartbeat() const {
  return last_ ? std::optional(last_->heartbeat) : std::nullopt;
}

void VppGraph::Add(VppNodeCounts counts) {
  if (!last_) {
    first_heartbeat_ = counts.heartbeat;
    first_refreshed_at_ = counts.refreshed_at;
  }
  threads_.resize(std::max(threads_.size(), counts.clocks.size()));
  FollowsLast(counts) ? AddRefresh(counts) : Restart(counts);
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

void VppGraph::AddRefresh(const VppNodeCounts& counts) {
  const double seconds = SecondsSinceLast(counts);
  time_ += pmu::Nanos(static_cast<std::int64_t>(seconds * 1e9));
  filters_.resize(counts.clocks.size());
  std::vector<Received> by_row;
  for (std::size_t row = 0; row < counts.clocks.size(); ++row)
    by_row.push_back(AddThread(counts, row, seconds));
  // Nodes such as crypto-deq poll too, for packets that a driver has already counted. So they
  // stand in only for a driver that is not known, and the busiest node for one that never idles.
  for (const auto sign : {&Received::by_drivers, &Received::by_pollers, &Received::by_busiest}) {
    if (std::ranges::all_of(by_row, [&](const Received& one) { return one.*sign == 0; })) continue;
    for (std::size_t row = 0; row < by_row.size(); ++row)
      threads_[row].packets += by_row[row].*sign;
    break;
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

// The segment does not hold the interval of its refreshes, and gives their times in whole seconds.
// So the interval is averaged over all the refreshes that have been seen.
double VppGraph::SecondsSinceLast(const VppNodeCounts& counts) const {
  const auto now = static_cast<double>(counts.refreshed_at);
  const auto seen = static_cast<double>(counts.heartbeat - first_heartbeat_);
  const double span = now - static_cast<double>(first_refreshed_at_);
  double interval = span / seen;
  // Over few seconds, an interval that is no whole number is better told from VPP's whole life.
  // That includes its start, so it is held to what was seen.
  if (span < 20 && (interval < 2 || interval != std::floor(interval))) {
    const double over_life = (now + 0.5) / static_cast<double>(std::max(counts.heartbeat, 2UL) - 1);
    interval = std::clamp(over_life, (span - 1) / seen, (span + 1) / seen);
  }
  // A main thread that is held up refreshes late.
  const double whole_seconds = now - static_cast<double>(last_->refreshed_at);
  const double seconds =
      std::clamp(interval * static_cast<double>(counts.heartbeat - last_->heartbeat),
                 whole_seconds - 1, whole_seconds + 1);
  return std::clamp(seconds, 1e-3, 1e7);
}

bool VppGraph::IsInput(const std::string& name) const {
  return IsDriverInput(name) || pollers_.contains(name);
}

// Learns from the node's gain what kind it is. Null if it has never had a packet.
VppGraph::Node* VppGraph::Observe(std::size_t row, const std::string& name, const NodeGain& gain) {
  // An internal node is called only with packets. VPP copies the two counts while its worker goes
  // on, so they may be a few calls apart.
  if (gain.calls > gain.packets + gain.packets / 16 + 16) pollers_.insert(name);
  std::map<std::string, Node>& nodes = threads_[row].nodes;
  if (gain.packets == 0 && !nodes.contains(name)) return nullptr;
  Node& node = nodes[name];
  if (gain.calls > 0) node.is_idle_poller = IsInput(name) && gain.packets / kBusyFrame < gain.calls;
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
    if (IsInput(name))
      (IsDriverInput(name) ? received.by_drivers : received.by_pollers) += gain.packets;
    received.by_busiest = std::max(received.by_busiest, gain.packets);
  }
  return received;
}

}  // namespace exporter
