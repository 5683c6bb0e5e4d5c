#include "pmu/events/dataplane_events.h"

#include "absl/strings/str_cat.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"

namespace pmu {

absl::StatusOr<Event> ResolveDataplaneEvent(const EventSpec& spec) {
  const bool is_plain_name = spec.terms.size() == 1 && !spec.terms[0].value;
  std::vector<std::string> known;
  for (std::size_t code = 0; code < kDataplaneEvents; ++code) {
    const char* name = kDataplaneEventNames[code].name;
    known.push_back(absl::StrCat(kDataplaneSource, "/", name, "/"));
    if (!is_plain_name || spec.terms[0].name != name) continue;
    return Event{.name = known.back(),
                 .source = kDataplaneSource,
                 .kind = Source::Kind::kDataplane,
                 .code = {code, 0, 0},
                 .mode_support = ModeSupport::kRefuses};
  }
  return Problem(BundleStatus::kUnknownEvent, absl::StrCat("unknown event ", Quoted(spec.text),
                                                           DidYouMeanOneOf(spec.text, known)));
}

}  // namespace pmu
