#include "exporter/packets/packet_source.h"

#include "exporter/packets/dpdk_packets.h"
#include "exporter/packets/interface_packets.h"
#include "exporter/packets/kernel_packets.h"
#include "exporter/packets/vpp_packets.h"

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

}  // namespace exporter
