#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "exporter/import/tables/tree_facts.h"
#include "pmu/machine/machine.h"

namespace exporter {

// A metric of intel/perfmon or of Linux's pmu-events, with its formula as it is written there.
struct VendorMetric {
  std::string name;
  std::string perf_name;  // What `perf stat -M` calls it.
  std::string description;
  std::string formula;
  std::map<std::string, std::string> aliases;  // Intel's formulas name their inputs a, b and so on.
  double scale = 1;                            // The formula's value times this is in `unit`.
  std::string unit;
  std::vector<std::string> groups;
  int level = 0;  // In the top-down tree. 0 outside it.
  std::string parent;
  TreeFacts tree;
  // Intel's top-down formulas write SYSTEM_TSC_FREQ for the ticks of the whole interval.
  bool takes_tsc_as_ticks = false;
  bool is_for_whole_cores = false;  // The vendor does not define it for one of two SMT siblings.
  std::string file;                 // Below its folder of tables.
  std::size_t folder = 0;           // Which of the folders that is.
};

// The metrics that some folders of tables have for one kind of core.
struct MetricTable {
  // The top-down tree comes first, with each metric before its children.
  std::vector<VendorMetric> metrics;
  std::map<std::string, double> retire_latencies;  // Intel's mean for each event, in cycles.
  bool is_hybrid = false;                          // They are for one of the CPU's kinds of core.

  std::vector<const VendorMetric*> ChildrenOf(const VendorMetric& parent) const;
};

// Fails, naming the file, for a folder or file of another shape.
absl::StatusOr<MetricTable> ReadMetricTable(const std::vector<std::string>& folders,
                                            const pmu::Core& core);

// The metrics among the entries of one file. `standard` is as pmu::ReadStandardEntries gives it.
std::vector<VendorMetric> ParseMetrics(const nlohmann::json& file, const nlohmann::json& standard,
                                       const pmu::Core& core);

// The first sentence of a vendor's description, on one line.
std::string FirstSentence(const std::string& description);

}  // namespace exporter
