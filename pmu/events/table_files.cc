#include "pmu/events/table_files.h"

#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>
#include <tuple>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"
#include "pmu/base/user_paths.h"

namespace pmu {
namespace {

using nlohmann::json;
using Paths = std::vector<std::string>;

constexpr std::size_t kLargestTable = 16 << 20;
constexpr int kDeepestTable = 16;

// Copying a deep value could overflow the stack. The parser's own callback could tell the depth,
// but with one it takes quadratic time on a long list.
bool IsDeeperThan(const json& value, int depth) {
  if (!value.is_structured()) return false;
  return depth == 0 || std::ranges::any_of(
                           value, [&](const json& part) { return IsDeeperThan(part, depth - 1); });
}

// `before` is the file's text up to the fault.
absl::Status FaultAfter(absl::string_view before, const std::string& path,
                        absl::string_view message) {
  const std::size_t line_start = before.rfind('\n') + 1;
  return Invalid(Printable(path), ":", std::ranges::count(before, '\n') + 1, ":",
                 before.size() - line_start + 1, ": ", message,
                 "; event_tables needs an unmodified copy of the vendor's files");
}

// Not all of the parser's exceptions have a position, but a stream shows where it stopped.
absl::Status SyntaxFault(const std::string& path, const std::string& text) {
  std::istringstream stream(text);
  std::ignore = json::accept(stream);
  if (stream.eof()) return FaultAfter(text, path, "the JSON is cut short");
  return FaultAfter(text.substr(0, stream.tellg() - std::streampos(1)), path,
                    "it is not valid JSON");
}

// A folder that is absent has none.
absl::StatusOr<Paths> JsonFilesIn(const std::string& folder) {
  const absl::StatusOr<Paths> names = ListUserFiles(folder);
  if (IsUnanswered(names.status())) return TableFault(folder, names.status().message());
  Paths paths;
  for (const std::string& name : names.value_or(Paths{})) {
    // Linux keeps a map of metric groups beside its tables.
    if (name.ends_with(".json") && name[0] != '.' && name != "metricgroups.json")
      paths.push_back(absl::StrCat(folder, "/", name));
  }
  return paths;
}

// Intel's rows name a file, and Linux's a folder.
absl::StatusOr<Paths> FilesAt(const std::string& path) {
  const auto is_file = CallWithTimeout(path, kLoadTimeout, [path]() -> absl::StatusOr<bool> {
    std::error_code absent;
    return std::filesystem::exists(path, absent) && !std::filesystem::is_directory(path, absent);
  });
  if (!is_file.ok()) return TableFault(path, is_file.status().message());
  return *is_file ? Paths{path} : JsonFilesIn(path);
}

// Linux names an Arm core by its MIDR, whatever the revision.
bool RowMatches(const std::string& key, const CpuId& id) {
  std::uint64_t midr = 0;
  if (!id.IsArm() || !absl::SimpleHexAtoi(key, &midr)) return id.Matches(key);
  return FromMidr(midr).ToString() == id.ToString();
}

// What the tables call a kind of core of a hybrid CPU.
struct NamesInTables {
  const char* intels_role;
  const char* linuxs_unit;
};

NamesInTables NamesOf(const Core& core) {
  if (core.name.core_type == kLowPowerCores) return {"LowPower_Atom", kLowPowerCores};
  if (core.name.core_type == "efficiency") return {"Atom", "cpu_atom"};
  return {"Core", "cpu_core"};
}

// Of the rows that match, the first of each type holds.
absl::StatusOr<TableFiles> FilesByMap(const std::string& folder, const std::string& map,
                                      const Core& core) {
  constexpr std::size_t kRoleColumn = 6;
  const char* role = NamesOf(core).intels_role;
  TableFiles files;
  std::map<std::string, Paths*> unfilled = {{"core", &files.events},
                                            {"uncore", &files.uncore_events},
                                            {"uncore experimental", &files.uncore_events},
                                            {"metrics", &files.metrics},
                                            {"retire latency", &files.retire_latencies}};
  for (const absl::string_view line : absl::StrSplit(map, absl::ByAnyChar("\r\n"))) {
    const std::vector<std::string> row = absl::StrSplit(line, ',');
    if (row.size() < 4 || row[0].starts_with("#")) continue;
    const auto list = unfilled.find(row[3] == "hybridcore" ? "core" : row[3]);
    const bool has_role = row[3] != "core" && row.size() > kRoleColumn && !row[kRoleColumn].empty();
    if (list == unfilled.end() || (has_role && row[kRoleColumn] != role) ||
        !RowMatches(row[0], core.id))
      continue;
    const std::string path = absl::StrCat(folder, "/", absl::StripPrefix(row[2], "/"));
    PMU_ASSIGN_OR_RETURN(const Paths paths, FilesAt(path));
    list->second->insert(list->second->end(), paths.begin(), paths.end());
    unfilled.erase(list);
    files.is_hybrid |= has_role;
    if (row[3] == "core" && paths != Paths{path}) files.metrics = paths;
  }
  if (core.id.IsArm()) files.standard = JsonFilesIn(folder).value_or(Paths{});
  return files;
}

}  // namespace

absl::StatusOr<TableFiles> FindTableFiles(const std::string& folder, const Core& core) {
  const char* architecture = core.id.IsArm() ? "/arm64" : "/x86";
  bool is_known_layout = false;
  for (const char* below : {"", "/x86", "/arm64", "/arch/x86", "/arch/arm64"}) {
    const std::string path = absl::StrCat(folder, below, "/mapfile.csv");
    const absl::StatusOr<std::string> map = ReadUserFile(path, kLargestTable);
    if (IsUnanswered(map.status()) || absl::IsInvalidArgument(map.status()))
      return TableFault(path, map.status().message());
    is_known_layout |= map.ok();
    if (!map.ok() || (*below != '\0' && !absl::EndsWith(below, architecture))) continue;
    return FilesByMap(folder + below, *map, core);
  }
  if (is_known_layout) return TableFiles{};
  // Each of Arm's tables names its own CPU.
  absl::StatusOr<Paths> tables = JsonFilesIn(folder + "/pmu");
  if (tables.ok() && tables->empty() && absl::EndsWith(absl::StripSuffix(folder, "/"), "pmu"))
    tables = JsonFilesIn(folder);
  PMU_RETURN_IF_ERROR(tables.status());
  if (tables->empty())
    return TableFault(folder, "this folder has no mapfile.csv and no pmu/*.json");
  return TableFiles{.events = core.id.IsArm() ? *tables : Paths{}};
}

absl::StatusOr<json> ParseTable(const std::string& path, const std::string& text) {
  json table = json::parse(text, nullptr, false);
  if (table.is_discarded()) return SyntaxFault(path, text);
  if (IsDeeperThan(table, kDeepestTable)) return TableFault(path, "it is nested too deeply");
  return table;
}

absl::StatusOr<json> ReadTable(const std::string& path) {
  const absl::StatusOr<std::string> text = ReadUserFile(path, kLargestTable);
  if (!text.ok()) return TableFault(path, text.status().message());
  return ParseTable(path, *text);
}

absl::Status TableFault(const std::string& path, absl::string_view message) {
  return FaultAfter("", path, message);
}

json ReadStandardEntries(const TableFiles& files) {
  json entries = json::object();
  for (const std::string& path : files.standard) {
    for (const json& entry : ReadTable(path).value_or(json{})) {
      const std::string name = TextOf(entry, "EventName") + TextOf(entry, "MetricName");
      if (!name.empty()) entries[absl::AsciiStrToLower(name)] = entry;
    }
  }
  return entries;
}

json WithStandardFields(const json& entry, const json& standard) {
  const auto defined = standard.find(absl::AsciiStrToLower(TextOf(entry, "ArchStdEvent")));
  if (defined == standard.end()) return entry;
  json whole = *defined;
  whole.update(entry);
  return whole;
}

std::string TextOf(const json& entry, const char* key) {
  const auto found = entry.find(key);
  if (found == entry.end()) return "";
  if (found->is_number_unsigned()) return absl::StrCat(found->get<std::uint64_t>());
  return found->is_string() ? found->get<std::string>() : "";
}

bool IsOfSomeCore(const json& entry) {
  const std::string unit = TextOf(entry, "Unit");
  return unit.empty() || IsCoreSourceName(unit);
}

bool IsOfCore(const json& entry, const Core& core) {
  const std::string unit = TextOf(entry, "Unit");
  return unit.empty() || unit == "cpu" || unit == NamesOf(core).linuxs_unit;
}

}  // namespace pmu
