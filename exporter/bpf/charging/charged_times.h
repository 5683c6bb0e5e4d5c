#pragma once

#include "exporter/bpf/charging/charge_program.h"
#include "exporter/series/delta_accumulator.h"

namespace exporter {

// How long a cgroup has waited for each of some others.
using CulpritTimes = std::vector<std::pair<std::shared_ptr<const Labels>, std::uint64_t>>;

// Adds what an instance's rows have gained in the words of ChargeRowWord.
void AddChargedTimes(Words gain, const CulpritTimes& culprits, const AccountSpec& spec,
                     DeltaAccumulator& counts);

// For a program that gives no such times.
void MarkLacksOfTimes(const ChargeProgram& program, bool is_charging, DeltaAccumulator& counts);

}  // namespace exporter
