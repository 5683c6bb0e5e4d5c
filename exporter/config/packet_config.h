#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "exporter/config/target_kind.h"
#include "pmu/base/pattern.h"

namespace exporter {

using WorkerKey = TargetKind::WorkerKey;

// A target's `packets`, or the source of its `nodes`.
struct PacketConfig {
  enum class Kind { kNone, kKernel, kDpdk, kVpp, kOvs, kInterfaces };

  struct Queue {
    int port = 0;
    int queue = 0;

    bool operator==(const Queue&) const = default;
    bool operator<(const Queue& other) const {
      return port != other.port ? port < other.port : queue < other.queue;
    }
  };

  Kind kind = Kind::kNone;
  WorkerKey worker_key = WorkerKey::kNone;  // That of the target's kind.
  std::string socket;  // Open vSwitch's is a glob. DPDK's is searched for if this is empty.
  std::map<std::string, std::vector<Queue>> queues;  // DPDK's, by thread name or CPU number.
  std::vector<pmu::Pattern> ports;                   // DPDK's, by number or name.
  std::vector<pmu::Pattern> interfaces;              // The kernel's or VPP's. Empty means all.
  std::chrono::nanoseconds sample_interval{};        // Zero if the load is not sampled.

  // Whether it is a program that may know its own ticks and drops.
  bool IsDataplane() const {
    return kind == Kind::kDpdk || kind == Kind::kVpp || kind == Kind::kOvs;
  }

  bool operator==(const PacketConfig&) const = default;
};

}  // namespace exporter
