#include <algorithm>

#include "exporter/plan/fitting.h"
#include "exporter/plan/headroom.h"

namespace exporter {
namespace {

bool IsOfCore(const pmu::Event& event) { return event.kind == pmu::Source::Kind::kCore; }

bool IsArmCycles(const pmu::Event& event) {
  constexpr std::uint64_t kCpuCycles = 0x11;
  return IsOfCore(event) && event.native_config.value_or(event.code[0]) == kCpuCycles;
}

}  // namespace

void AddArmTerms(std::vector<pmu::Event>& group, const TargetKind& kind, const Host& host,
                 std::size_t core_kind, GroupTester& tester, const pmu::Site& site) {
  const pmu::Format& format = host.machine->cores[core_kind].source.format;
  if (!IsOfCore(group[0]) || !format.contains("long")) return;
  const auto with = [&](const char* term, std::vector<pmu::Event> events,
                        bool (*applies)(const pmu::Event&)) {
    for (pmu::Event& event : events) {
      if (applies(event)) pmu::ApplyTerm(format, {term}, event.code).IgnoreError();
    }
    return events;
  };
  // Only a PMU whose counters all have 64 bits lets a thread read a long one. Others chain two.
  const bool has_long_counters =
      format.contains("rdpmc") &&
      tester
          .Test(with("rdpmc", with("long", {GeneralEvent(host, core_kind)}, IsOfCore), IsOfCore),
                {.pid = 0})
          .opens();
  if (has_long_counters) {
    group = with("long", group, IsOfCore);
  } else if (!kind.UsesProbe() && std::ranges::any_of(group, IsArmCycles) &&
             !host.counter_limits.contains(group[0].source)) {
    // Long cycles take two counters when another group has the cycle counter, and a region's would
    // then not run at all. A thread's must still fit beside the default bundle of a CPU. A
    // CounterLimit would not see the second counter.
    std::vector<pmu::Event> tested = with("long", group, IsArmCycles);
    if (kind.FollowsThreads()) {
      tested.insert(tested.begin(),
                    {PlainEvent(host, core_kind, "cycles"), GeneralEvent(host, core_kind)});
    }
    if (tester.Test(tested, site).runs) group = with("long", group, IsArmCycles);
  }
  if (kind.UsesProbe() && !host.machine->IsHybrid()) group = with("rdpmc", group, IsOfCore);
}

}  // namespace exporter
