#include "exporter/config/packet_keys.h"

namespace exporter {

PacketConfig ReadPackets(Reader& reader, const Node* node, Scope scope) {
  if (node == nullptr) return {};
  reader.Choice(*node, "packet source", {"kernel"});
  if (scope != Scope::kCpu) {
    reader.Fail(*node, "the kernel counts packets for each CPU; use this source with cpus");
  }
  return {.kind = PacketConfig::Kind::kKernel};
}

}  // namespace exporter
