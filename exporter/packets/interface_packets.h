#pragma once

#include "exporter/packets/packet_source.h"
#include "exporter/packets/restart_detector.h"

namespace exporter {

// Packets that the kernel's interfaces received, from /proc/net/dev, as one total.
class InterfacePackets final : public PacketSource {
 public:
  InterfacePackets(PacketConfig config, pmu::Roots roots)
      : config_(std::move(config)), roots_(std::move(roots)) {}

  absl::StatusOr<PacketReading> Read(Deadline deadline) override;

 private:
  const PacketConfig config_;
  const pmu::Roots roots_;
  RestartDetector restarts_;
};

// Which of `names` the patterns select; all, if there are none. Fails for a pattern that selects
// nothing, since a total without it would be too small.
absl::StatusOr<std::vector<bool>> SelectInterfaces(const std::vector<pmu::Pattern>& patterns,
                                                   const std::vector<std::string>& names);

}  // namespace exporter
