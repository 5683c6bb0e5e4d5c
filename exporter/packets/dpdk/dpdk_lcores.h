#pragma once

#include "exporter/packets/dpdk/dpdk_replies.h"
#include "exporter/packets/packet_source.h"
#include "exporter/packets/worker_threads.h"

namespace exporter {

// What is known of a DPDK program's lcores, and of the threads that run them.
struct DpdkLcores {
  std::optional<DpdkUsage> usage;    // None if the release has no command for it.
  std::map<int, pmu::CpuList> cpus;  // By lcore. An lcore's number need not be its CPU's.
  std::vector<WorkerThread> threads;

  // Adds the threads that have the names which DPDK gives its workers.
  void AddWorkers(WorkerKey worker_key, Report& report) const;

  // Adds each lcore's ticks to its thread or CPU.
  void AddTicks(WorkerKey worker_key, Report& report) const;
};

}  // namespace exporter
