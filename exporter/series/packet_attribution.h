#pragma once

#include <string>

#include "exporter/config/target_config.h"
#include "exporter/packets/packet_source.h"
#include "exporter/series/series_store.h"

namespace exporter {

struct PacketSourceStatus {
  absl::Status status;  // Why the source counts as down.
  std::string note;     // What is absent or may mislead although the source is up.

  std::string Message() const { return status.ok() ? note : std::string(status.message()); }
};

// Gives each series the packets that `reading` has for it. A count that cannot be shown to belong
// to one series, or a total that the target's instances did not handle alone, goes to nobody. The
// dataplane's events that the layout has go the same way.
PacketSourceStatus AttributePackets(absl::StatusOr<PacketReading> reading,
                                    const TargetConfig& target, const GroupLayout& layout,
                                    pmu::Nanos now, SeriesStore& store);

}  // namespace exporter
