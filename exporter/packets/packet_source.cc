#include "exporter/packets/packet_source.h"

#include "exporter/packets/kernel_packets.h"

namespace exporter {

std::unique_ptr<PacketSource> MakePacketSource(const PacketConfig& config,
                                               const pmu::Roots& roots) {
  switch (config.kind) {
    case PacketConfig::Kind::kKernel:
      return std::make_unique<KernelPackets>(roots);
    case PacketConfig::Kind::kNone:
      break;
  }
  return nullptr;
}

}  // namespace exporter
