#include "exporter/collect/pmu_checkup.h"

#include "pmu/resolver.h"

namespace exporter {
namespace {

pmu::Event UserModeEvent(const Host& host, std::size_t kind, const char* name) {
  return pmu::Resolver(*host.machine, host.machine->cores[kind])
      .Resolve({.name = name, .modes = pmu::Modes::kUser})
      .value();  // Generic events resolve everywhere.
}

}  // namespace

std::optional<CounterSupply> MeasureCounters(const Host& host, std::size_t kind, Trials& trials) {
  constexpr int kMostCounters = 64;
  // One that no fixed counter takes.
  const bool is_arm = host.machine->cores[kind].id.IsArm();
  std::vector<pmu::Event> events = {
      UserModeEvent(host, kind, is_arm ? "instructions" : "branches")};
  pmu::Site site = {.pid = 0};
  for (const auto& [cpu, info] : host.topology.cpus) {
    if (info.kind != kind || info.isolated) continue;
    if (trials.Try(events, {.cpu = cpu}).failure.error == 0) site = {.cpu = cpu};
    break;
  }
  // Our own thread may be on the other kind of core.
  if (site.cpu < 0 && host.machine->IsHybrid()) return std::nullopt;
  CounterSupply supply;
  for (; supply.total < kMostCounters; events.push_back(events[0])) {
    const Verdict verdict = trials.Try(events, site);
    if (verdict.failure.error != 0) break;
    ++supply.total;
    if (verdict.runs) supply.free = supply.total;
  }
  return supply.total > 0 ? std::optional(supply) : std::nullopt;
}

std::optional<BusyCount> CountWhileBusy(const Host& host, pmu::Kernel& kernel) {
  auto opened =
      pmu::Group::Open(kernel, std::array{UserModeEvent(host, 0, "instructions")}, {.pid = 0});
  auto* group = std::get_if<pmu::Group>(&opened);
  if (group == nullptr || !group->Enable()) return std::nullopt;
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(50);
  while (std::chrono::steady_clock::now() < end) {
    // Reading the clock may enter the kernel, where this event does not count.
    for (int i = 0; i < 100'000; ++i) asm volatile("");
  }
  if (!group->Read()) return std::nullopt;
  return BusyCount{pmu::Nanos(group->increase().running), group->increase().counts[0]};
}

}  // namespace exporter
