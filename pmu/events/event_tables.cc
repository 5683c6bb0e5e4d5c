#include "pmu/events/event_tables.h"

#include <nlohmann/json.hpp>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"
#include "pmu/events/table_files.h"

namespace pmu {
namespace {

using nlohmann::json;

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

std::uint32_t GeneralCountersOf(const json& entry) {
  std::uint32_t mask = 0;
  const std::string list = TextOf(entry, "Counter");
  for (const absl::string_view text : absl::StrSplit(list, ',')) {
    if (unsigned index = 0; absl::SimpleAtoi(text, &index) && index < 32) mask |= 1U << index;
  }
  return mask;
}

// Intel lists fixed counters under made-up codes. The kernel wants the real codes of these two.
void ReplacePlaceholder(TableEvent& event) {
  const std::uint64_t base = event.code[0] & 0xffff;
  if (base == 0x100 && !absl::StrContains(event.name, "PREC_DIST")) event.code[0] ^= 0x100 ^ 0xc0;
  if (base == 0x200) event.code[0] ^= 0x200 ^ 0x3c;
}

absl::StatusOr<TableEvent> ReadCoreEvent(const json& entry, const Core& core,
                                         const Format& format) {
  const bool is_arms = !entry.contains("EventName");
  TableEvent event{.name = TextOf(entry, is_arms ? "name" : "EventName"),
                   .description = TextOf(entry, is_arms ? "description" : "BriefDescription"),
                   .is_fixed = absl::StartsWith(TextOf(entry, "Counter"), "Fixed"),
                   .counters = GeneralCountersOf(entry)};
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
    if (value && absl::string_view(term) == "umask")
      *value |= NumberOf(entry, "UMaskExt").value_or(0) << 8;
    if (value == 0U) continue;
    if (!value || !ApplyTerm(format, {term, value}, event.code).ok())
      return Invalid("the event ", Quoted(event.name), " has a bad ", key);
  }
  if (core.name.vendor == "intel") ReplacePlaceholder(event);
  return event;
}

std::string FamilyOfUnit(const std::string& unit) {
  static const std::map<std::string, std::string> kIrregular = {
      {"cbo", "uncore_cbox"},   {"sbo", "uncore_sbox"},   {"qpi ll", "uncore_qpi"},
      {"upi ll", "uncore_upi"}, {"imph-u", "uncore_arb"}, {"l3pmc", "amd_l3"},
      {"dfpmc", "amd_df"},      {"umcpmc", "amd_umc"}};
  const std::string name = absl::AsciiStrToLower(unit);
  return kIrregular.contains(name) ? kIrregular.at(name) : "uncore_" + name;
}

// None for an entry whose code cannot be told. The kernel has its own codes for free-running
// counters, and on each CPU another name for the NCU's clock. Only Linux's tables give those.
std::optional<UncoreEvent> ReadUncoreEvent(const json& entry) {
  UncoreEvent event{.name = TextOf(entry, "EventName"),
                    .description = TextOf(entry, "BriefDescription"),
                    .family = FamilyOfUnit(TextOf(entry, "Unit")),
                    .counters = GeneralCountersOf(entry)};
  if (TextOf(entry, "CounterType") == "FREERUN" || event.family == "uncore_ncu" ||
      entry.contains("ConfigCode"))
    return std::nullopt;
  if (TextOf(entry, "Counter") == "FIXED") {
    event.terms = {{"event", 0xff}};
    return event;
  }
  bool is_sound = true;
  const auto number = [&](const char* key) {
    const std::optional<std::uint64_t> value = NumberOf(entry, key);
    is_sound &= value.has_value();
    return value.value_or(0);
  };
  // Beside these two masks, the upper bits of the unit mask only repeat them.
  const bool has_masks = number("PortMask") != 0 || number("FCMask") != 0;
  event.terms = {
      {"event", number("EventCode") | number("ExtSel") << 8},
      {"umask", has_masks ? number("UMask") & 0xff : number("UMask") | number("UMaskExt") << 8},
      {"ch_mask", number("PortMask")},
      {"fc_mask", number("FCMask")},
      {"thresh", number("CounterMask")},
      {"edge", number("EdgeDetect")},
      {"inv", number("Invert")},
      {"config1", number("FILTER_VALUE") << (TextOf(entry, "Filter") == "Filter1" ? 32 : 0)},
      {"rdwrmask", number("RdWrMask")},
      {"enallcores", number("EnAllCores")},
      {"enallslices", number("EnAllSlices")},
      {"sliceid", number("SliceId")},
      {"threadmask", number("ThreadMask")}};
  std::erase_if(event.terms,
                [](const Term& one) { return one.value == 0U && one.name != "event"; });
  // Linux's Filter has more terms. Intel's only names a register.
  if (const std::string filter = TextOf(entry, "Filter"); absl::StrContains(filter, '=')) {
    const absl::StatusOr<std::vector<Term>> more = ParseTerms(filter);
    if (!more.ok()) return std::nullopt;
    for (const Term& term : *more) SetTerm(event.terms, term);
  }
  return is_sound ? std::optional(std::move(event)) : std::nullopt;
}

absl::Status AddEvents(const json& table, const json& standard, const Core& core,
                       const Format& format, EventTable& events) {
  const json* entries = &table;
  for (const char* key : {"Events", "events"}) {
    if (table.contains(key)) entries = &table.at(key);
  }
  constexpr const char* kNoTable =
      "the file is not a list of events, and has no such list under \"Events\"";
  if (entries == &table && table.is_object()) return NotFound(kNoTable);
  if (!entries->is_array() || !std::ranges::all_of(*entries, &json::is_object))
    return Invalid(kNoTable);
  const std::string cpuid = absl::StrCat(core.id.vendor, absl::Hex(core.id.model, absl::kZeroPad3));
  if (table.contains("events") && !absl::EqualsIgnoreCase(TextOf(table, "cpuid"), cpuid))
    return absl::OkStatus();
  for (const json& listed : *entries) {
    const json inherited = standard.empty() ? json() : WithStandardFields(listed, standard);
    const json& entry = standard.empty() ? listed : inherited;
    if (!entry.contains("EventName") && !(entry.contains("name") && entry.contains("code")))
      continue;  // A metric.
    if (IsOfCore(entry, core)) {
      PMU_ASSIGN_OR_RETURN(TableEvent event, ReadCoreEvent(entry, core, format));
      events.of_core.push_back(std::move(event));
    } else if (!IsOfSomeCore(entry) && !core.id.IsArm()) {  // Arm's drivers name their own.
      if (auto event = ReadUncoreEvent(entry)) events.of_uncore.push_back(*std::move(event));
    }
  }
  return absl::OkStatus();
}

absl::Status LoadFolder(const std::string& folder, const Core& core, const Format& format,
                        EventTable& events) {
  PMU_ASSIGN_OR_RETURN(const TableFiles files, FindTableFiles(folder, core));
  const json standard = files.events.empty() ? json{} : ReadStandardEntries(files);
  std::size_t others = 0;
  for (const std::string& path : files.events) {
    PMU_ASSIGN_OR_RETURN(const json table, ReadTable(path));
    const absl::Status status = AddEvents(table, standard, core, format, events);
    // Beside their tables, vendors keep schemas and the like. If nothing is a table, their format
    // has changed.
    if (absl::IsNotFound(status) && ++others < files.events.size()) continue;
    if (!status.ok()) return TableFault(path, status.message());
  }
  // A bad file of uncore events costs only those, as configurations of format version 1 load
  // whatever these files hold.
  for (const std::string& path : files.uncore_events) {
    const absl::StatusOr<json> table = ReadTable(path);
    events.uncore_fault.Update(table.status());
    if (!table.ok()) continue;
    if (const absl::Status status = AddEvents(*table, {}, core, format, events); !status.ok())
      events.uncore_fault.Update(TableFault(path, status.message()));
  }
  return absl::OkStatus();
}

template <typename Listed>
std::vector<Listed> FirstOfEachName(std::vector<Listed> events) {
  std::set<std::string> seen;
  std::erase_if(events, [&](const Listed& event) {
    return !seen.insert(absl::AsciiStrToLower(event.name)).second;
  });
  return events;
}

}  // namespace

absl::StatusOr<EventTable> ParseEventTable(const std::string& text, const Core& core,
                                           const Format& format) {
  PMU_ASSIGN_OR_RETURN(const json table, ParseTable("the table", text));
  EventTable events;
  PMU_RETURN_IF_ERROR(AddEvents(table, {}, core, format, events));
  return events;
}

absl::Status LoadEventTables(const std::vector<std::string>& folders, Machine& machine) {
  for (Core& core : machine.cores) {
    const Vendor* vendor = machine.catalog->VendorOf(core.id);
    EventTable events;
    for (const std::string& folder : folders) {
      PMU_RETURN_IF_ERROR(LoadFolder(
          folder, core, vendor != nullptr ? vendor->format : core.source.format, events));
    }
    core.table_events = FirstOfEachName(std::move(events.of_core));
    machine.uncore_events = FirstOfEachName(std::move(events.of_uncore));
    machine.uncore_table_fault = events.uncore_fault;
  }
  return absl::OkStatus();
}

}  // namespace pmu
