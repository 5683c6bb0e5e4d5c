#pragma once

#include <string>
#include <vector>

#include "exporter/import/formulas/translator.h"

namespace exporter {

// What some counters ask of their PMUs, by the limits in the vendor's tables.
struct CounterNeed {
  std::size_t events = 0;    // Those that differ.
  std::size_t counters = 0;  // General ones, on the PMU that needs the most.
  // Whether each PMU can count its events at once, with SMT and on x86 the NMI watchdog on.
  bool fits = true;
};

CounterNeed NeedOf(const std::vector<std::string>& counters, const Translator& translator);

}  // namespace exporter
