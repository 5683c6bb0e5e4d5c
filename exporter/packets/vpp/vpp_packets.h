#pragma once

#include "absl/synchronization/mutex.h"
#include "exporter/base/mapping.h"
#include "exporter/packets/packet_source.h"
#include "exporter/packets/restart_detector.h"
#include "exporter/packets/vpp/vpp_segment.h"

namespace exporter {

// Packets that each of VPP's threads received, from its statistics segment.
class VppPackets final : public PacketSource {
 public:
  VppPackets(PacketConfig config, pmu::Roots roots)
      : config_(std::move(config)), roots_(std::move(roots)) {}

  // A dead VPP's segment stays readable, so the socket is asked each time whose segment it is.
  void Maintain() override;
  absl::StatusOr<PacketReading> Read(Deadline deadline) override;

 private:
  struct Attachment {
    Attachment(int fd, std::size_t size) : mapping(fd, size) {}

    Mapping mapping;
    VppSegment segment{mapping.bytes()};
    ino_t inode = 0;
    pid_t pid = 0;
    std::string thread_prefix = "vpp";
  };

  absl::StatusOr<std::shared_ptr<Attachment>> Attach(std::shared_ptr<Attachment> current) const;
  absl::Status Down(absl::string_view reason) const;

  const PacketConfig config_;
  const pmu::Roots roots_;
  absl::Mutex mutex_;
  std::shared_ptr<Attachment> attachment_ ABSL_GUARDED_BY(mutex_);
  int timeouts_in_a_row_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Status down_ ABSL_GUARDED_BY(mutex_);
  RestartDetector restarts_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace exporter
