#pragma once

#include <map>
#include <string>
#include <vector>

#include "pmu/base/pattern.h"

namespace exporter {

// A target's `packets`.
struct PacketConfig {
  enum class Kind { kNone, kKernel, kDpdk, kVpp, kInterfaces };
  struct Queue {
    int port = 0;
    int queue = 0;

    bool operator==(const Queue&) const = default;
  };

  Kind kind = Kind::kNone;
  std::string socket;
  std::map<std::string, std::vector<Queue>> queues;  // DPDK's, by thread name or CPU number.
  std::vector<pmu::Pattern> interfaces;              // The kernel's or VPP's. Empty means all.
  bool by_thread = false;                            // The target's instances are threads.

  bool operator==(const PacketConfig&) const = default;
};

}  // namespace exporter
