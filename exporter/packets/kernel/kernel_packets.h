#pragma once

#include "absl/synchronization/mutex.h"
#include "exporter/packets/packet_source.h"
#include "exporter/packets/restart_detector.h"

namespace exporter {

// Each CPU's passes through the receive path, from /proc/net/softnet_stat.
class KernelPackets final : public PacketSource {
 public:
  explicit KernelPackets(pmu::Roots roots) : roots_(std::move(roots)) {}

  // The kernel's counts have 32 bits. Reading them at each discovery means that no wrap goes
  // unseen, however rare scrapes are. That interrupts no CPU.
  void Maintain() override { Read({}).IgnoreError(); }

  absl::StatusOr<PacketReading> Read(Deadline deadline) override;

 private:
  const pmu::Roots roots_;
  absl::Mutex mutex_;
  std::map<int, std::uint32_t> last_counts_ ABSL_GUARDED_BY(mutex_);
  // They start at zero, because the kernel's counts may already have wrapped.
  std::map<int, std::uint64_t> totals_ ABSL_GUARDED_BY(mutex_);
};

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

}  // namespace exporter
