#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "exporter/base/unix_socket.h"
#include "pmu/base/files.h"
#include "pmu/probe/protocol.h"

namespace exporter {

// A process that has connected to the probe socket. Nothing that it says is trusted. Any thread may
// call it.
class ProbeClient {
 public:
  struct Thread {
    std::uint32_t token = 0;
    int tid = 0;  // In our PID namespace. It is checked to belong to this process.
    std::uint64_t start_time = 0;
    std::uint64_t serial = 0;  // Unique to each announcement of a thread.
  };

  explicit ProbeClient(pmu::UniqueFd socket)
      : socket_(std::move(socket)), peer_(PeerOf(socket_.get())) {}

  // Fails for a message that no probe would send, or one past a limit.
  absl::Status HandleMessage(const ProbeMessage& message, const pmu::Roots& roots);

  // Does not wait. False if the client is gone, or does not read.
  bool Send(const ProbeMessage& message, std::span<const int> descriptors) const;

  // False once the process has changed its user, whose counts the old connection must not get.
  bool HasSameUser(const pmu::Roots& roots) const;

  std::vector<Thread> threads() const;
  std::string RegionName(std::uint64_t region) const;  // Empty if it is not known yet.
  std::size_t region_and_thread_count() const;
  const ucred& peer() const { return peer_; }
  int socket() const { return socket_.get(); }

 private:
  const pmu::UniqueFd socket_;
  const ucred peer_;
  mutable absl::Mutex mutex_;
  std::vector<std::string> names_ ABSL_GUARDED_BY(mutex_);
  std::map<std::uint32_t, Thread> threads_ ABSL_GUARDED_BY(mutex_);
};

// The probes that are connected. The probe server sets them, and discovery reads them.
class ProbeRegistry {
 public:
  struct State {
    std::vector<std::shared_ptr<ProbeClient>> clients;
    absl::Status problem;  // Why there is no socket.
  };

  void Set(State state) {
    const absl::MutexLock lock(&mutex_);
    std::swap(state_, state);
  }
  State Get() const {
    const absl::MutexLock lock(&mutex_);
    return state_;
  }

 private:
  mutable absl::Mutex mutex_;
  State state_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace exporter
