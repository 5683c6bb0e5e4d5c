#include "exporter/bpf/charging/charge_format.h"

#include <linux/perf_event.h>

#include <cstring>

#include "pmu/base/text.h"

namespace exporter {
namespace {

pmu::Event SoftwareEvent(const char* name, std::uint64_t code) {
  pmu::Event event = pmu::DummyEvent(pmu::Modes::kBoth);
  event.name = name;
  event.code[0] = code;
  return event;
}

pmu::Event ClockEvent() { return SoftwareEvent("cpu-clock", PERF_COUNT_SW_CPU_CLOCK); }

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
    const Group& group = groups_.emplace_back(
        Group{EventsToRead(spec), spec.events[0].NeedsPmuCounter(), words_, first_monitor_entry_});
    words_ += kChargeTimeWords + group.counts;
    first_monitor_entry_ += group.entries();
  }
}

pmu::GroupDelta RowFormat::Of(Words row, std::size_t group) const {
  const Words own =
      row.subspan(groups_[group].first_word, kChargeTimeWords + groups_[group].counts);
  return {.enabled = own[0] + own[1], .running = own[0], .counts = own.subspan(kChargeTimeWords)};
}

GroupLayout WithClocks(GroupLayout layout) {
  for (GroupSpec& group : layout.groups) {
    if (!group.events[0].NeedsPmuCounter()) continue;
    group.events.resize(EventsToRead(group));
    group.events.push_back(ClockEvent());
    group.signature = SignatureOf(group.events);
  }
  return layout;
}

std::vector<pmu::Event> MonitorEvents() {
  return {SoftwareEvent("context-switches", PERF_COUNT_SW_CONTEXT_SWITCHES), ClockEvent()};
}

ChargeCpu CpuStates::Of(std::size_t cpu) const {
  ChargeCpu state{};
  std::memcpy(&state, &data_.at(cpu * words_), sizeof state);
  return state;
}

Words CpuStates::BaselineOf(std::size_t cpu) const {
  return Words(data_).subspan(cpu * words_, words_).subspan(sizeof(ChargeCpu) / 8);
}

std::uint64_t CpuStates::Sum(__u64 ChargeCpu::*field) const {
  std::uint64_t sum = 0;
  for (std::size_t cpu = 0; cpu < size(); ++cpu) sum += Of(cpu).*field;
  return sum;
}

}  // namespace exporter
