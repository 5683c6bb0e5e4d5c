#include "pmu/events/event_listing.h"

#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "pmu/events/generic_events.h"
#include "pmu/events/resolver.h"

namespace pmu {
namespace {

class Lister {
 public:
  explicit Lister(const Machine& machine) : machine_(machine) {}

  std::vector<ListedEvent> List() {
    for (const Core& core : machine_.cores) AddCore(core);
    std::set<absl::string_view> families;
    for (const Source& source : machine_.sources) {
      if (families.insert(source.Family()).second) AddAliases(machine_.cores[0], source);
    }
    for (const UncoreEvent& listed : machine_.uncore_events) {
      if (families.contains(listed.family))
        Add(machine_.cores[0], {.name = listed.name}, "misc", listed.description);
    }
    return std::move(events_);
  }

 private:
  void Add(const Core& core, const EventSpec& spec, const std::string& unit,
           const std::string& description) {
    const absl::StatusOr<Event> event = Resolver(machine_, core).Resolve(spec);
    if (event.ok() && seen_.emplace(event->source, absl::AsciiStrToLower(event->name)).second)
      events_.push_back({*event, unit, description});
  }

  void AddCore(const Core& core) {
    for (const CatalogEvent& known : machine_.catalog->events) {
      if (known.source.empty() && known.EncodingFor(core.name) != nullptr)
        Add(core, {.name = known.name}, known.unit, known.description);
    }
    for (const TableEvent& listed : core.table_events)
      Add(core, {.name = listed.name}, listed.is_fixed ? "fixed" : "model", listed.description);
    for (const GenericEvent& generic : GenericEvents()) {
      const Event event = Resolver(machine_, core).Resolve({.name = generic.names[0]}).value();
      Add(core, {.name = event.name}, event.NeedsPmuCounter() ? "arch" : "misc",
          generic.description);
    }
    AddAliases(core, core.source);
  }

  void AddAliases(const Core& core, const Source& source) {
    const bool is_core = source.kind == Source::Kind::kCore;
    for (const Alias& alias : source.aliases) {
      if (is_core && FindGenericEvent(alias.name) != nullptr) continue;
      std::string unit = is_core ? "model" : "misc";
      std::string description = alias.description;
      if (description.empty()) description = "An event that the kernel lists in sysfs.";
      for (const CatalogEvent& known : machine_.catalog->events) {
        if (known.name != alias.name || known.source != (is_core ? "cpu" : source.Family()))
          continue;
        unit = known.unit;
        description = known.description;
      }
      Add(core, {.form = EventSpec::Form::kTerms, .source = source.name, .terms = {{alias.name}}},
          unit, description);
    }
  }

  const Machine& machine_;
  std::vector<ListedEvent> events_;
  std::set<std::pair<std::string, std::string>> seen_;
};

}  // namespace

std::vector<ListedEvent> ListEvents(const Machine& machine) { return Lister(machine).List(); }

std::string DescribeEvent(const Machine& machine, const Event& event) {
  if (event.IsReported()) return "reported by its source";
  if (machine.is_from_catalog && event.source == "tracepoint") return "numbered by each kernel";
  const Source* source = machine.FindSource(event.source);
  for (const Core& core : machine.cores) {
    if (core.source.name == event.source) source = &core.source;
  }
  if (event.IsGeneric() && !event.native_config)
    return absl::StrFormat("type=%u, config=0x%x", event.type, event.code[0]);
  return DescribeCode(source != nullptr ? source->format : Format{},
                      event.native_config ? Code{*event.native_config} : event.code);
}

}  // namespace pmu
