#include "exporter/plan/group_tester.h"

#include <linux/perf_event.h>

#include <algorithm>
#include <cerrno>

#include "absl/strings/str_cat.h"
#include "exporter/plan/headroom.h"

namespace exporter {

using std::chrono::milliseconds;

std::string SignatureOf(std::span<const pmu::Event> events) {
  std::string signature;
  for (const pmu::Event& event : events) absl::StrAppend(&signature, event.Key(), " ");
  return signature;
}

void GroupTester::SetHost(const Host& host) {
  limits_ = host.counter_limits;
  pinned_on_hybrid_.clear();
  for (std::size_t kind = 0; host.machine->IsHybrid() && kind < host.machine->cores.size();
       ++kind) {
    const pmu::Event watchdog = PlainEvent(host, kind, "cycles");
    pinned_on_hybrid_[watchdog.source].assign(pmu::HasNmiWatchdog(host.roots()) ? 1 : 0, watchdog);
  }
}

void GroupTester::BeginRound(const OwnGroups& own) {
  own_groups_ = own;
  results_of_round_.clear();
}

GroupTestResult GroupTester::Test(std::span<const pmu::Event> events, const pmu::Site& site) {
  if (const auto limit = limits_.find(events[0].source); limit != limits_.end()) {
    const auto opened = pmu::Group::Open(kernel_, events, site);
    if (const auto* failure = std::get_if<pmu::OpenFailure>(&opened)) return {*failure};
    const bool fits = limit->second.Allows(events);
    return {.runs = fits, .past_limit = fits ? nullptr : &limit->second};
  }
  const std::string key = absl::StrCat(site.cpu, " ", SignatureOf(events));
  const auto known = results_.find(key);
  const GroupTestResult result = known != results_.end() ? known->second : TestAgain(events, site);
  const int error = result.failure.error;
  if (error == 0 || error == EINVAL || error == ENOENT || error == EOPNOTSUPP)
    results_[key] = result;
  if (result.opens() && !result.runs) ++starved_results_;
  return result;
}

GroupTestResult GroupTester::TestAgain(std::span<const pmu::Event> events, const pmu::Site& site) {
  // Our own thread has no other groups to wait for. Elsewhere each group ahead takes one rotation.
  if (site.pid == 0) return TryOnOwnThread(events, site);
  const int ahead = static_cast<int>(site.cpu >= 0 ? own_groups_.on_cpus : own_groups_.on_threads);
  return Try(events, site, milliseconds(100) + ahead * own_groups_.rotation);
}

GroupTestResult GroupTester::TestBesideOthers(std::span<const pmu::Event> events, int cpu) {
  const auto [known, is_new] =
      results_of_round_.try_emplace(absl::StrCat(cpu, " ", SignatureOf(events)));
  if (is_new) known->second = Try(events, {.cpu = cpu}, {});
  return known->second;
}

// On a hybrid CPU our thread may be on the other kind of core, where the group cannot run. But the
// kernel opens only what fits an empty PMU, so we ask whether it opens with what is pinned there.
GroupTestResult GroupTester::TryOnOwnThread(std::span<const pmu::Event> events,
                                            const pmu::Site& site) {
  GroupTestResult result = Try(events, site, {});
  const auto pinned = pinned_on_hybrid_.find(events[0].source);
  if (result.runs || !result.opens() || pinned == pinned_on_hybrid_.end()) return result;
  std::vector<pmu::Event> together(events.begin(), events.end());
  together.insert(together.end(), pinned->second.begin(), pinned->second.end());
  result.runs = Try(together, site, {}).opens();
  return result;
}

// Opening is no proof: a group that fits only an empty PMU opens, and then never runs.
GroupTestResult GroupTester::Try(std::span<const pmu::Event> events, const pmu::Site& site,
                                 pmu::Nanos wait) {
  auto opened = pmu::Group::Open(kernel_, events, site);
  if (const auto* failure = std::get_if<pmu::OpenFailure>(&opened)) return {*failure};
  auto& group = std::get<pmu::Group>(opened);
  if (!events[0].NeedsPmuCounter()) {
    if (std::ranges::any_of(
            events, [](const pmu::Event& event) { return event.type == PERF_TYPE_TRACEPOINT; })) {
      held_.push_back(std::move(group));
    }
    return {.runs = true};
  }
  GroupTestResult result{.lacks_guests = group.lacks_guests()};
  const pmu::Nanos deadline = kernel_.Now() + wait;
  if (!group.Enable()) return result;
  while (group.Read()) {
    result.runs = group.delta().running > 0;
    result.is_asleep = site.pid > 0 && group.delta().enabled == 0;
    if (result.runs || result.is_asleep || kernel_.Now() >= deadline) break;
    kernel_.Sleep(milliseconds(1));
  }
  return result;
}

}  // namespace exporter
