#include "exporter/packets/vpp/vpp_node_kinds.h"

#include "re2/re2.h"

namespace exporter {

void NodeKinds::SetNames(const std::vector<std::string>& names) {
  static const RE2 kDriver(
      "(?:af-packet|af_xdp|avf|dpdk|idpf|memif|mrvl-pp2|netmap|pg|rdma|tap|vhost-user|virtio|"
      "vmxnet3)-input");
  const std::set<std::string> all(names.begin(), names.end());
  drivers_.clear();
  for (const std::string& name : all) {
    // The newer drivers have a node for each interface, beside the output node that all have.
    const bool is_of_interface =
        name.ends_with("-rx") && all.contains(name.substr(0, name.size() - 2) + "output");
    if (is_of_interface || RE2::FullMatch(name, kDriver)) drivers_.insert(name);
  }
}

void NodeKinds::Observe(std::size_t row, const std::string& name, const NodeGain& gain) {
  // VPP copies the two counts while its worker goes on, so they may be a few calls apart.
  if (gain.calls <= gain.packets + gain.packets / 16 + 16) {
    if (gain.calls > 0) suspects_.erase({row, name});
    return;
  }
  // VPP may also have counted the calls twice, but hardly in two refreshes in a row.
  if (gain.calls / 4 > gain.packets || !suspects_.emplace(row, name).second) pollers_.insert(name);
}

}  // namespace exporter
