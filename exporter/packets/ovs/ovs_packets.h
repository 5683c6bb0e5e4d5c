#pragma once

#include "exporter/base/json.h"
#include "exporter/packets/packet_source.h"
#include "pmu/base/thread.h"

namespace exporter {

// The packets and ticks of each of Open vSwitch's polling threads, from the socket that ovs-appctl
// uses. Its main thread answers, so the polling threads are not disturbed.
class OvsPackets final : public CountSource {
 public:
  explicit OvsPackets(PacketConfig config) : config_(std::move(config)) {}
  explicit OvsPackets(const SourceContext& context) : OvsPackets(context.target.packets) {}

  std::unique_ptr<Change> Prepare(Round& /*round*/) override {
    Connect();
    return nullptr;
  }
  void Request() override;
  void Read(Sink& sink) override { AddPacketReport(Fetch(sink.at.deadline), sink); }
  void Connect();
  absl::StatusOr<Report> Fetch(Deadline deadline);

 private:
  bool IsConnected();
  void Drop(absl::string_view reason) PMU_REQUIRES(mutex_);
  absl::Status Down(absl::string_view reason) const;
  // The reply to the last request. Null if it does not come in time.
  Json Receive(Deadline deadline) PMU_REQUIRES(mutex_);

  const PacketConfig config_;
  absl::Mutex mutex_;
  pmu::UniqueFd socket_ ABSL_GUARDED_BY(mutex_);
  std::string down_ ABSL_GUARDED_BY(mutex_);      // Why there is no socket.
  std::string received_ ABSL_GUARDED_BY(mutex_);  // The start of a reply that is not whole yet.
  int unanswered_ ABSL_GUARDED_BY(mutex_) = 0;
  bool is_asked_ ABSL_GUARDED_BY(mutex_) = false;  // Set from Request until Fetch.
  RestartDetector restarts_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace exporter
