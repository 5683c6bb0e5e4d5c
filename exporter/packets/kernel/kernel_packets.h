#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "exporter/packets/packet_source.h"
#include "pmu/base/thread.h"

namespace exporter {

// An XDP program runs before the receive path, so the frames that it drops or redirects cost a
// CPU's time, and are not among its packets.

using FramesByInterface = std::map<std::string, std::uint64_t>;

// The interfaces that have a program. Empty if netlink is closed to us.
std::vector<std::string> ListXdpInterfaces();

// Notices when nearly all frames go around the receive path.
class BypassDetector {
 public:
  // Takes the totals of frames received, and of passes through the receive path. The verdict
  // stands until enough frames have come for another.
  bool IsBypassed(const FramesByInterface& frames, std::uint64_t passes);

 private:
  FramesByInterface frames_;  // These two are as of the last verdict.
  std::uint64_t passes_ = 0;
  bool is_bypassed_ = false;
};

// Each CPU's passes through the receive path, from /proc/net/softnet_stat.
class KernelPackets final : public PacketSource {
 public:
  explicit KernelPackets(const SourceContext& context) : roots_(context.machine.roots) {}

  std::unique_ptr<Change> Prepare(Round& round) override;
  absl::StatusOr<Report> Fetch(Deadline deadline) override;

 private:
  absl::StatusOr<Report> ReadPasses() PMU_REQUIRES(mutex_);

  const pmu::Roots roots_;
  Deadline xdp_listing_due_{};  // Only Prepare uses it.
  absl::Mutex mutex_;
  std::map<int, std::uint32_t> last_counts_ ABSL_GUARDED_BY(mutex_);
  // They start at zero, because the kernel's counts may already have wrapped.
  std::map<int, std::uint64_t> totals_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::string> xdp_interfaces_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, BypassDetector> bypasses_ ABSL_GUARDED_BY(mutex_);  // By folder in /proc.
  std::uint64_t generation_ ABSL_GUARDED_BY(mutex_) = 0;
};

// Packets that the kernel's interfaces received, from /proc/net/dev, as one total.
class InterfacePackets final : public PacketSource {
 public:
  explicit InterfacePackets(const SourceContext& context)
      : config_(context.target.packets), roots_(context.machine.roots) {}

  absl::StatusOr<Report> Fetch(Deadline deadline) override;

 private:
  const PacketConfig config_;
  const pmu::Roots roots_;
  RestartDetector restarts_;
};

}  // namespace exporter
