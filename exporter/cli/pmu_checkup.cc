#include "exporter/cli/pmu_checkup.h"

#include "exporter/plan/headroom.h"

namespace exporter {

std::optional<CounterCapacity> MeasureCounters(const Host& host, std::size_t kind,
                                               GroupTester& tester) {
  constexpr int kMostCounters = 64;
  std::vector<pmu::Event> events = {GeneralEvent(host, kind)};
  const std::optional<int> cpu = host.SpareCpu(kind);
  const pmu::Site site = cpu && tester.Test(events, {.cpu = *cpu}).opens() ? pmu::Site{.cpu = *cpu}
                                                                           : pmu::Site{.pid = 0};
  // A test on our own thread might run on the other kind of core.
  if (site.cpu < 0 && host.machine->IsHybrid()) return std::nullopt;
  CounterCapacity capacity;
  for (; capacity.total < kMostCounters; events.push_back(events[0])) {
    const GroupTestResult result = tester.Test(events, site);
    if (result.failure.error != 0) break;
    ++capacity.total;
    if (result.runs) capacity.free = capacity.total;
  }
  return capacity.total > 0 ? std::optional(capacity) : std::nullopt;
}

std::optional<BusyCount> CountWhileBusy(const Host& host, pmu::Kernel& kernel) {
  auto opened =
      pmu::Group::Open(kernel, std::array{PlainEvent(host, 0, "instructions")}, {.pid = 0});
  auto* group = std::get_if<pmu::Group>(&opened);
  if (group == nullptr || !group->Enable()) return std::nullopt;
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(50);
  while (std::chrono::steady_clock::now() < end) {
    // Reading the clock may enter the kernel, where this event does not count.
    for (int i = 0; i < 100'000; ++i) asm volatile("");
  }
  if (!group->Read()) return std::nullopt;
  return BusyCount{pmu::Nanos(group->delta().running), group->delta().counts[0]};
}

}  // namespace exporter
