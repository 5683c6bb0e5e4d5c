#pragma once

#include <memory>

#include "exporter/config/config.h"
#include "pmu/machine/machine.h"
#include "pmu/machine/topology.h"

namespace exporter {

// The machine as it was last seen.
struct Host {
  std::shared_ptr<const pmu::Machine> machine;
  pmu::Topology topology;
  std::vector<std::string> source_names;  // The kernel's PMUs when `machine` was read.

  const pmu::Roots& roots() const { return machine->roots; }
};

// Reads this machine, or describes the CPU that `cpu` names. Fails for a fault in an event table.
absl::StatusOr<Host> ReadHost(const Config& config, const pmu::Roots& roots,
                              const std::string& cpu = "");

// Returns `host` itself, unless a PMU or a CPU has come or gone since it was read.
std::shared_ptr<const Host> RefreshHost(std::shared_ptr<const Host> host, const Config& config);

}  // namespace exporter
