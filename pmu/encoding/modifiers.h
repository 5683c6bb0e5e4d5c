#pragma once

#include <vector>

#include "pmu/encoding/event_spec.h"

// What follows an event's name after a colon, in perf's dialect and in that of Intel's metrics.
namespace pmu {

// Whether the text consists of perf's letters, supported here or not. No tracepoint's name does.
bool LooksLikePerfModifiers(absl::string_view text);
absl::Status ParsePerfModifiers(absl::string_view text, EventSpec& spec);

// Whether the text is one such as "c1" or "SUP", supported here or not.
bool LooksLikeIntelModifier(absl::string_view text);
// One that changes the event's code adds to `terms`.
absl::Status ParseIntelModifier(absl::string_view text, EventSpec& spec, std::vector<Term>& terms);

}  // namespace pmu
