#pragma once

#include "exporter/packets/kernel/xdp_watch.h"
#include "exporter/packets/packet_source.h"
#include "exporter/packets/restart_detector.h"
#include "pmu/base/thread.h"

namespace exporter {

// Each CPU's passes through the receive path, from /proc/net/softnet_stat.
class KernelPackets final : public CountSource {
 public:
  explicit KernelPackets(const SourceContext& context) : roots_(context.machine.roots) {}

  std::unique_ptr<Change> Prepare(Round& round) override;
  void Read(Sink& sink) override { AddPacketReport(Fetch(sink.at.deadline), sink); }
  absl::StatusOr<Report> Fetch(Deadline deadline);

 private:
  absl::StatusOr<Report> ReadPasses() PMU_REQUIRES(mutex_);

  const pmu::Roots roots_;
  Deadline xdp_listing_due_{};  // Only Prepare uses it.
  absl::Mutex mutex_;
  std::map<int, std::uint32_t> last_counts_ ABSL_GUARDED_BY(mutex_);
  // They start at zero, because the kernel's counts may already have wrapped.
  std::map<int, std::uint64_t> totals_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::string> xdp_interfaces_ ABSL_GUARDED_BY(mutex_);
  BypassDetector bypass_ ABSL_GUARDED_BY(mutex_);
  std::uint64_t generation_ ABSL_GUARDED_BY(mutex_) = 0;
};

// Packets that the kernel's interfaces received, from /proc/net/dev, as one total.
class InterfacePackets final : public CountSource {
 public:
  explicit InterfacePackets(const SourceContext& context)
      : config_(context.target.packets), roots_(context.machine.roots) {}

  void Read(Sink& sink) override { AddPacketReport(Fetch(sink.at.deadline), sink); }
  absl::StatusOr<Report> Fetch(Deadline deadline);

 private:
  const PacketConfig config_;
  const pmu::Roots roots_;
  RestartDetector restarts_;
};

}  // namespace exporter
