#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "exporter/config/category.h"
#include "exporter/config/formula.h"
#include "exporter/config/requires.h"
#include "exporter/config/target_kind.h"
#include "pmu/encoding/event_spec.h"
#include "pmu/machine/catalog.h"

namespace exporter {

inline constexpr std::size_t kMaxCounters = 1024;

struct WrittenEvent {
  pmu::EventSpec spec;
  std::string position;         // "path:line:column"
  std::optional<double> scale;  // If set, it replaces the counter's scale.
};

struct Variant;

struct Counter {
  std::string name;
  std::string help;
  std::string title;
  std::optional<WrittenEvent> event;  // None if only variants give the counter an event.
  bool optional = false;
  std::vector<Scope> scopes;  // Empty means all of the bundle's scopes.
  double scale = 1;

  // `variant` may be null.
  const std::optional<WrittenEvent>& EventIn(const Variant* variant) const;
};

// With `sum: socket`, the name by which formulas get the number of units that a counter sums.
inline std::string UnitsInputOf(const std::string& counter) { return "units." + counter; }

// One formula of a metric. A metric with a label has one for each value.
struct Metric {
  std::string name;
  std::string help;
  std::string title;
  bool is_percent = false;  // Tables show it times 100.
  std::string label;
  std::string label_value;
  Formula formula;
};

// The metric's `help`, or else a sentence made from its formula.
std::string HelpOf(const Metric& metric);

// Gives text like name{label="value"}.
std::string FullName(const Metric& metric);

using Terms = std::map<std::string, Formula>;

struct Variant {
  Requires condition;
  // By counter. None removes the counter.
  std::map<std::string, std::optional<WrittenEvent>> events;
  Terms terms;
};

// What `selftest` expects of a bundle while a workload runs.
struct Check {
  std::string name;  // Of several with one name, the first whose condition holds is taken.
  Requires condition;
  std::string workload;
  std::string control;  // If set, a second workload, whose value the bounds can use.
  Formula value;
  std::optional<Formula> equals;
  double tolerance_percent = 1;
  std::optional<Formula> least;
  std::optional<Formula> most;
  // A known bound follows from the workload's code. The others are only reasoning.
  bool is_least_known = false;
  bool is_most_known = false;
  std::string note;  // For a value outside them, such as an erratum that explains it.
};

// One checked bundle file.
struct Bundle {
  std::string name;
  std::string path;
  bool is_builtin = false;
  std::string description;
  std::string footer;
  Requires condition;
  std::vector<Scope> scopes;  // Empty means any.
  pmu::Modes modes = pmu::Modes::kBoth;
  bool may_split = false;     // It may be spread over several groups.
  bool sums_sockets = false;  // Its counts are summed over each socket's uncore units.
  std::vector<Counter> counters;
  Terms terms;
  std::vector<Metric> metrics;
  // What holds of possible counts, by a sentence that says it. Where one is false, the metrics that
  // use all of its counters are withheld.
  std::vector<std::pair<std::string, Formula>> bounds;
  std::vector<Variant> variants;
  std::vector<Category> categories;
  std::vector<Check> checks;
  std::vector<std::string> warnings;

  // The first whose condition holds, or null.
  const Variant* VariantFor(const pmu::CoreName& core) const;
  // Whether it has categories in the top-down tree: any, or just below `parent`, where level 1 is
  // below the empty name.
  bool IsInTree() const;
  bool HasChildrenOf(const std::string& parent) const;
};

using BundleList = std::vector<std::shared_ptr<const Bundle>>;

// The bundle takes its name from `path`.
absl::StatusOr<Bundle> ParseBundle(const std::string& path, const std::string& text,
                                   const pmu::Catalog& catalog);

// For `check`, which goes on after a fault.
struct ParsedBundle {
  // If only formulas have faults, the bundle without any, so that its events can be checked.
  std::optional<Bundle> bundle;
  std::vector<std::string> faults;
};
ParsedBundle ParseBundle(const std::string& path, const std::string& text,
                         const pmu::Catalog& catalog, std::size_t most_faults);

std::string BundleNameOf(const std::string& path);

// Whether this names a copy that counts for one command, and is never published. No file's name has
// a slash.
inline bool IsBorrowed(const std::string& bundle) { return bundle.find('/') != std::string::npos; }

}  // namespace exporter
