#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "exporter/config/bundle_library.h"
#include "exporter/config/target_config.h"
#include "pmu/perf/kernel.h"
#include "pmu/probe/protocol.h"

namespace exporter {

// A checked exporter.yaml with its bundles.
struct Config {
  const pmu::Catalog* catalog;
  BundleLibrary library;
  std::vector<std::string> event_tables;
  pmu::Nanos min_interval = std::chrono::seconds(1);
  pmu::Nanos window = std::chrono::seconds(10);
  pmu::Nanos discovery_interval = std::chrono::seconds(2);
  pmu::Nanos linger = std::chrono::minutes(2);
  bool raw_counts = false;
  bool exclude_guests = false;
  bool start_check = true;
  std::string probe_socket = PMU_PROBE_DEFAULT_SOCKET;
  std::vector<TargetConfig> targets;
  // Every target's exclude_cpus. They still hold when `stat` has replaced the targets.
  std::vector<CpuSelector> excluded_cpus;
  std::vector<std::string> warnings;
  std::vector<std::string> dead_selectors;  // Warnings for the daemon, and faults for `check`.
};

// An empty path means the built-in configuration. A fault reads "path:line:column: ...".
absl::StatusOr<Config> LoadConfig(const std::string& path);

absl::StatusOr<Config> ParseConfig(const std::string& path, const std::string& text);

// For `check`: what could be made of the files, which is not fit to run if they have faults.
struct FaultyConfig {
  Config config;
  std::vector<std::string> faults;
};
absl::StatusOr<FaultyConfig> LoadConfigWithFaults(const std::string& path, std::size_t most_faults);

}  // namespace exporter
