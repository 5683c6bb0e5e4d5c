#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "exporter/plan/bundle_plan.h"

// The one rule that says what holds an instance back. docs/commands.md gives its reasons.
namespace exporter {

// What one category came to on one instance.
struct Share {
  const PlannedCategory* planned = nullptr;
  double value = NAN;
  absl::string_view why_absent;
  double enabled = 0;  // Seconds, as in a row of its bundle.
  double running = 0;
  Cause cause = Cause::kNone;  // Of an absent value.

  const Category& category() const { return *planned->category; }
  const std::string& name() const { return category().name; }
};

// All that a verdict rests on. NaN means unknown.
struct Evidence {
  std::vector<Share> shares;  // At most one for each name.
  std::string why_no_tree;    // For when no share is of level 1.
  double busy_seconds = NAN;  // On a CPU, and not idle.
  double slots = NAN;
  double work_share = NAN;   // Of a dataplane worker's busy time, the part that handled packets.
  bool awaits_load = false;  // The dataplane has yet to say what that part is.
  bool is_sampled = false;   // A probe reads only some of its calls.
};

struct Verdict {
  struct Step {
    Share share;
    int level = 0;  // Zero for a category that is told first.
    bool is_over = false;
  };

  std::vector<Share> first;  // Those outside the tree that stand out, the largest first.
  std::vector<Share> path;   // From level 1 down.
  std::vector<Share> tied;   // Among the children of the path's end, the largest first.
  std::string declined;      // Why there is no verdict at all.
  std::string stopped;       // Why the children of the path's end cannot be judged.
  double patience = 0;       // For how many more seconds it is worth counting, to mend either.
  std::vector<Step> steps;   // Each category that was looked at, after its parent.

  // A few words for a table, such as "memory_bound". Empty if there is nothing to say.
  std::string Summary() const;
};

Verdict Judge(const Evidence& evidence);

}  // namespace exporter
