#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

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

}  // namespace exporter
