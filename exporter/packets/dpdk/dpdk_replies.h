#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "exporter/packets/packet_source.h"
#include "exporter/packets/worker_clock.h"
#include "pmu/base/cpu_list.h"

// Interprets DPDK's telemetry replies. These functions accept any text, and never block.
namespace exporter {

struct DpdkPort {
  std::string name;
  std::optional<std::uint64_t> packets;
  std::optional<std::uint64_t> drops;
  std::optional<std::uint64_t> queue_count;
  std::map<int, std::uint64_t> by_queue;
  bool is_bond_member = false;
  bool is_representor = false;
  bool is_like_ixgbe = false;  // Only the extended statistics tell.

  // Fills in what a reply to /ethdev/info, /ethdev/stats or /ethdev/xstats says.
  void Update(const std::string& reply);

  // Whether it has several queues, and all of its packets are on the first one's counter.
  bool HasAllOnFirstQueue() const;
};

using DpdkPorts = std::map<int, DpdkPort>;

// None unless it is a reply to /ethdev/list.
std::optional<std::vector<int>> ParseDpdkPortList(const std::string& reply);

struct LcoreUsage {
  std::uint64_t busy_ticks = 0;
  std::uint64_t total_ticks = 0;
};
using DpdkUsage = std::map<int, LcoreUsage>;  // By lcore.

// None unless it is a reply to /eal/lcore/usage from a release that has that command.
std::optional<DpdkUsage> ParseLcoreUsage(const std::string& reply);

// The CPUs in a reply to /eal/lcore/info.
pmu::CpuList ParseLcoreCpus(const std::string& reply);

// Adds up the packets and drops of each worker in `queues`, or of the chosen ports if `queues` is
// empty. Fills `parts` with the packet counts that were added.
Report AddUpDpdk(const DpdkPorts& ports, const PacketConfig& config, const Report::Workers& workers,
                 RestartDetector::Parts& parts);

// Whether `queues` needs the port's extended statistics, which cost DPDK more than the plain ones.
bool NeedsExtendedStatistics(int id, const DpdkPort& port, const PacketConfig& config);

// What is known of a DPDK program's lcores, and of the threads that run them.
struct DpdkLcores {
  std::optional<DpdkUsage> usage;    // None if the release has no command for it.
  std::map<int, pmu::CpuList> cpus;  // By lcore. An lcore's number need not be its CPU's.
  std::vector<WorkerThread> threads;

  // The threads that have the names which DPDK gives its workers, and any other lcore that has
  // been busy, as the main lcore is in a program that polls there too.
  Report::Workers Workers(WorkerKey worker_key) const;

  // Adds each lcore's ticks to its thread or CPU. Returns the folders of those threads, by key.
  std::map<std::string, std::string> AddTicks(WorkerKey worker_key, Report& report) const;
};

}  // namespace exporter
