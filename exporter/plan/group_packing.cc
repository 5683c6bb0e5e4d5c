#include "exporter/plan/group_packing.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <set>

#include "absl/strings/str_cat.h"
#include "pmu/base/status.h"
#include "pmu/perf/privileges.h"

namespace exporter {
namespace {

using pmu::BundleStatus;
using pmu::Event;

// A group is scheduled by its leader's PMU, and Intel's top-down events must be led by `slots`.
std::vector<Event> InKernelOrder(std::vector<Event> events) {
  std::stable_partition(events.begin(), events.end(), std::mem_fn(&Event::NeedsPmuCounter));
  const auto metric = std::find_if(events.begin(), events.end(), std::mem_fn(&Event::needs_slots));
  if (metric != events.end()) events.insert(events.begin(), pmu::SlotsFor(*metric));
  std::set<std::string> seen;
  std::erase_if(events, [&](const Event& event) { return !seen.insert(event.Key()).second; });
  return events;
}

class GroupFitter {
 public:
  GroupFitter(BundlePlan& plan, GroupTester& tester, const pmu::Site& site, const pmu::Roots& roots)
      : plan_(plan), tester_(tester), site_(site), roots_(roots) {}

  bool Run() {
    if (Test().ok()) return true;
    const std::vector<PlannedCounter> wanted = plan_.counters;
    std::erase_if(plan_.counters, [&](const auto& c) { return plan_.Definition(c).optional; });
    const absl::Status required = plan_.counters.empty() ? absl::OkStatus() : Test();
    if (!required.ok() && !opened_) {
      plan_.problem = required;
      return false;
    }
    absl::Status first_left_out;
    for (const PlannedCounter& counter : wanted) {
      if (!plan_.Definition(counter).optional) continue;
      plan_.counters.push_back(counter);
      const absl::Status status = Test();
      // If the required counters do not run either, this counter is not to blame.
      if (status.ok() || (opened_ && !required.ok())) continue;
      plan_.counters.pop_back();
      plan_.LeaveOut(plan_.Definition(counter), status);
      pmu::KeepMostImportant(first_left_out, status);
    }
    if (plan_.counters.empty()) plan_.problem = first_left_out;
    std::sort(plan_.counters.begin(), plan_.counters.end(),
              [](const auto& a, const auto& b) { return a.index < b.index; });
    plan_.ChooseMetrics();
    return required.ok();
  }

 private:
  absl::Status Test() {
    const std::vector<Event> events = GroupEvents(std::array<const BundlePlan*, 1>{&plan_});
    const GroupTestResult result = tester_.Test(events, site_);
    opened_ = result.failure.error == 0;
    if (result.runs) return absl::OkStatus();
    if (opened_) return pmu::Problem(BundleStatus::kNotScheduled, "no counter is free for it");
    const Event& refused = events[result.failure.event];
    if (result.failure.error == EINVAL && result.failure.event > 0 &&
        tester_.Test(InKernelOrder({refused}), site_).failure.error == 0) {
      return pmu::Problem(
          BundleStatus::kDoesNotFit,
          absl::StrCat("the PMU has no counter left for ", refused.name, " after the first ",
                       result.failure.event, " of ", events.size(),
                       " events. Split the bundle, or mark some counters optional"));
    }
    return pmu::ExplainFailure(result.failure.error, refused, site_, roots_);
  }

  BundlePlan& plan_;
  GroupTester& tester_;
  const pmu::Site& site_;
  const pmu::Roots& roots_;
  bool opened_ = false;  // Whether the group of the last test opened.
};

}  // namespace

std::vector<Event> GroupEvents(std::span<const BundlePlan* const> plans) {
  std::vector<Event> events;
  for (const BundlePlan* plan : plans) {
    for (const PlannedCounter& counter : plan->counters) events.push_back(counter.event);
  }
  return InKernelOrder(std::move(events));
}

bool DropWhatDoesNotFit(BundlePlan& plan, GroupTester& tester, const pmu::Site& site,
                        const pmu::Roots& roots) {
  return GroupFitter(plan, tester, site, roots).Run();
}

std::vector<std::vector<std::size_t>> PackGroups(std::span<const BundlePlan* const> plans,
                                                 GroupTester& tester, const pmu::Site& site) {
  std::vector<std::vector<std::size_t>> groups;
  for (std::size_t next = 0; next < plans.size(); ++next) {
    const bool is_hardware = plans[next]->NeedsPmuCounters();
    const auto home = std::find_if(groups.begin(), groups.end(), [&](const auto& members) {
      if (plans[members[0]]->NeedsPmuCounters() != is_hardware) return false;
      std::vector<const BundlePlan*> together;
      together.reserve(members.size() + 1);
      for (const std::size_t member : members) together.push_back(plans[member]);
      together.push_back(plans[next]);
      const std::vector<Event> events = GroupEvents(together);
      return events.size() <= pmu::kMaxGroupEvents &&
             (!is_hardware || tester.Test(events, site).runs);
    });
    (home != groups.end() ? *home : groups.emplace_back()).push_back(next);
  }
  return groups;
}

}  // namespace exporter
