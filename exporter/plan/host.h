#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "exporter/base/reasons.h"
#include "exporter/config/config.h"
#include "exporter/config/target_config.h"
#include "exporter/plan/counter_limit.h"
#include "pmu/machine/machine.h"
#include "pmu/machine/topology.h"

namespace exporter {

// The machine as it was last seen, and what the configuration says of all of it.
struct Host {
  std::shared_ptr<const pmu::Machine> machine;
  pmu::Topology topology;
  std::vector<std::string> source_names;  // The kernel's PMUs when `machine` was read.
  // The CPUs that the exporter may disturb: it may run there, they are not isolated, and no target
  // excludes them.
  pmu::CpuList spare_cpus;
  bool excludes_guests = false;
  // What the check at start has found, by source: the Reasons of the PMUs that failed it, and the
  // limits of those that passed with only some of their counters.
  std::map<std::string, Reason> unreliable;
  std::map<std::string, CounterLimit> counter_limits;

  // The first of spare_cpus with this kind of core.
  std::optional<int> SpareCpu(std::size_t core_kind) const;
  const pmu::Roots& roots() const { return machine->roots; }
};

// What --cpu and --no-smt say.
struct OtherCpu {
  std::string name;  // Empty means this machine's.
  bool allows_smt = true;
};

// Reads this machine, or describes another CPU. Fails for a fault in an event table.
absl::StatusOr<Host> ReadHost(const Config& config, const pmu::Roots& roots,
                              const OtherCpu& cpu = {});

// Returns `host` itself, unless a PMU or a CPU has come or gone since it was read.
std::shared_ptr<const Host> RefreshHost(std::shared_ptr<const Host> host, const Config& config);

bool Selects(const CpuSelector& selector, int cpu, const pmu::Topology& topology);

// The online CPUs on which a target opens groups.
pmu::CpuList SelectCpus(const TargetConfig& target, const pmu::Topology& topology);

bool SelectsUnit(const TargetConfig& target, const pmu::Source& unit);

// The online CPUs of an uncore unit's cpumask, excluded or not. Empty if the target does not
// select the unit.
pmu::CpuList UnitCpus(const TargetConfig& target, const Host& host, const std::string& unit);

}  // namespace exporter
