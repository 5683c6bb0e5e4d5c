#pragma once

#include <optional>
#include <string>
#include <vector>

#include "exporter/config/requires.h"

namespace exporter {

// A value that may differ between CPUs. The first choice that names a CPU, or names none, holds.
template <typename Value>
struct ByCpu {
  std::vector<std::pair<std::vector<std::string>, Value>> choices;

  std::optional<Value> For(const pmu::CoreName& core) const {
    for (const auto& [cpus, value] : choices) {
      if (cpus.empty() || core.IsAmong(cpus)) return value;
    }
    return std::nullopt;
  }
};

// A metric's place in the top-down tree.
struct Category {
  std::string name;
  std::string position;    // "path:line:column"
  std::size_t metric = 0;  // Index into Bundle::metrics. Its value is a share, from 0 to 1.
  std::string parent;      // It may be in another bundle. Empty for level 1.
  Requires condition;
  ByCpu<double> threshold;
  ByCpu<double> vendor_threshold;  // Where it has one, this replaces `threshold`.
  bool raises_parent = false;      // If it is over its threshold, its parent counts as over too.
  bool is_first = false;           // It stands outside the tree, and is told before it.
  std::string share_of;
  std::string help;
  std::string remedy;
  ByCpu<std::string> sample;  // The event for `perf record`, as perf names it.
};

}  // namespace exporter
