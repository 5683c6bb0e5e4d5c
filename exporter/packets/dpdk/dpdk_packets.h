#pragma once

#include <deque>

#include "exporter/packets/dpdk/dpdk_replies.h"
#include "exporter/packets/dpdk/dpdk_socket.h"
#include "exporter/packets/load_meter.h"
#include "pmu/base/thread.h"

namespace exporter {

// Packets, drops and ticks from DPDK's telemetry socket. DPDK has room for ten clients and starts a
// thread for each, so one connection is held open, even while it does not answer.
class DpdkPackets final : public PacketSource {
 public:
  explicit DpdkPackets(const SourceContext& context, Use use = Use::kReadings)
      : config_(context.target.packets),
        use_(use),
        roots_(context.machine.roots),
        finder_(roots_),
        loads_(context.kernel) {}

  std::unique_ptr<Change> Prepare(Round& round) override;
  void Request() override;
  absl::StatusOr<Report> Fetch(Deadline deadline) override;

 private:
  // What a reply that is due will be about.
  struct Question {
    enum class Kind { kGreeting, kPortList, kPortInfo, kPortStats, kPortXstats, kUsage, kLcore };

    Kind kind;
    int id = 0;            // Of the port or lcore.
    bool is_late = false;  // It was asked in an earlier round, and its reply is to be ignored.
  };

  std::optional<pid_t> ConnectedPid();  // None if there is no live connection.
  std::string Path();
  void Connect(const std::set<pid_t>& processes);
  void Adopt(DpdkSocketFinder::Found found);
  void Drop(absl::string_view reason) PMU_REQUIRES(mutex_);
  void Ask(Question::Kind kind, int id = 0) PMU_REQUIRES(mutex_);
  void AskAboutPort(int port) PMU_REQUIRES(mutex_);
  void ExchangeMessages(Deadline deadline) PMU_REQUIRES(mutex_);
  void HandleReply(const Question& question, const std::string& reply) PMU_REQUIRES(mutex_);
  void HandlePortList(const std::string& reply) PMU_REQUIRES(mutex_);

  const PacketConfig config_;
  const Use use_;
  const pmu::Roots roots_;
  DpdkSocketFinder finder_;  // Only Prepare uses it.
  absl::Mutex mutex_;
  pmu::UniqueFd socket_ ABSL_GUARDED_BY(mutex_);
  std::string path_ ABSL_GUARDED_BY(mutex_) = config_.socket;  // Empty until one is found.
  std::string down_ ABSL_GUARDED_BY(mutex_);                   // Why there is no socket.
  std::deque<std::string> unsent_ ABSL_GUARDED_BY(mutex_);
  std::deque<Question> awaited_ ABSL_GUARDED_BY(mutex_);
  // Replies are at most max_output_len, which has been 16 KiB in every release.
  std::vector<char> buffer_ ABSL_GUARDED_BY(mutex_) = std::vector<char>(1 << 16);
  bool is_asked_ ABSL_GUARDED_BY(mutex_) = false;  // Set from Request until Fetch.
  bool is_anothers_socket_ ABSL_GUARDED_BY(mutex_) = false;
  DpdkPorts ports_ ABSL_GUARDED_BY(mutex_);
  std::vector<int> port_ids_ ABSL_GUARDED_BY(mutex_);
  DpdkLcores lcores_ ABSL_GUARDED_BY(mutex_);
  WorkerLoads loads_ ABSL_GUARDED_BY(mutex_);
  RestartDetector restarts_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace exporter
