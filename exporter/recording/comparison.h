#pragma once

#include <optional>
#include <string>
#include <vector>

#include "exporter/recording/estimates.h"
#include "exporter/recording/recording.h"

// Whether a unit of work costs more in one recording than in another. docs/commands.md has the
// method.
namespace exporter {

enum class Outcome { kNoWorse, kCannotTell, kWorse };  // The gravest is last.

// Time is instructions, times cycles per instruction, times time per cycle. So the rise of the time
// is made of these three rises, with no remainder.
struct Factors {
  double instructions = 0;
  double cycles_per_instruction = 0;
  double time_per_cycle = 0;
};

struct Difference {
  std::string part;    // A node, region or instance. Empty for the whole target.
  std::string figure;  // Such as "used_seconds".
  std::string per;     // Such as "packet". Empty for a metric.
  Estimate before;     // It has no value if the part was added, and `after` none if it was removed.
  Estimate after;
  Rise rise;
  Outcome outcome = Outcome::kCannotTell;
  bool may_be_hidden = false;  // It would be no worse, but larger batches could hide a rise.
  bool decides = false;        // The whole comparison's outcome is the gravest of these.
  std::optional<Factors> factors;
  double added_to_whole = NAN;  // For a node: by how much it has raised the whole's figure.
};

struct TargetComparison {
  std::string name;
  std::string part_noun;                // What its parts are, such as "node".
  std::vector<Difference> differences;  // The whole first, and then the parts that changed most.
  std::string why_not;                  // If set, the target has no cost to compare.
  double batch_growth = 1;              // As GrowthOfBatch.
};

struct Comparison {
  Outcome outcome = Outcome::kCannotTell;
  std::vector<TargetComparison> targets;
  std::vector<std::string> warnings;
};

struct CompareRequest {
  double threshold = 0.03;
  std::string metric;  // A counter or metric to compare in place of the cost.
};

absl::StatusOr<Comparison> Compare(const Recording& before, const Recording& after,
                                   const CompareRequest& request);

}  // namespace exporter
