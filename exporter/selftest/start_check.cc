#include "exporter/selftest/start_check.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "exporter/base/log.h"
#include "exporter/base/reasons.h"
#include "exporter/plan/headroom.h"

namespace exporter {
namespace {

using Kind = PmuVerdict::Kind;

constexpr std::uint64_t kInstructionsInStep = 4;

// Behind another program's groups, ours would be on other counters in each run.
constexpr pmu::Site kAheadOfOthers = {.pid = 0, .is_pinned = true};

// Groups of cycles and then copies of instructions. A lone event could sit on a fixed counter, and
// prove nothing of the general ones.
struct FullGroups {
  std::vector<pmu::Event> offered;  // The largest that opens.
  std::vector<pmu::Event> free;     // The largest that runs. Empty if not even two events do.
};

FullGroups FindFullGroups(const Host& host, std::size_t core_kind, pmu::Kernel& kernel) {
  constexpr std::size_t kMostCounters = 40;
  std::vector<pmu::Event> events(kMostCounters, PlainEvent(host, core_kind, "instructions"));
  events[0] = PlainEvent(host, core_kind, "cycles");
  GroupTester tester(kernel);
  FullGroups groups;
  while (events.size() > 1 && groups.free.empty()) {
    const GroupTestResult result = tester.Test(events, kAheadOfOthers);
    if (result.opens() && groups.offered.empty()) groups.offered = events;
    if (result.runs) groups.free = events;
    events.resize(result.opens() ? events.size() - 1 : result.failure.event);
  }
  return groups;
}

// Whatever disturbs a run adds to its counts, and differently each time. So a counter is wrong only
// if it always has too little, or always the same excess.
Kind Judge(const std::vector<std::uint64_t>& runs, double expected, bool has_upper_bound) {
  const auto is_right = [&](double count) {
    return count >= 0.9 * expected && (!has_upper_bound || count <= 1.1 * expected);
  };
  if (std::ranges::any_of(runs, is_right)) return Kind::kCounts;
  const auto [least, most] = std::minmax_element(runs.begin(), runs.end());
  const bool is_steady =
      static_cast<double>(*most) < std::max(0.9 * expected, 1.01 * static_cast<double>(*least));
  return runs.size() >= 3 && is_steady ? Kind::kUnreliable : Kind::kInconclusive;
}

// `runs` has the counts of each run for each counter.
PmuVerdict JudgeAll(const std::vector<std::vector<std::uint64_t>>& runs, std::uint64_t steps) {
  PmuVerdict verdict{Kind::kCounts, absl::StrCat("each of ", runs.size(),
                                                 " counters counted a known loop correctly")};
  for (std::size_t i = 0; i < runs.size(); ++i) {
    // A step's two dependent multiplications cannot take less than a cycle each.
    const std::uint64_t expected = steps * (i == 0 ? 2 : kInstructionsInStep);
    const Kind kind = Judge(runs[i], static_cast<double>(expected), /*has_upper_bound=*/i > 0);
    if (kind == Kind::kInconclusive)
      verdict = {kind, "the counts of a known loop differed from run to run"};
    if (kind != Kind::kUnreliable) continue;
    return {kind, absl::StrCat(
                      "counter ", i + 1, " of ", runs.size(), " gave ", runs[i].back(),
                      i == 0 ? " cycles for a loop of at least " : " instructions for a loop of ",
                      expected)};
  }
  return verdict;
}

PmuVerdict CountKnownLoop(const std::vector<pmu::Event>& events, pmu::Kernel& kernel,
                          const pmu::Workload& loop) {
  PmuVerdict verdict{.finding = "no hardware counters were available"};
  if (events.empty()) return verdict;
  auto opened = pmu::Group::Open(kernel, events, kAheadOfOthers);
  auto* group = std::get_if<pmu::Group>(&opened);
  std::vector<std::vector<std::uint64_t>> runs(events.size());
  for (int run = 0; run < 5 && group != nullptr && verdict.kind != Kind::kCounts; ++run) {
    if (!group->Enable()) break;
    loop.run();
    if (!group->Disable() || !group->Read()) break;
    const pmu::GroupDelta delta = group->delta();
    if (delta.running == 0 || delta.running < delta.enabled) continue;
    for (std::size_t i = 0; i < runs.size(); ++i) runs[i].push_back(delta.counts[i]);
    verdict = JudgeAll(runs, loop.steps);
  }
  return verdict;
}

// If the full group fails, smaller ones show how many of the counters work.
PmuVerdict CheckCounters(const Host& host, std::size_t core_kind, pmu::Kernel& kernel,
                         const pmu::Workload& loop) {
  auto [offered, events] = FindFullGroups(host, core_kind, kernel);
  PmuVerdict of_all = CountKnownLoop(events, kernel, loop);
  while (of_all.kind == Kind::kUnreliable && events.size() > 2) {
    events.pop_back();
    if (CountKnownLoop(events, kernel, loop).kind != Kind::kCounts) continue;
    const CounterLimit limit(host.machine->catalog->VendorOf(host.machine->cores[core_kind].id),
                             pmu::HasNmiWatchdog(host.roots()), events, offered);
    return {Kind::kCounts, limit.Finding(), limit};
  }
  return of_all;
}

}  // namespace

PmuVerdict CheckPmu(const Host& host, std::size_t core_kind, pmu::Kernel& kernel,
                    pmu::Workbench& workbench) {
  const std::optional<int> cpu = host.SpareCpu(core_kind);
  if (!cpu) return {.finding = "every CPU that the check could run on is isolated or excluded"};
  PmuVerdict verdict;
  const absl::Status status = workbench.RunOn(*cpu, [&] {
    verdict =
        CheckCounters(host, core_kind, kernel, workbench.Make("few-multiplies", {*cpu}).value());
  });
  return status.ok() ? verdict : PmuVerdict{.finding = std::string(status.message())};
}

void ApplyVerdict(const PmuVerdict& verdict, std::size_t core_kind, Host& host) {
  const std::string& source = host.machine->cores[core_kind].source.name;
  if (verdict.limit) host.counter_limits.insert_or_assign(source, *verdict.limit);
  host.unreliable.erase(source);
  if (verdict.kind != Kind::kUnreliable) return;
  host.unreliable[source] = Reason(Cause::kUnreliable, "this PMU counts wrongly: ", verdict.finding,
                                   ". Check the hypervisor's virtual PMU, and see: pmu_exporter "
                                   "selftest. To count anyway, set start_check: false");
}

void StartCheck::Run(Host& host) {
  ran_at_ = kernel_.Now();
  for (std::size_t kind = 0; kind < host.machine->cores.size(); ++kind) {
    const pmu::Core& core = host.machine->cores[kind];
    PmuVerdict& verdict = verdicts_[core.source.name];
    if (core.has_pmu && verdict.kind != Kind::kCounts) {
      const PmuVerdict fresh = CheckPmu(host, kind, kernel_, workbench_);
      Log(fresh.limit ? Level::kInfo : Level::kDebug, "checked a PMU",
          {{"source", core.source.name}, {"finding", fresh.finding}});
      if (fresh.kind != Kind::kInconclusive) verdict = fresh;
    }
    ApplyVerdict(verdict, kind, host);
  }
}

bool StartCheck::IsDueAgain(const Host& host) const {
  return !host.unreliable.empty() && kernel_.Now() - ran_at_ >= std::chrono::minutes(1);
}

}  // namespace exporter
