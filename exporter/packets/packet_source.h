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
  std::optional<std::uint64_t> total;           // Only where it cannot.
  std::vector<Worker> workers;                  // Those known to share the total.
  absl::Status incomplete;                      // Why some of what was asked for is missing.
  bool total_belongs_to_lone_instance = false;  // If the target has just one, the total is its own.
  bool keys_are_single_threads = false;  // Several threads of one name belong to other processes.
};

// What tells how many packets a target's instances handled. Maintain may run on one thread while
// Request and Read run on another.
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

// Null if the target has no packet source.
std::unique_ptr<PacketSource> MakePacketSource(const PacketConfig& config, const pmu::Roots& roots);

}  // namespace exporter
