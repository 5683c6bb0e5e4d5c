#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "exporter/base/reasons.h"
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
    std::uint64_t serial = 0;   // Unique to each announcement of a thread.
    std::uint64_t ordinal = 0;  // Among the announcements of this client, from 1.
  };

  // What the client has told up to one moment.
  struct Report {
    std::vector<Thread> threads;
    std::uint64_t announced = 0;    // Threads, even those that had ended by then.
    std::uint64_t ended_early = 0;  // How often it has told of threads that it never announced.
    std::uint64_t over_thread_limit = 0;  // The same for threads past its limit.
    bool has_too_many_regions = false;
    std::string process;  // Its name, for when it has ended.
  };

  // The process as it was at its hello.
  struct Origin {
    std::string process;
    std::uint64_t start_time = 0;
    int probe_tid = 0;  // Of the probe's own thread. Zero if that had ended already.
  };

  explicit ProbeClient(pmu::UniqueFd socket)
      : socket_(std::move(socket)), peer_(PeerOf(socket_.get())) {}
  ~ProbeClient();

  // Fails for a message that no probe would send, or one past a limit.
  absl::Status HandleMessage(const ProbeMessage& message, const pmu::Roots& roots);

  // Does not wait. False if the client is gone, or does not read.
  bool Send(const ProbeMessage& message, std::span<const int> descriptors) const;

  // False once the process has changed its user, whose counts the old connection must not get.
  bool HasSameUser(const pmu::Roots& roots) const;

  // False while a message lies unread, as it does when the program is stopped.
  bool HasTakenAllMessages() const;

  // True as soon as the program has closed its end, which the registry learns a moment later.
  bool HasHungUp() const;

  Report MakeReport() const;
  // None after a goodbye.
  std::optional<Origin> origin() const;
  std::string RegionName(std::uint64_t region) const;  // Empty if it is not known yet.
  std::size_t region_and_thread_count() const;
  const ucred& peer() const { return peer_; }
  int socket() const { return socket_.get(); }

 private:
  absl::Status AddThread(const ProbeMessage& message, const pmu::Roots& roots);
  absl::Status TakeHello(const ProbeMessage& message, const pmu::Roots& roots);

  pmu::UniqueFd socket_;
  const ucred peer_;
  mutable absl::Mutex mutex_;
  std::vector<std::string> names_ ABSL_GUARDED_BY(mutex_);
  std::map<std::uint32_t, Thread> threads_ ABSL_GUARDED_BY(mutex_);
  Report told_ ABSL_GUARDED_BY(mutex_);  // Without `threads`.
  std::optional<Origin> origin_ ABSL_GUARDED_BY(mutex_);
};

// The probes that are connected. The probe server sets them, and discovery reads them.
class ProbeRegistry {
 public:
  struct Clients {
    std::vector<std::shared_ptr<ProbeClient>> connected;
    std::vector<std::shared_ptr<ProbeClient>> departed;  // Since the last round of discovery.
    std::map<int, Reason> refusals;  // The Reason of each process that is being turned away.
  };
  struct State : Clients {
    Reason socket_problem;  // Why no further probe can connect.
  };

  void Set(Clients clients) {
    const absl::MutexLock lock(&mutex_);
    std::swap<Clients>(state_, clients);
  }
  // Returns whether that is a change.
  bool SetSocketProblem(const Reason& problem) {
    const absl::MutexLock lock(&mutex_);
    const bool is_change = state_.socket_problem.cause() != problem.cause();
    state_.socket_problem = problem;
    return is_change;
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
