#include "exporter/packets/packet_source.h"

#include "absl/strings/str_cat.h"
#include "exporter/packets/dpdk/dpdk_packets.h"
#include "exporter/packets/kernel/kernel_packets.h"
#include "exporter/packets/vpp/vpp_packets.h"
#include "pmu/base/text.h"

namespace exporter {

std::unique_ptr<PacketSource> MakePacketSource(const PacketConfig& config,
                                               const pmu::Roots& roots) {
  switch (config.kind) {
    case PacketConfig::Kind::kKernel:
      return std::make_unique<KernelPackets>(roots);
    case PacketConfig::Kind::kDpdk:
      return std::make_unique<DpdkPackets>(config, roots);
    case PacketConfig::Kind::kVpp:
      return std::make_unique<VppPackets>(config, roots);
    case PacketConfig::Kind::kInterfaces:
      return std::make_unique<InterfacePackets>(config, roots);
    case PacketConfig::Kind::kNone:
      break;
  }
  return nullptr;
}

absl::StatusOr<std::vector<bool>> SelectInterfaces(const std::vector<pmu::Pattern>& patterns,
                                                   const std::vector<std::string>& names) {
  std::vector<bool> selected(names.size(), patterns.empty());
  for (const pmu::Pattern& pattern : patterns) {
    bool is_used = false;
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (!names[i].empty() && pattern.Matches(names[i])) selected[i] = is_used = true;
    }
    if (is_used) continue;
    return absl::NotFoundError(
        absl::StrCat("no interface matches ", pmu::Quoted(pattern.text()),
                     pmu::DidYouMean(pattern.text(), names, "; check interfaces")));
  }
  return selected;
}

}  // namespace exporter
