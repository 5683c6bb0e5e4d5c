#pragma once

#include <deque>

#include "exporter/packets/dpdk/dpdk_replies.h"
#include "pmu/base/thread.h"

namespace exporter {

// Packets received, from DPDK's telemetry socket. DPDK has room for ten clients and starts a thread
// for each, so one connection is held open, even while it does not answer.
class DpdkPackets final : public PacketSource {
 public:
  DpdkPackets(PacketConfig config, pmu::Roots roots)
      : config_(std::move(config)), roots_(std::move(roots)) {}

  void Maintain() override;
  void Request() override;
  absl::StatusOr<PacketReading> Read(Deadline deadline) override;

 private:
  // awaited_ says what each outstanding reply is about: a port's number, or one of these.
  static constexpr int kGreeting = -1;
  static constexpr int kPortList = -2;
  static constexpr int kLate = -3;  // Asked for in an earlier round, and to be ignored.

  std::optional<pid_t> ConnectedPid();  // None if there is no live connection.
  void Connect();
  void Drop(absl::string_view reason) PMU_REQUIRES(mutex_);
  void Ask(const char* command, int port) PMU_REQUIRES(mutex_);
  void AskAboutPort(int port) PMU_REQUIRES(mutex_);
  void ExchangeMessages(Deadline deadline) PMU_REQUIRES(mutex_);
  void HandleReply(int subject, const std::string& reply) PMU_REQUIRES(mutex_);

  const PacketConfig config_;
  const pmu::Roots roots_;
  absl::Mutex mutex_;
  pmu::UniqueFd socket_ ABSL_GUARDED_BY(mutex_);
  absl::Status down_ ABSL_GUARDED_BY(mutex_);  // Why there is no socket.
  std::deque<std::string> unsent_ ABSL_GUARDED_BY(mutex_);
  std::deque<int> awaited_ ABSL_GUARDED_BY(mutex_);
  // Replies are at most max_output_len, which has been 16 KiB in every release.
  std::vector<char> buffer_ ABSL_GUARDED_BY(mutex_) = std::vector<char>(1 << 16);
  bool is_asked_ ABSL_GUARDED_BY(mutex_) = false;  // Set from Request until Read.
  DpdkPorts ports_ ABSL_GUARDED_BY(mutex_);
  std::vector<int> port_ids_ ABSL_GUARDED_BY(mutex_);
  std::vector<PacketReading::Worker> workers_ ABSL_GUARDED_BY(mutex_);
  RestartDetector restarts_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace exporter
