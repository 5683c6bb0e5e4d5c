#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "exporter/base/unix_socket.h"
#include "exporter/packets/packet_config.h"
#include "pmu/base/cpu_list.h"
#include "pmu/base/files.h"

namespace exporter {

// Packet counts at one moment. They rise from one reading to the next, and can be subtracted as
// long as `generation` is the same.
struct PacketReading {
  struct Worker {
    std::string name;
    pmu::CpuList cpus;  // Where it may run.
  };

  std::uint64_t generation = 0;
  // By CPU number or thread name, where the source can tell.
  std::map<std::string, std::uint64_t> by_instance;
  std::optional<std::uint64_t> total;  // Set only if the source cannot tell instances apart.
  std::vector<Worker> workers;         // The workers that are known to contribute to the total.
  absl::Status incomplete;             // Why some of what was asked for is missing.
  bool total_belongs_to_lone_instance = false;  // A target with one instance gives it the total.
  bool keys_are_single_threads = false;         // If two threads have one name, neither gets it.
};

// Tells how many packets a target's instances handled. Maintain may run on one thread while Request
// and Read run on another.
class PacketSource {
 public:
  virtual ~PacketSource() = default;

  // Called at each discovery, for work that no scrape should wait for.
  virtual void Maintain() {}

  // Asks for counts without waiting, just before the counters are read.
  virtual void Request() {}

  // The answer to Request. An error's message says what to do.
  virtual absl::StatusOr<PacketReading> Read(Deadline deadline) = 0;
};

// Which of `names` the patterns select; all, if there are none. Fails for a pattern that selects
// nothing, since a total without it would be too small.
absl::StatusOr<std::vector<bool>> SelectInterfaces(const std::vector<pmu::Pattern>& patterns,
                                                   const std::vector<std::string>& names);

// Null if the target has no packet source.
std::unique_ptr<PacketSource> MakePacketSource(const PacketConfig& config, const pmu::Roots& roots);

}  // namespace exporter
