#include "exporter/discover/node_finder.h"

#include "exporter/packets/vpp/vpp_graph.h"
#include "pmu/base/status.h"

namespace exporter {

FoundInstances NodeFinder::operator()(const Host& host, const GroupLayout& layout) {
  if (const absl::Status status = Refresh(host); !status.ok())
    return {.problem = pmu::Problem(pmu::BundleStatus::kNoMatch, status.message())};
  if (!has_node_counters_)
    return {.problem = pmu::Problem(pmu::BundleStatus::kNoPmu, kAdviceForNodeCounters)};
  FoundInstances found;
  for (const auto& [id, node] : nodes_) {
    Instance& instance = found.instances.emplace_back(node);
    for (std::size_t domain = 0; domain < layout.domains.size(); ++domain)
      instance.placements.push_back({domain});
  }
  if (found.instances.empty()) {
    found.problem = pmu::Problem(pmu::BundleStatus::kNoMatch,
                                 "no graph node has handled a packet yet. VPP publishes its "
                                 "per-node counters every 10 s by default");
  }
  return found;
}

absl::Status NodeFinder::Refresh(const Host& host) {
  if (connection_ == nullptr) connection_ = std::make_shared<VppConnection>(socket_, host.roots());
  const absl::StatusOr<std::shared_ptr<VppAttachment>> vpp = connection_->Refresh();
  if (std::exchange(vpp_, vpp.value_or(nullptr)) != vpp_) {
    heartbeat_.reset();
    nodes_.clear();
  }
  PMU_RETURN_IF_ERROR(vpp.status());
  const absl::StatusOr<std::optional<VppNodeCounts>> read = vpp_->segment.ReadNodes(
      VppSegment::PauseUntil(In(std::chrono::milliseconds(20))), heartbeat_);
  // A segment that is being changed has the same nodes as a moment ago.
  if (!read.ok()) return heartbeat_ ? absl::OkStatus() : connection_->Down(read.status().message());
  if (!read->has_value()) return absl::OkStatus();
  const VppNodeCounts& counts = read->value();
  heartbeat_ = counts.heartbeat;
  has_node_counters_ = !counts.names.empty();
  std::map<Instance::Id, Instance> known = std::exchange(nodes_, {});
  for (std::size_t row = 0; row < counts.vectors.size(); ++row) {
    const std::string thread = vpp_->ThreadName(row);
    for (std::size_t column = 0; column < counts.names.size(); ++column) {
      const std::string& name = counts.names[column];
      const Instance::Id id = {row, std::hash<std::string>()(name)};
      if (nodes_.insert(known.extract(id)).inserted || counts.vectors[row][column] == 0) continue;
      nodes_[id] = {
          .id = id,
          .labels = MakeLabels(
              {{"process", vpp_->ThreadName(0)}, {"thread", thread}, {"code_region", name}}),
          .packet_key = NodeKey(thread, name)};
    }
  }
  return absl::OkStatus();
}

}  // namespace exporter
