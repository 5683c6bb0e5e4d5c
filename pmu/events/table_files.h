#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "pmu/machine/machine.h"

// The files in users' copies of intel/perfmon, of Linux's pmu-events, and of Arm's data repository.
namespace pmu {

// The paths of one folder's files for one kind of core. A partial copy may lack any of them.
struct TableFiles {
  std::vector<std::string> events;  // Linux's have uncore events too.
  std::vector<std::string> uncore_events;
  std::vector<std::string> metrics;
  std::vector<std::string> retire_latencies;
  // Linux's Arm files only refer to what the architecture defines. These files define it.
  std::vector<std::string> standard;
  bool is_hybrid = false;  // The map has other files for the CPU's other kind of core.
};

// Fails, naming the path, for a folder of another shape.
absl::StatusOr<TableFiles> FindTableFiles(const std::string& folder, const Core& core);

absl::StatusOr<nlohmann::json> ParseTable(const std::string& path, const std::string& text);
absl::StatusOr<nlohmann::json> ReadTable(const std::string& path);
absl::Status TableFault(const std::string& path, absl::string_view message);

// The entries of TableFiles::standard, by name.
nlohmann::json ReadStandardEntries(const TableFiles& files);
// `entry`, with the fields that it inherits from the standard one that it names.
nlohmann::json WithStandardFields(const nlohmann::json& entry, const nlohmann::json& standard);

// Empty unless `entry` has a string or a count under that key.
std::string TextOf(const nlohmann::json& entry, const char* key);

// Whether Linux's entry has the `Unit` of a core's PMU, and whether that is the PMU of this core.
bool IsOfSomeCore(const nlohmann::json& entry);
bool IsOfCore(const nlohmann::json& entry, const Core& core);

}  // namespace pmu
