#include "exporter/bpf/charging/charge_format.h"

#include "exporter/count/cpu_group.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

// The dummy that pads a lone event is not worth a read at each switch.
std::size_t EventsToRead(const GroupSpec& group) {
  const bool is_padded = group.events.size() == 2 &&
                         group.events[1].Key() == pmu::DummyEvent(pmu::Modes::kBoth).Key() &&
                         std::ranges::none_of(group.members, [](const GroupMember& member) {
                           return pmu::Contains(member.positions, std::size_t{1});
                         });
  return is_padded ? 1 : group.events.size();
}

}  // namespace

RowFormat::RowFormat(const GroupLayout& layout) {
  for (const GroupSpec& spec : layout.groups) {
    const Group& group =
        groups_.emplace_back(Group{EventsToRead(spec), spec.events[0].NeedsPmuCounter(), wires_});
    wires_ = group.first_count() + group.counts;
    counts_ += group.counts;
  }
}

// A row may be copied in the middle of a charge. If it held the enabled time in place of the wait,
// that would look like multiplexing.
pmu::GroupDelta RowFormat::Of(Words row, std::size_t index) const {
  const Group& group = groups_[index];
  const Words wires = row.subspan(kFirstWire);
  const std::uint64_t running = wires[group.first_wire];
  return {.enabled = running + (group.can_wait ? wires[group.first_wire + 1] : 0),
          .running = running,
          .counts = wires.subspan(group.first_count(), group.counts)};
}

GroupLayout WithClocks(GroupLayout layout) {
  for (GroupSpec& group : layout.groups) {
    if (!group.events[0].NeedsPmuCounter()) continue;
    group.events.resize(EventsToRead(group));
    group.events.push_back(ClockEvent());
    group.signature = SignatureOf(group.events);
  }
  if (layout.groups.empty() && layout.reported.empty()) return layout;
  const std::vector clock = {ClockEvent(), pmu::DummyEvent(pmu::Modes::kBoth)};
  for (std::size_t domain = 0; domain < layout.domains.size(); ++domain)
    layout.groups.push_back({domain, clock, SignatureOf(clock)});
  return layout;
}

}  // namespace exporter
