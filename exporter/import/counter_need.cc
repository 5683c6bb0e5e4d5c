#include "exporter/import/counter_need.h"

#include <algorithm>
#include <bit>

#include "exporter/plan/feasibility.h"
#include "exporter/plan/fitting.h"

namespace exporter {
namespace {

using Masks =
    std::vector<std::uint32_t>;  // For each event, the counters that take it. 0 means all.

// As the kernel does, it serves the events with the fewest choices first.
bool CanAssign(Masks masks, int counters) {
  const std::uint32_t all = counters >= 32 ? ~0U : (1U << counters) - 1;
  for (std::uint32_t& mask : masks) mask = mask == 0 ? all : mask & all;
  std::ranges::sort(masks, [](auto a, auto b) { return std::popcount(a) < std::popcount(b); });
  std::uint32_t taken = 0;
  return std::ranges::all_of(masks, [&](std::uint32_t mask) {
    taken |= std::bit_floor(mask &= ~taken);
    return mask != 0;
  });
}

int GeneralCountersOf(const ImportCpu& cpu) {
  const pmu::Core& core = cpu.core();
  if (const pmu::CpuModel* model = cpu.machine->catalog->ModelOf(core.id))
    return model->counters.at(core.name.core_type);
  std::uint32_t listed = 0;
  for (const pmu::TableEvent& event : core.table_events) listed |= event.counters;
  constexpr int kOfAmdAndArm = 6;  // Their tables do not say.
  return listed != 0 ? static_cast<int>(std::bit_width(listed)) : kOfAmdAndArm;
}

// Intel has two registers for the config1 of offcore events, and one for that of each other event.
bool HasRegistersFor(const std::vector<pmu::Event>& events) {
  constexpr std::uint64_t kOffcore = 0xb7;
  std::map<std::uint64_t, std::set<std::uint64_t>> values;
  for (const pmu::Event& event : events) {
    const std::uint64_t code = event.code[0] & 0xff;
    if (event.code[1] != 0)
      values[code == 0xbb || code == 0x2a || code == 0x2b ? kOffcore : code].insert(event.code[1]);
  }
  return std::ranges::all_of(
      values, [](const auto& of) { return of.second.size() <= (of.first == kOffcore ? 2 : 1); });
}

void AddCoreNeed(const std::vector<const ImportedEvent*>& imported, const ImportCpu& cpu,
                 CounterNeed& need) {
  const pmu::Vendor& vendor = *cpu.machine->catalog->VendorOf(cpu.core().id);
  std::vector<pmu::Event> events;
  std::map<std::string, std::uint32_t> masks_by_key;
  for (const ImportedEvent* one : imported) {
    events.push_back(one->event);
    masks_by_key[one->event.Key()] |= one->counters;
  }
  events = AsGroup(std::move(events));
  need.events += events.size();
  need.counters = std::max(need.counters, GeneralCountersNeeded(events, vendor));
  if (!cpu.core().id.IsArm()) events.insert(events.begin(), WatchdogEvent());
  Masks masks;
  for (std::size_t i = 0; i < events.size(); ++i) {
    if (GeneralCountersNeeded(std::span(events).first(i + 1), vendor) > masks.size())
      masks.push_back(masks_by_key[events[i].Key()]);
  }
  need.fits &= CanAssign(masks, GeneralCountersOf(cpu)) && HasRegistersFor(events);
}

void AddUncoreNeed(const std::vector<const ImportedEvent*>& imported, const ImportCpu& cpu,
                   CounterNeed& need) {
  const std::string& family = imported[0]->event.source;
  need.events += imported.size();
  if (!family.starts_with("uncore_") && !family.starts_with("amd_")) return;  // They run free.
  Masks masks;
  std::set<std::uint64_t> filters;
  for (const ImportedEvent* one : imported) {
    masks.push_back(one->counters);
    if (one->filter != 0) filters.insert(one->filter);
  }
  const pmu::Source* known = cpu.machine->FindSource(family);
  constexpr int kUsual = 4;
  need.counters = std::max(need.counters, masks.size());
  need.fits &= filters.size() <= 1 &&
               CanAssign(masks, known != nullptr && known->counters > 0 ? known->counters : kUsual);
}

}  // namespace

CounterNeed NeedOf(const std::vector<std::string>& counters, const Translator& translator) {
  std::map<std::string, std::vector<const ImportedEvent*>> by_family;  // The core's are under "".
  for (const std::string& counter : counters) {
    const ImportedEvent& one = translator.EventOf(counter);
    by_family[one.event.kind == pmu::Source::Kind::kUncore ? one.event.source : ""].push_back(&one);
  }
  CounterNeed need;
  for (const auto& [family, imported] : by_family)
    (family.empty() ? AddCoreNeed : AddUncoreNeed)(imported, translator.cpu(), need);
  return need;
}

}  // namespace exporter
