#pragma once

#include <deque>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "exporter/config/target_config.h"
#include "pmu/machine/source.h"

namespace exporter {

// What a series has gained since its last reading, over the time of the count that is being judged.
struct Increases {
  // By an event's full name. NaN if the bundle does not count it.
  absl::FunctionRef<double(absl::string_view event)> of;
  double seconds = 0;
  int instances = 0;
};

// Something that must hold whatever the cause. An increase that breaks it is withheld.
struct Bound {
  std::string event;                 // Its full name, such as dataplane/work-ticks/.
  double (*most)(const Increases&);  // NaN if that cannot be told.
  std::string breach;                // Says what an increase above that would mean.
};

inline constexpr const char* kCulpritLabel = "culprit";

// The events that a source counts itself, and that the kernel therefore never opens. A bundle
// writes them as SOURCE/EVENT/.
struct ReportedEvents {
  struct Event {
    std::string name;
    std::string description;
    // For an event that only some of the source's targets have, and what to say on the others.
    bool (*is_counted_on)(const TargetConfig&) = nullptr;
    std::string advice;
    // An event may be published in parts: by culprit, so many of which get a name, or as a
    // histogram with these upper bounds.
    std::size_t most_culprits = 0;
    std::vector<std::uint64_t> buckets;

    bool HasParts() const { return most_culprits > 0 || !buckets.empty(); }
  };

  std::string source;
  std::string description;
  std::vector<Event> events;
  bool (*are_counted_on)(const TargetConfig&) = nullptr;
  std::string advice;  // For a bundle on any other target.
  std::vector<Bound> bounds;
  // They are read along with each instance's groups, and so go by the exporter's own clock.
  bool are_by_instance = false;

  // Empty if the target has the event with this full name.
  std::string WhyNotOn(const TargetConfig& target, const std::string& name) const {
    if (!are_counted_on(target)) return advice;
    for (const Event& event : events) {
      if (event.is_counted_on != nullptr && name == source + "/" + event.name + "/" &&
          !event.is_counted_on(target))
        return event.advice;
    }
    return "";
  }

  pmu::Source AsSource() const {
    pmu::Source described{.name = source,
                          .kind = pmu::Source::Kind::kReported,
                          .type = UINT32_MAX,
                          .description = description};
    for (const Event& event : events) {
      described.aliases.push_back({.name = event.name,
                                   .terms = "config=" + std::to_string(described.aliases.size()),
                                   .description = event.description});
    }
    return described;
  }
};

// RegisterSource adds to these, before the program has a second thread.
inline std::deque<ReportedEvents>& AllReportedEvents() {
  static std::deque<ReportedEvents> all;
  return all;
}

}  // namespace exporter
