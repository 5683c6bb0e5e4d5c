#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "exporter/base/unix_socket.h"
#include "exporter/packets/dataplane_reading.h"
#include "exporter/packets/packet_config.h"
#include "exporter/packets/worker_threads.h"
#include "pmu/machine/machine.h"

namespace exporter {

// Packet counts at one moment. They rise from one reading to the next, and can be subtracted as
// long as `generation` is the same.
struct PacketReading {
  std::uint64_t generation = 0;
  // By CPU number, thread name or node, where the source can tell.
  std::map<std::string, std::uint64_t> by_instance;
  // If set, it turns a thread's name into the key that the source knows the thread by.
  std::string (*key_of_thread)(const std::string& name) = nullptr;
  std::optional<std::uint64_t> total;  // Set only if the source cannot tell instances apart.
  std::vector<WorkerThread> workers;   // The workers that are known to contribute to the total.
  absl::Status incomplete;             // Why some of what was asked for is missing.
  std::vector<std::string> notes;      // What may make the counts mislead.
  bool total_belongs_to_lone_instance = false;  // A target with one instance gives it the total.
  bool keys_are_single_threads = false;         // If two threads have one name, neither gets it.
  DataplaneReading dataplane;                   // It may be empty unless a bundle wants it.

  // `own_key` is an instance's packet_key.
  std::string KeyOf(const std::string& own_key) const {
    return key_of_thread != nullptr ? key_of_thread(own_key) : own_key;
  }
};

// What discovery has learnt of a source's target.
struct SourceClient {
  std::set<pid_t> processes;  // Those of the threads that it selects.
  bool wants_dataplane_events = false;
};

// Tells how many packets a target's instances handled. Maintain may run on one thread while Request
// and Read run on another.
class PacketSource {
 public:
  virtual ~PacketSource() = default;

  // Called at each discovery, for work that no scrape should wait for.
  virtual void Maintain(const SourceClient& /*client*/) {}

  // Asks for counts without waiting, just before the counters are read.
  virtual void Request() {}

  // The answer to Request. An error's message says what to do.
  virtual absl::StatusOr<PacketReading> Read(Deadline deadline) = 0;
};

// Which of `names` the patterns select; all, if there are none. Fails for a pattern that selects
// nothing, since a total without it would be too small.
absl::StatusOr<std::vector<bool>> SelectInterfaces(const std::vector<pmu::Pattern>& patterns,
                                                   const std::vector<std::string>& names);

// Gives text like "a", "b", "c", "d" and 7 more.
std::string FirstFew(std::vector<std::string> names);

// Null if the target has no packet source.
std::unique_ptr<PacketSource> MakePacketSource(const PacketConfig& config,
                                               const pmu::Machine& machine);

}  // namespace exporter
