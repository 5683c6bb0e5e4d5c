#include "tests/support/fake_pmu.h"

#include <linux/perf_event.h>

#include <algorithm>
#include <bit>

namespace testing_support {
namespace {

constexpr std::uint64_t kAnotherUsersEvent = 0xfe;

std::uint64_t CountersFor(const FakePmu& pmu, std::uint64_t config) {
  // Reference cycles and slots have no general counter to fall back on.
  if (config == 0x300 || config == 0x400) return 0;
  const std::uint64_t all = (std::uint64_t{1} << pmu.general) - 1;
  for (const FakePmu::Limit& limit : pmu.limits) {
    const std::uint64_t code = config & limit.bits;
    if (code >= limit.first && code <= limit.last) return limit.counters & all;
  }
  return all;
}

}  // namespace

bool IsTopdownMetric(std::uint64_t config) { return (config & ~std::uint64_t{0x700}) == 0x8000; }

// As perf_assign_events does, it serves the events with the fewest choices first.
std::optional<std::vector<int>> FakePmu::Assign(const std::vector<FakeEvent>& events,
                                                bool is_validation) const {
  std::vector<std::pair<int, std::size_t>> by_choices;
  int room = general;
  std::set<std::uint64_t> filters;
  for (std::size_t i = 0; i < events.size(); ++i) {
    by_choices.emplace_back(std::popcount(CountersFor(*this, events[i].config)), i);
    if (!is_validation && halving.contains(events[i].config & 0xff)) room = general / 2;
    if (filtered.contains(events[i].config & 0xff)) filters.insert(events[i].config1);
  }
  if (filters.size() > 1) return std::nullopt;
  std::sort(by_choices.begin(), by_choices.end());
  std::vector<int> assigned(events.size(), -1);
  std::multiset<std::uint64_t> free_fixed(fixed.begin(), fixed.end());
  std::uint64_t taken = 0;
  for (const auto& [choices, i] : by_choices) {
    const FakeEvent& event = events[i];
    if (!is_arm && !is_uncore && IsTopdownMetric(event.config)) continue;
    if (!free_fixed.extract(event.config).empty()) continue;
    for (int part = event.is_long && !has_long_counters ? 2 : 1; part > 0; --part) {
      const std::uint64_t free = CountersFor(*this, event.config) & ~taken;
      if (free == 0 || --room < 0) return std::nullopt;
      assigned[i] = std::countr_zero(free);
      taken |= std::uint64_t{1} << assigned[i];
    }
  }
  return assigned;
}

std::vector<FakeEvent> FakePmu::Pinned(int cpu) const {
  std::vector<FakeEvent> pinned(held_on.empty() || held_on.contains(cpu) ? held : 0,
                                {.config = kAnotherUsersEvent});
  if (has_watchdog) pinned.push_back({.config = generic.at(PERF_COUNT_HW_CPU_CYCLES)});
  return pinned;
}

}  // namespace testing_support
