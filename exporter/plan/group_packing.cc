#include <algorithm>
#include <set>

#include "exporter/plan/fitting.h"

namespace exporter {

using pmu::Event;

// A group is scheduled by its leader's PMU, and Intel's top-down events must be led by `slots`.
std::vector<Event> AsGroup(std::vector<Event> events) {
  std::erase_if(events, std::mem_fn(&Event::IsReported));
  std::stable_partition(events.begin(), events.end(), std::mem_fn(&Event::NeedsPmuCounter));
  const auto metric = std::ranges::find_if(events, &Event::needs_slots);
  if (metric != events.end()) events.insert(events.begin(), pmu::SlotsFor(*metric));
  std::set<std::string> seen;
  std::erase_if(events, [&](const Event& event) { return !seen.insert(event.Key()).second; });
  return events;
}

std::vector<PackedGroup> PackGroups(std::span<const std::vector<Event>> sets, GroupTester& tester,
                                    const pmu::Site& site) {
  std::vector<PackedGroup> groups;
  for (std::size_t next = 0; next < sets.size(); ++next) {
    const std::vector<Event> alone = AsGroup(sets[next]);
    const bool is_hardware = alone[0].NeedsPmuCounter();
    const auto join = [&](PackedGroup& group) {
      if (group.events[0].NeedsPmuCounter() != is_hardware) return false;
      std::vector<Event> together = group.events;
      together.insert(together.end(), alone.begin(), alone.end());
      together = AsGroup(std::move(together));
      if (together.size() > pmu::kMaxGroupEvents ||
          (is_hardware && !tester.Test(together, site).runs))
        return false;
      group.events = std::move(together);
      group.sets.push_back(next);
      return true;
    };
    if (std::ranges::find_if(groups, join) == groups.end()) groups.push_back({alone, {next}});
  }
  return groups;
}

}  // namespace exporter
