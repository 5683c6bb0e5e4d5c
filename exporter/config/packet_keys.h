#pragma once

#include "exporter/config/scope.h"
#include "exporter/config/yaml_reader.h"
#include "exporter/packets/packet_config.h"

namespace exporter {

// Reads a target's `packets`.
PacketConfig ReadPackets(YamlReader& reader, const Node* node, Scope scope);

}  // namespace exporter
