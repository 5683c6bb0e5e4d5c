#pragma once

#include "exporter/discover/finder.h"
#include "exporter/packets/vpp/vpp_connection.h"

namespace exporter {

// Finds each graph node that has had a packet on each of a VPP's threads. Such an instance has no
// groups: its counts all come from the packet source.
class NodeFinder {
 public:
  explicit NodeFinder(std::string socket) : socket_(std::move(socket)) {}

  FoundInstances operator()(const Host& host, const GroupLayout& layout);

 private:
  absl::Status Refresh(const Host& host);

  std::string socket_;
  std::shared_ptr<VppConnection> connection_;
  std::shared_ptr<VppAttachment> vpp_;
  std::optional<std::uint64_t> heartbeat_;
  bool has_node_counters_ = false;
  // A node stays after `clear runtime`, for as long as it has its name.
  std::map<Instance::Id, Instance> nodes_;
};

}  // namespace exporter
