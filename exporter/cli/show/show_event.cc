#include <fnmatch.h>

#include <iostream>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "exporter/base/json.h"
#include "exporter/base/reasons.h"
#include "exporter/cli/command_context.h"
#include "exporter/cli/commands.h"
#include "exporter/cli/text_table.h"
#include "pmu/base/text.h"
#include "pmu/events/event_listing.h"
#include "pmu/events/resolver.h"
#include "pmu/events/tracepoints.h"
#include "re2/re2.h"

namespace exporter {
namespace {

using pmu::ListedEvent;
using Listing = std::vector<ListedEvent>;

class EventSearch {
 public:
  explicit EventSearch(const pmu::Machine& machine)
      : machine_(machine), all_(pmu::ListEvents(machine)) {}

  const Listing& all() const { return all_; }

  absl::StatusOr<Listing> Find(const std::string& query) const {
    static const RE2 kCode("(?i)0x([0-9a-f]+)|r(?:0x)?([a-f]*[0-9][0-9a-f]*)");
    std::array<std::string, 2> digits;
    std::uint64_t code = 0;
    if (RE2::FullMatch(query, kCode, digits.data(), &digits[1]) &&
        absl::SimpleHexAtoi(digits[0] + digits[1], &code)) {
      return ByCode(query, code);
    }
    if (query.find_first_of("*?[") != std::string::npos) return ByPattern(query);
    const bool is_bare_terms =
        absl::StrContains(query, '=') && query.find_first_of("/:") == std::string::npos;
    return ByName(is_bare_terms ? absl::StrCat("cpu/", query, "/") : query);
  }

 private:
  template <typename Condition>
  Listing Where(const Condition& condition) const {
    Listing found;
    std::ranges::copy_if(all_, std::back_inserter(found), condition);
    return found;
  }

  absl::StatusOr<Listing> ByCode(const std::string& query, std::uint64_t code) const {
    Listing found = Where([&](const ListedEvent& listed) {
      const pmu::Event& event = listed.event;
      return event.kind == pmu::Source::Kind::kCore && !event.IsGeneric() && event.code[0] == code;
    });
    if (!found.empty()) return found;
    std::vector<std::string> near;
    for (const ListedEvent& listed : all_) {
      const pmu::Event& event = listed.event;
      if (event.kind != pmu::Source::Kind::kCore || event.IsGeneric() || near.size() == 5) continue;
      if ((event.code[0] & 0xff) == (code & 0xff)) near.push_back(event.name);
    }
    return pmu::NotFound(
        "unknown code ", query, " on ", machine_.cores[0].Describe(),
        near.empty() ? "; to search the vendor's tables too, add --event-tables DIR"
                     : "; these events have the same event number: " + pmu::JoinWords(near));
  }

  absl::StatusOr<Listing> ByPattern(const std::string& query) const {
    const RE2 expression("(?i)" + query, RE2::Quiet);
    const auto matches = [&](const std::string& name) {
      return ::fnmatch(query.c_str(), name.c_str(), FNM_CASEFOLD) == 0 ||
             RE2::FullMatch(name, expression);
    };
    Listing found = Where([&](const ListedEvent& listed) { return matches(listed.event.name); });
    const auto tracepoints = pmu::FindTracepointDirectory(machine_.roots);
    if (absl::StrContains(query, ':') && tracepoints.ok()) {
      for (const std::string& name : pmu::ListTracepoints(*tracepoints)) {
        if (!matches(name)) continue;
        for (const ListedEvent& listed : ByName(name).value_or(Listing{})) found.push_back(listed);
      }
    }
    if (!found.empty()) return found;
    return pmu::NotFound("no event on ", machine_.cores[0].Describe(), " matches ",
                         pmu::Quoted(query));
  }

  absl::StatusOr<Listing> ByName(const std::string& query) const {
    PMU_ASSIGN_OR_RETURN(const pmu::EventSpec spec, pmu::ParseEventSpec(query));
    Listing found;
    Reason problem;
    for (const pmu::Core& core : machine_.cores) {
      const absl::StatusOr<pmu::Event> event = pmu::Resolver(machine_, core).Resolve(spec);
      problem.KeepGravest(Reason::Of(event.status()));
      if (event.ok() && (found.empty() || found[0].event.source != event->source))
        found.push_back(Describe(*event));
    }
    if (found.empty()) return WithNearNames(query, problem);
    return found;
  }

  ListedEvent Describe(const pmu::Event& event) const {
    for (const bool by_name : {true, false}) {
      for (const ListedEvent& listed : all_) {
        if (listed.event.source != event.source || listed.event.code != event.code ||
            listed.event.type != event.type || (by_name && listed.event.name != event.name)) {
          continue;
        }
        return {event, listed.unit,
                by_name ? listed.description
                        : absl::StrCat(listed.event.name, ": ", listed.description)};
      }
    }
    return {event, event.kind == pmu::Source::Kind::kCore ? "model" : "misc",
            event.source == "tracepoint" ? "A tracepoint of the kernel."
                                         : "No listed event has this code."};
  }

  absl::Status WithNearNames(const std::string& query, const Reason& problem) const {
    if (problem.status() == pmu::BundleStatus::kWrongCpu)
      return pmu::NotFound(problem.fact(), "; ask about another CPU with --cpu");
    const std::vector names = pmu::Mapped(all_, [](const auto& one) { return one.event.name; });
    const std::vector<std::string> near = pmu::NearNames(query, names, 5);
    if (near.size() < 2) return problem;
    return pmu::NotFound(problem.message(), "\nSimilar names: ", pmu::JoinWords(near), ".");
  }

  const pmu::Machine& machine_;
  const Listing all_;
};

const char* ModesText(const pmu::Event& event) {
  if (event.mode_support == pmu::ModeSupport::kFilters) return "user, kernel or both";
  return event.mode_support == pmu::ModeSupport::kKernelOnly ? "only kernel" : "always both";
}

TextTable DetailsOf(const pmu::Event& event, const std::string& unit, const std::string& code) {
  TextTable details({{""}, {""}});
  details.Add({"Unit", unit});
  details.Add({"Source", event.source});
  details.Add({"Code", code});
  if (!event.IsReported()) {
    details.Add({"Config", HexText(event.code[0])});
    details.Add({"Config1", HexText(event.code[1])});
    details.Add({"Config2", HexText(event.code[2])});
    details.Add({"Modes", ModesText(event)});
  }
  details.Add({"Scale", absl::StrCat(event.scale)});
  if (event.needs_slots) details.Add({"Group", "opens only in a group that slots leads"});
  if (event.is_core_wide) details.Add({"SMT", "counts for both siblings"});
  return details;
}

}  // namespace

ExitStatus RunShowEvent(const Options& options) {
  PMU_ASSIGN_OR_RETURN(const CommandContext context, LoadCommandContext(options));
  const pmu::Machine& machine = *context.host.machine;
  const EventSearch search(machine);
  Listing events = options.names.empty() ? search.all() : Listing{};
  int status = 0;
  for (const std::string& query : options.names) {
    const absl::StatusOr<Listing> found = search.Find(query);
    if (found.ok()) events.insert(events.end(), found->begin(), found->end());
    if (!found.ok()) status = Fail(found.status());
  }
  Json list = Json::array();
  TextTable table({{"Name"}, {"Unit"}, {"Source"}, {"Config"}, {"Code"}, {"Description"}});
  const Style style = Style::OfStandardOutput();
  std::string details;
  for (const auto& [event, unit, description] : events) {
    const std::string code = pmu::DescribeEvent(machine, event);
    list.push_back({{"name", event.name},
                    {"unit", unit},
                    {"pmu", event.source},
                    {"config", HexText(event.code[0])},
                    {"config1", HexText(event.code[1])},
                    {"code", code},
                    {"description", description}});
    table.Add({event.name, unit, event.source, HexText(event.code[0]), code, description});
    absl::StrAppend(
        &details,
        style.Paragraph(absl::StrCat(event.name, ": ", description), 0, Style::Tone::kHeading),
        DetailsOf(event, unit, code).Render(style, 2), "\n");
  }
  if (options.json) {
    std::cout << JsonText(list, 2);
  } else if (!table.empty()) {
    std::cout << (options.verbose ? details : table.Render(style));
  }
  return status;
}

}  // namespace exporter
