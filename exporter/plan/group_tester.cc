#include "exporter/plan/group_tester.h"

#include <linux/perf_event.h>

#include <algorithm>
#include <cerrno>

#include "absl/strings/str_cat.h"

namespace exporter {

std::string SignatureOf(std::span<const pmu::Event> events) {
  std::string signature;
  for (const pmu::Event& event : events) absl::StrAppend(&signature, event.Key(), " ");
  return signature;
}

GroupTestResult GroupTester::Test(std::span<const pmu::Event> events, const pmu::Site& site) {
  const std::string key = absl::StrCat(site.cpu, " ", SignatureOf(events));
  if (const auto known = results_.find(key); known != results_.end()) return known->second;

  auto opened = pmu::Group::Open(kernel_, events, site);
  if (const auto* failure = std::get_if<pmu::OpenFailure>(&opened)) {
    const int error = failure->error;
    const bool lasts = error == EINVAL || error == ENOENT || error == EOPNOTSUPP;
    if (lasts) results_[key] = {*failure};
    return {*failure};
  }
  auto& group = std::get<pmu::Group>(opened);
  if (events[0].NeedsPmuCounter()) return results_[key] = {.runs = Runs(group, site)};
  if (std::any_of(events.begin(), events.end(),
                  [](const pmu::Event& event) { return event.type == PERF_TYPE_TRACEPOINT; })) {
    held_.push_back(std::move(group));
  }
  return results_[key] = {.runs = true};
}

// Opening is no proof: a group that fits only an empty PMU opens, and then never runs.
bool GroupTester::Runs(pmu::Group& group, const pmu::Site& site) {
  using std::chrono::milliseconds;
  // On a CPU the group may have to wait for its turn. Our own thread has no other groups.
  const pmu::Nanos deadline = kernel_.Now() + milliseconds(site.cpu >= 0 ? 100 : 0);
  if (!group.Enable()) return false;
  for (pmu::Nanos pause = milliseconds(1); group.Read(); pause *= 2) {
    if (group.delta().running > 0) return true;
    if (kernel_.Now() >= deadline) break;
    kernel_.Sleep(pause);
  }
  return false;
}

}  // namespace exporter
