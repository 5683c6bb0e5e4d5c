#pragma once

#include "exporter/base/json.h"
#include "exporter/packets/load_meter.h"
#include "exporter/packets/ovs/ovs_drops.h"
#include "exporter/packets/ovs/ovs_replies.h"
#include "pmu/base/thread.h"

namespace exporter {

// The packets and ticks of each of Open vSwitch's polling threads, from the socket that ovs-appctl
// uses. Its main thread answers, so the polling threads are not disturbed.
class OvsPackets final : public PacketSource {
 public:
  explicit OvsPackets(const SourceContext& context, Use use = Use::kReadings)
      : config_(context.target.packets),
        use_(use),
        roots_(context.machine.roots),
        loads_(context.kernel, context.machine.tsc_hertz) {}

  std::unique_ptr<Change> Prepare(Round& round) override;
  void Request() override;
  absl::StatusOr<Report> Fetch(Deadline deadline) override;

 private:
  // In the order in which they are sent. A source sends the first few.
  enum Command : std::size_t { kStats, kPerf, kQueues, kPorts, kCommands };

  std::optional<pid_t> ConnectedPid();  // None if there is no live connection.
  void Drop(absl::string_view reason) PMU_REQUIRES(mutex_);
  absl::Status Down(absl::string_view reason) const;
  void Receive(Deadline deadline) PMU_REQUIRES(mutex_);

  const PacketConfig config_;
  const Use use_;
  const pmu::Roots roots_;
  absl::Mutex mutex_;
  pmu::UniqueFd socket_ ABSL_GUARDED_BY(mutex_);
  std::string down_ ABSL_GUARDED_BY(mutex_);      // Why there is no socket.
  std::string received_ ABSL_GUARDED_BY(mutex_);  // The start of a reply that is not whole yet.
  std::size_t commands_ ABSL_GUARDED_BY(mutex_) = 1;
  std::size_t unanswered_ ABSL_GUARDED_BY(mutex_) = 0;
  std::size_t asked_ ABSL_GUARDED_BY(mutex_) = 0;      // By the last Request. Zero after Fetch.
  std::vector<Json> replies_ ABSL_GUARDED_BY(mutex_);  // To those.
  std::map<std::string, std::string> folders_ ABSL_GUARDED_BY(mutex_);  // Of each core's thread.
  WorkerLoads loads_ ABSL_GUARDED_BY(mutex_);
  OvsPolls polls_ ABSL_GUARDED_BY(mutex_);
  OvsDrops drops_ ABSL_GUARDED_BY(mutex_);
  RestartDetector restarts_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace exporter
