#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "exporter/config/formula.h"
#include "exporter/config/scope.h"
#include "pmu/base/cpu_list.h"
#include "pmu/encoding/event_spec.h"
#include "pmu/machine/catalog.h"

namespace exporter {

inline constexpr std::size_t kMaxCounters = 1024;
inline constexpr std::size_t kMaxFormulas = 512;

// A condition on the CPU. A field that is empty allows any value.
struct Requires {
  std::vector<std::string> vendors;
  std::vector<std::string> cpus;  // The names of groups are replaced by their members.
  std::string core_type;
  pmu::CpuList steppings;
  std::optional<bool> smt;

  // Whether it names no kind of CPU.
  bool IsEmpty() const { return vendors.empty() && cpus.empty() && core_type.empty(); }
  bool HoldsFor(const pmu::CoreName& core) const;
  std::string Describe() const;
};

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

// One checked bundle file.
struct Bundle {
  std::string name;
  std::string path;
  std::string description;
  std::string footer;
  Requires condition;
  std::vector<Scope> scopes;  // Empty means any.
  pmu::Modes modes = pmu::Modes::kBoth;
  bool may_split = false;  // It may be spread over several groups.
  std::vector<Counter> counters;
  Terms terms;
  std::vector<Metric> metrics;
  std::vector<Variant> variants;
  std::vector<std::string> warnings;

  // The first whose condition holds, or null.
  const Variant* VariantFor(const pmu::CoreName& core) const;
};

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

}  // namespace exporter
