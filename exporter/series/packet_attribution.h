#pragma once

#include <map>
#include <string>

#include "exporter/config/target_config.h"
#include "exporter/packets/packet_source.h"

namespace exporter {

// Those of a target that bear one packet key.
struct Bearers {
  int rows = 0;
  int instances = 0;

  // Otherwise none of them owns the key's packets.
  bool AreOne(const PacketReading& reading) const {
    return (reading.keys_are_single_threads ? instances : rows) == 1;
  }
};
using PacketKeys = std::map<std::string, Bearers>;

struct PacketSourceStatus {
  absl::Status status;  // Why the source counts as down.
  std::string note;     // Why some instances have no packets although it is up.

  std::string Message() const { return status.ok() ? note : std::string(status.message()); }
};

// Judges whether a source's counts belong to the target's instances, and takes from `reading` a
// total that does not.
PacketSourceStatus Attribute(PacketReading& reading, const TargetConfig& target,
                             const PacketKeys& keys);

}  // namespace exporter
