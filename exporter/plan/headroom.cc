#include "exporter/plan/headroom.h"

#include "pmu/events/resolver.h"

namespace exporter {

pmu::Event PlainEvent(const Host& host, std::size_t core_kind, const char* name) {
  return pmu::Resolver(*host.machine, host.machine->cores[core_kind])
      .Resolve({.name = name, .modes = pmu::Modes::kUser, .side = pmu::Side::kHost})
      .value();  // Generic events resolve everywhere.
}

pmu::Event GeneralEvent(const Host& host, std::size_t core_kind) {
  const bool is_arm = host.machine->cores[core_kind].id.IsArm();
  return PlainEvent(host, core_kind, is_arm ? "instructions" : "branches");
}

bool HeadroomWatch::MayHaveGrown(GroupTester& tester, const Host& host, int cpu) {
  constexpr std::size_t kMostCounters = 64;
  if (!host.topology.cpus.contains(cpu)) return true;
  const std::size_t kind = host.topology.cpus.at(cpu).kind;
  // Cycles come first, so that it shows when the NMI watchdog gives up their fixed counter.
  const auto test = [&](std::size_t size) {
    std::vector<pmu::Event> events(size, GeneralEvent(host, kind));
    events[0] = PlainEvent(host, kind, "cycles");
    return tester.TestBesideOthers(events, cpu);
  };
  if (!test(1).opens()) return true;
  const std::size_t before = headroom_;
  while (headroom_ < kMostCounters && test(headroom_ + 1).runs) ++headroom_;
  while (headroom_ > 0 && !test(headroom_).runs) --headroom_;
  // While groups take turns, the kernel gives a newcomer nothing, however much is free.
  return headroom_ > before || (headroom_ == 0 && tester.own_groups().on_cpus > closed_ + 1);
}

}  // namespace exporter
