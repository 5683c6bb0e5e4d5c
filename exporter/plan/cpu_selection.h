#pragma once

#include <string>

#include "exporter/config/target_config.h"
#include "exporter/plan/host.h"

namespace exporter {

bool Selects(const CpuSelector& selector, int cpu, const pmu::Topology& topology);

// The online CPUs on which a target opens groups.
pmu::CpuList SelectCpus(const TargetConfig& target, const pmu::Topology& topology);

bool SelectsUnit(const TargetConfig& target, const pmu::Source& unit);

// The online CPUs of an uncore unit's cpumask, excluded or not. Empty if the target does not
// select the unit.
pmu::CpuList UnitCpus(const TargetConfig& target, const Host& host, const std::string& unit);

}  // namespace exporter
