#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

namespace exporter {

// What a vendor's table says of a metric of the top-down tree, beyond its place there.
struct TreeFacts {
  std::optional<double> threshold;  // As a share from 0 to 1.
  std::string name_in_conditions;
  // When the metric stands out. Most conditions add only that its parents must stand out too.
  std::string condition;
  std::string share_of;
  std::string remedy;
  std::string sample;  // As perf names the event.

  // Whether the condition holds whenever that child is over its threshold.
  bool IsRaisedBy(const TreeFacts& child) const;
};

// From an entry of intel/perfmon or of Linux's pmu-events.
TreeFacts ReadTreeFacts(const nlohmann::json& entry);

}  // namespace exporter
