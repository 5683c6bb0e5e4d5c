#pragma once

#include <map>
#include <string>
#include <vector>

#include "pmu/base/pattern.h"

namespace exporter {

// A target's `packets`, or the source of its `nodes`.
struct PacketConfig {
  enum class Kind { kNone, kKernel, kDpdk, kVpp, kOvs, kInterfaces };
  // What the target's instances are. No source knows cgroups or uncore units, so those get a total.
  enum class Instances { kOther, kCpus, kThreads, kNodes };
  struct Queue {
    int port = 0;
    int queue = 0;

    bool operator==(const Queue&) const = default;
    bool operator<(const Queue& other) const {
      return port != other.port ? port < other.port : queue < other.queue;
    }
  };

  Kind kind = Kind::kNone;
  Instances instances = Instances::kOther;
  std::string socket;  // Open vSwitch's is a glob. DPDK's is searched for if this is empty.
  std::map<std::string, std::vector<Queue>> queues;  // DPDK's, by thread name or CPU number.
  std::vector<pmu::Pattern> ports;                   // DPDK's, by number or name.
  std::vector<pmu::Pattern> interfaces;              // The kernel's or VPP's. Empty means all.

  // Whether it is a program that may know its own ticks and drops.
  bool IsDataplane() const {
    return kind == Kind::kDpdk || kind == Kind::kVpp || kind == Kind::kOvs;
  }

  bool operator==(const PacketConfig&) const = default;
};

}  // namespace exporter
