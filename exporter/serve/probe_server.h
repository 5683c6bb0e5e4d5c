#pragma once

#include <poll.h>

#include <thread>

#include "exporter/base/reasons.h"
#include "exporter/base/unix_socket.h"
#include "exporter/collect/collector.h"

namespace exporter {

// Listens for probes, on a thread of its own, and has the collector attend to their threads as soon
// as they appear.
class ProbeServer {
 public:
  // A daemon keeps to a tenth of a CPU, whatever its clients do. `stat` has only its own command,
  // whose threads wait for it.
  enum class Pace { kThrottled, kFull };

  static absl::StatusOr<std::unique_ptr<ProbeServer>> Listen(const std::string& path,
                                                             const pmu::Roots& roots,
                                                             Collector& collector, Pace pace);

  ProbeServer(std::unique_ptr<Listener> listener, pmu::Roots roots, Collector& collector,
              Pace pace);
  ~ProbeServer();

  // Makes the socket's file again if it has been removed. Probes that are connected stay so.
  Reason RestoreSocket();

  // Ends the thread, and deals with all that the clients have sent so far.
  void Drain();

  const Listener& listener() const { return *listener_; }

 private:
  struct Refusal {
    Reason problem;
    Deadline expires;
  };

  void Run();
  void EndThread();
  std::vector<pollfd> AwaitWork(int milliseconds) const;
  void Serve(std::span<const pollfd> waits);
  void ServeInTurn(std::span<const pollfd> waits);
  void Accept();
  bool Receive(ProbeClient& client);
  bool Refuse(const ucred& peer, Cause cause, absl::string_view reason);
  void Publish();

  std::unique_ptr<Listener> listener_;
  const pmu::Roots roots_;
  Collector& collector_;
  const Pace pace_;
  const pmu::UniqueFd ending_;
  std::vector<std::shared_ptr<ProbeClient>> clients_;
  std::vector<std::shared_ptr<ProbeClient>> departed_;
  std::map<int, Refusal> refusals_;  // By process.
  bool threads_changed_ = false;
  std::size_t next_client_ = 0;
  Deadline next_complaint_{};
  std::thread thread_;
};

}  // namespace exporter
