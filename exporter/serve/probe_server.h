#pragma once

#include <poll.h>

#include <thread>

#include "exporter/base/unix_socket.h"
#include "exporter/collect/collector.h"

namespace exporter {

// Listens for probes, on a thread of its own, and has the collector attend to their threads as soon
// as they appear.
class ProbeServer {
 public:
  // Fails with a Problem.
  static absl::StatusOr<std::unique_ptr<ProbeServer>> Listen(const std::string& path,
                                                             const pmu::Roots& roots,
                                                             Collector& collector);

  ProbeServer(std::unique_ptr<Listener> listener, pmu::Roots roots, Collector& collector);
  ~ProbeServer();

  const Listener& listener() const { return *listener_; }

 private:
  void Run();
  void ServeInTurn(std::span<const pollfd> waits);
  void Accept();
  bool Receive(ProbeClient& client);
  bool Refuse(const ucred& peer, absl::string_view reason);

  const std::unique_ptr<Listener> listener_;
  const pmu::Roots roots_;
  Collector& collector_;
  const pmu::UniqueFd ending_;
  std::vector<std::shared_ptr<ProbeClient>> clients_;
  bool threads_changed_ = false;
  std::size_t next_client_ = 0;
  Deadline next_complaint_{};
  std::thread thread_;
};

}  // namespace exporter
