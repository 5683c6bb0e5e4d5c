#include "pmu/events/event_tables.h"

#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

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

constexpr std::size_t kLargestTable = 16 << 20;
constexpr int kDeepestTable = 16;

std::string TextOf(const json& entry, const char* key) {
  const auto found = entry.find(key);
  if (found == entry.end()) return "";
  if (found->is_number_unsigned()) return absl::StrCat(found->get<std::uint64_t>());
  return found->is_string() ? found->get<std::string>() : "";
}

// "0xB7, 0xBB" offers two codes for one event, and the first will do.
std::optional<std::uint64_t> NumberOf(const json& entry, const char* key) {
  const std::string list = TextOf(entry, key);
  const absl::string_view text =
      absl::StripAsciiWhitespace(absl::string_view(list).substr(0, list.find(',')));
  std::uint64_t number = 0;
  if (text.empty() || (absl::StartsWithIgnoreCase(text, "0x") ? absl::SimpleHexAtoi(text, &number)
                                                              : absl::SimpleAtoi(text, &number))) {
    return number;
  }
  return std::nullopt;
}

// Intel lists fixed counters under made-up codes. The kernel wants the real codes of these two.
void ReplacePlaceholder(TableEvent& event) {
  const std::uint64_t base = event.code[0] & 0xffff;
  if (base == 0x100 && !absl::StrContains(event.name, "PREC_DIST")) event.code[0] ^= 0x100 ^ 0xc0;
  if (base == 0x200) event.code[0] ^= 0x200 ^ 0x3c;
}

absl::StatusOr<TableEvent> ReadEntry(const json& entry, const Core& core, const Format& format) {
  const bool is_arms = !entry.contains("EventName");
  TableEvent event{.name = TextOf(entry, is_arms ? "name" : "EventName"),
                   .description = TextOf(entry, is_arms ? "description" : "BriefDescription"),
                   .is_fixed = absl::StartsWith(TextOf(entry, "Counter"), "Fixed")};
  static constexpr std::array<std::pair<const char*, const char*>, 9> kTerms = {
      {{"code", "event"},
       {"EventCode", "event"},
       {"UMask", "umask"},
       {"CounterMask", "cmask"},
       {"Invert", "inv"},
       {"EdgeDetect", "edge"},
       {"AnyThread", "any"},
       {"Equal", "eq"},
       {"MSRValue", "config1"}}};
  for (const auto& [key, term] : kTerms) {
    std::optional<std::uint64_t> value = NumberOf(entry, key);
    if (value && absl::string_view(term) == "umask") {
      *value |= NumberOf(entry, "UMaskExt").value_or(0) << 8;
    }
    if (value == 0U) continue;
    if (!value || !ApplyTerm(format, {term, value}, event.code).ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat("the event ", Quoted(event.name), " has a bad ", key));
    }
  }
  if (core.name.vendor == "intel") ReplacePlaceholder(event);
  return event;
}

absl::StatusOr<json> ParseTable(const std::string& text) {
  bool is_too_deep = false;
  json table = json::parse(
      text,
      [&](int depth, json::parse_event_t, json&) {
        return !(is_too_deep |= depth > kDeepestTable);
      },
      false);
  if (table.is_discarded() || is_too_deep)
    return absl::InvalidArgumentError("it is not valid JSON");
  return table;
}

absl::Status TableFault(const std::string& path, absl::string_view message) {
  return absl::InvalidArgumentError(absl::StrCat(
      Printable(path), ":1:1: ", message, "; event_tables takes the vendors' files as they are"));
}

using Paths = std::vector<std::string>;

// A folder that is absent has none.
absl::StatusOr<Paths> JsonFilesIn(const std::string& folder) {
  const absl::StatusOr<Paths> names = ListUserFiles(folder);
  if (IsUnanswered(names.status())) return TableFault(folder, names.status().message());
  Paths paths;
  for (const std::string& name : names.value_or(Paths{})) {
    // Linux keeps a map of metric groups beside its tables.
    if (name.ends_with(".json") && name[0] != '.' && name != "metricgroups.json") {
      paths.push_back(absl::StrCat(folder, "/", name));
    }
  }
  return paths;
}

// Linux names an Arm core by its MIDR, whatever the revision.
bool RowMatches(const std::string& key, const CpuId& id) {
  std::uint64_t midr = 0;
  if (!id.IsArm() || !absl::SimpleHexAtoi(key, &midr)) return id.Matches(key);
  return absl::StrCat("0x", absl::Hex(midr >> 24, absl::kZeroPad2)) == id.vendor &&
         (midr >> 4 & 0xfff) == id.model;
}

// Intel's rows name a file, and Linux's a folder. A partial copy may lack either.
absl::StatusOr<Paths> TablesByMap(const std::string& folder, const std::string& map,
                                  const Core& core) {
  constexpr std::size_t kRoleColumn = 6;
  const char* role = core.name.core_type == "efficiency" ? "Atom" : "Core";
  for (const absl::string_view line : absl::StrSplit(map, absl::ByAnyChar("\r\n"))) {
    const std::vector<std::string> row = absl::StrSplit(line, ',');
    if (row.size() < 4 || row[0].starts_with("#")) continue;
    const bool is_ours = row[3] == "core" || (row[3] == "hybridcore" && row.size() > kRoleColumn &&
                                              row[kRoleColumn] == role);
    if (!is_ours || !RowMatches(row[0], core.id)) continue;
    const std::string path = absl::StrCat(folder, "/", absl::StripPrefix(row[2], "/"));
    const auto is_file = CallWithTimeout(path, kLoadTimeout, [path]() -> absl::StatusOr<bool> {
      std::error_code absent;
      return std::filesystem::exists(path, absent) && !std::filesystem::is_directory(path, absent);
    });
    if (!is_file.ok()) return TableFault(path, is_file.status().message());
    return *is_file ? Paths{path} : JsonFilesIn(path);
  }
  return Paths{};
}

absl::StatusOr<Paths> FindTables(const std::string& folder, const Core& core) {
  const char* architecture = core.id.IsArm() ? "/arm64" : "/x86";
  bool is_known_layout = false;
  for (const char* below : {"", "/x86", "/arm64", "/arch/x86", "/arch/arm64"}) {
    const std::string path = absl::StrCat(folder, below, "/mapfile.csv");
    const absl::StatusOr<std::string> map = ReadUserFile(path, kLargestTable);
    if (IsUnanswered(map.status()) || absl::IsInvalidArgument(map.status()))
      return TableFault(path, map.status().message());
    is_known_layout |= map.ok();
    if (!map.ok() || (*below != '\0' && !absl::EndsWith(below, architecture))) continue;
    return TablesByMap(folder + below, *map, core);
  }
  if (is_known_layout) return Paths{};
  // Each of Arm's tables names its own CPU.
  absl::StatusOr<Paths> tables = JsonFilesIn(folder + "/pmu");
  if (tables.ok() && tables->empty() && absl::EndsWith(absl::StripSuffix(folder, "/"), "pmu")) {
    tables = JsonFilesIn(folder);
  }
  PMU_RETURN_IF_ERROR(tables.status());
  if (tables->empty()) return TableFault(folder, "no mapfile.csv here, and no pmu/*.json");
  return core.id.IsArm() ? *tables : Paths{};
}

// Linux's Arm tables only refer to the architecture's events, which two files at the top define.
json StandardEvents(const std::string& table) {
  json events = json::object();
  const auto top = std::filesystem::path(table).parent_path().parent_path().parent_path();
  for (const char* name : {"common-and-microarch.json", "recommended.json"}) {
    const std::string text = ReadUserFile(top / name, kLargestTable).value_or("[]");
    for (const json& entry : ParseTable(text).value_or(json{})) {
      if (entry.is_object()) events[TextOf(entry, "EventName")] = entry;
    }
  }
  return events;
}

absl::StatusOr<std::vector<TableEvent>> ReadTable(const std::string& text, const json& standard,
                                                  const Core& core, const Format& format) {
  const absl::StatusOr<json> table = ParseTable(text);
  PMU_RETURN_IF_ERROR(table.status());
  const json* entries = &*table;
  for (const char* key : {"Events", "events"}) {
    if (table->contains(key)) entries = &table->at(key);
  }
  constexpr const char* kNoTable = "it is neither a list of events nor has one under \"Events\"";
  if (entries == &*table && table->is_object()) return absl::NotFoundError(kNoTable);
  if (!entries->is_array() ||
      !std::all_of(entries->begin(), entries->end(), std::mem_fn(&json::is_object))) {
    return absl::InvalidArgumentError(kNoTable);
  }
  std::vector<TableEvent> events;
  const std::string cpuid = absl::StrCat(core.id.vendor, absl::Hex(core.id.model, absl::kZeroPad3));
  if (table->contains("events") && !absl::EqualsIgnoreCase(TextOf(*table, "cpuid"), cpuid)) {
    return events;
  }
  for (const json& listed : *entries) {
    const auto defined = standard.find(TextOf(listed, "ArchStdEvent"));
    const json& entry = defined != standard.end() ? *defined : listed;
    const std::string unit = TextOf(entry, "Unit");
    const char* own_unit = core.name.core_type == "efficiency" ? "cpu_atom" : "cpu_core";
    // This skips metrics, and the events of uncore units and of the other kind of core.
    if (!entry.contains("EventName") && !(entry.contains("name") && entry.contains("code")))
      continue;
    if (!unit.empty() && unit != own_unit) continue;
    absl::StatusOr<TableEvent> event = ReadEntry(entry, core, format);
    PMU_RETURN_IF_ERROR(event.status());
    events.push_back(*std::move(event));
  }
  return events;
}

absl::Status LoadFolder(const std::string& folder, const Format& format, Core& core) {
  const absl::StatusOr<Paths> paths = FindTables(folder, core);
  PMU_RETURN_IF_ERROR(paths.status());
  const json standard =
      core.id.IsArm() && !paths->empty() ? StandardEvents(paths->front()) : json{};
  std::size_t others = 0;
  for (const std::string& path : *paths) {
    const absl::StatusOr<std::string> text = ReadUserFile(path, kLargestTable);
    const auto events = text.ok() ? ReadTable(*text, standard, core, format) : text.status();
    // Beside their tables, vendors keep schemas and the like. If nothing is a table, their format
    // has changed.
    if (text.ok() && absl::IsNotFound(events.status()) && ++others < paths->size()) continue;
    if (!events.ok()) return TableFault(path, events.status().message());
    core.table_events.insert(core.table_events.end(), events->begin(), events->end());
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<TableEvent>> ParseEventTable(const std::string& text, const Core& core,
                                                        const Format& format) {
  return ReadTable(text, {}, core, format);
}

absl::Status LoadEventTables(const std::vector<std::string>& folders, Machine& machine) {
  for (Core& core : machine.cores) {
    const Vendor* vendor = machine.catalog->VendorOf(core.id);
    for (const std::string& folder : folders) {
      PMU_RETURN_IF_ERROR(
          LoadFolder(folder, vendor != nullptr ? vendor->format : core.source.format, core));
    }
    std::set<std::string> seen;
    std::erase_if(core.table_events, [&](const TableEvent& event) {
      return !seen.insert(absl::AsciiStrToLower(event.name)).second;
    });
  }
  return absl::OkStatus();
}

}  // namespace pmu
