#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "pmu/events/dataplane_events.h"
#include "pmu/perf/kernel.h"

namespace exporter {

using DataplaneCounts = pmu::ByDataplaneEvent<std::optional<std::uint64_t>>;

// What a dataplane has counted of its own work. The counts rise from one reading to the next, and
// can be subtracted as long as `generation` is the same.
struct DataplaneReading {
  struct Worker {
    DataplaneCounts counts;
    // Set by a dataplane that publishes its ticks only now and then. Its packets are further ahead
    // in PacketReading, so these are the ones that the ticks were spent on.
    std::optional<std::uint64_t> packets;
    std::uint64_t calls = 0;      // Only for a node.
    bool is_idle_poller = false;  // A node whose ticks are mostly not work, and so are not given.
    bool is_forwarding = true;    // If not, a target may leave it out and still have the total.
  };

  std::uint64_t generation = 0;
  std::optional<pmu::Nanos> time;  // On the dataplane's own clock, if the counts lag behind ours.
  std::map<std::string, Worker> by_instance;  // The keys are as in PacketReading.
  std::optional<std::uint64_t> total_drops;   // Of all workers, where they share their ports.
  // For each event that some or all workers lack: why, and how to turn it on.
  pmu::ByDataplaneEvent<std::string> why_absent;
};

}  // namespace exporter
