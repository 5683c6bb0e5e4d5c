#include "pmu/events/event.h"

#include <linux/perf_event.h>

#include "absl/strings/str_cat.h"

namespace pmu {

bool Event::IsGeneric() const { return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE; }

std::string Event::Key() const {
  return absl::StrCat(source, IsGeneric() && !native_config ? absl::StrCat("#", type) : "", "/",
                      native_config.value_or(code[0]), ",", code[1], ",", code[2], "/",
                      static_cast<int>(modes), static_cast<int>(side));
}

Event SlotsFor(const Event& metric) {
  Event slots = metric;
  slots.name = "slots";
  slots.code = {0x400, 0, 0};
  slots.scale = 1;
  slots.needs_slots = false;
  return slots;
}

Event DummyEvent(Modes modes) {
  return {.name = "dummy",
          .source = "software",
          .type = PERF_TYPE_SOFTWARE,
          .code = {PERF_COUNT_SW_DUMMY, 0, 0},
          .modes = modes};
}

}  // namespace pmu
