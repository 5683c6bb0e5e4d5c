#include "exporter/cli/measure/event_list.h"

#include "absl/strings/ascii.h"
#include "pmu/base/text.h"
#include "pmu/events/resolver.h"
#include "re2/re2.h"

namespace exporter {
namespace {

// A comma between slashes belongs to its event. Braces need no meaning here, since events share a
// group wherever they fit.
absl::Status AddEvents(const std::string& list, std::vector<std::string>& events) {
  static const RE2 kEvent(R"(\s*\{?((?:[^,/{}]|/[^/]*/)+)\}?\s*(?:,|$))");
  re2::StringPiece rest(list);
  do {
    std::string event;
    if (!RE2::Consume(&rest, kEvent, &event)) {
      return pmu::Invalid("cannot read the events ", pmu::Quoted(list),
                          "; write them like cycles,page-faults:u,cpu/event=0x28,umask=7/");
    }
    absl::StripAsciiWhitespace(&event);
    if (!pmu::Contains(events, event)) events.push_back(std::move(event));
  } while (!rest.empty() && events.size() <= kMaxCounters);
  return events.size() > kMaxCounters ? pmu::Invalid("more than ", kMaxCounters, " events")
                                      : absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Bundle>> BundleOfEvents(
    const std::vector<std::string>& lists) {
  std::vector<std::string> events;
  for (const std::string& list : lists) PMU_RETURN_IF_ERROR(AddEvents(list, events));
  Bundle bundle{.name = "events",
                .description = "Counts of events. Clocks are in nanoseconds.",
                .may_split = true};
  for (const std::string& event : events) {
    PMU_ASSIGN_OR_RETURN(pmu::EventSpec spec, pmu::ParseEventSpec(event));
    bundle.counters.push_back({.name = pmu::ValidUtf8(event),
                               .title = pmu::ValidUtf8(event),
                               .event = WrittenEvent{std::move(spec), "-e"},
                               .optional = true});
  }
  return std::make_shared<const Bundle>(std::move(bundle));
}

absl::Status CheckEventNames(const Bundle& events, const Host& host) {
  for (const Counter& counter : events.counters) {
    if (!counter.event) continue;
    const Reason problem = Reason::Of(
        pmu::Resolver(*host.machine, host.machine->cores[0]).Resolve(counter.event->spec).status());
    if (problem.status() == pmu::BundleStatus::kUnknownEvent) return problem;
  }
  return absl::OkStatus();
}

void ReportLeftOutEvents(const Bundle& events, TargetReport& target) {
  for (BundleReport& report : target.bundles) {
    if (report.bundle.get() != &events || !pmu::Counts(report.status)) continue;
    std::map<Cause, std::string> by_cause;
    for (const Table& table : report.tables) {
      for (const auto& [event, reason] : table.plan->notes) {
        std::string& message = by_cause[reason.cause()];
        absl::StrAppend(&message, message.empty() ? "" : ". ", reason.message());
      }
    }
    for (const auto& [cause, message] : by_cause) report.AddFlaw({cause, message});
  }
}

}  // namespace exporter
