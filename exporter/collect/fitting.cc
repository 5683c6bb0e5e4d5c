#include "exporter/collect/fitting.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <set>

#include "absl/strings/str_cat.h"
#include "pmu/privileges.h"
#include "pmu/status.h"

namespace exporter {
namespace {

using pmu::BundleStatus;
using pmu::Event;

// Slots must lead its metrics, and a group is scheduled by the PMU of its leader.
std::vector<Event> Arrange(std::vector<Event> events) {
  std::stable_partition(events.begin(), events.end(), std::mem_fn(&Event::TakesCounter));
  const auto metric = std::find_if(events.begin(), events.end(), std::mem_fn(&Event::needs_slots));
  if (metric != events.end()) events.insert(events.begin(), pmu::SlotsFor(*metric));
  std::set<std::string> seen;
  std::erase_if(events, [&](const Event& event) { return !seen.insert(event.Key()).second; });
  return events;
}

class Fitter {
 public:
  Fitter(Plan& plan, Trials& trials, const pmu::Site& site, const pmu::Roots& roots)
      : plan_(plan), trials_(trials), site_(site), roots_(roots) {}

  bool Run() {
    if (Try().ok()) return true;
    const std::vector<PlannedCounter> wanted = plan_.counters;
    std::erase_if(plan_.counters, [&](const auto& c) { return plan_.Definition(c).optional; });
    const absl::Status required = plan_.counters.empty() ? absl::OkStatus() : Try();
    if (!required.ok() && !opened_) {
      plan_.problem = required;
      return false;
    }
    absl::Status first_left_out;
    for (const PlannedCounter& counter : wanted) {
      if (!plan_.Definition(counter).optional) continue;
      plan_.counters.push_back(counter);
      const absl::Status status = Try();
      // While the rest gets no turn either, that says nothing against this counter.
      if (status.ok() || (opened_ && !required.ok())) continue;
      plan_.counters.pop_back();
      plan_.LeaveOut(plan_.Definition(counter), status);
      pmu::KeepFirst(first_left_out, status);
    }
    if (plan_.counters.empty()) plan_.problem = first_left_out;
    std::sort(plan_.counters.begin(), plan_.counters.end(),
              [](const auto& a, const auto& b) { return a.index < b.index; });
    plan_.ChooseMetrics();
    return required.ok();
  }

 private:
  absl::Status Try() {
    const std::vector<Event> events = GroupEvents(std::array<const Plan*, 1>{&plan_});
    const Verdict verdict = trials_.Try(events, site_);
    opened_ = verdict.failure.error == 0;
    if (verdict.runs) return absl::OkStatus();
    if (opened_) return pmu::Problem(BundleStatus::kNotScheduled, "no counter is free for it");
    const Event& refused = events[verdict.failure.event];
    if (verdict.failure.error == EINVAL && verdict.failure.event > 0 &&
        trials_.Try(Arrange({refused}), site_).failure.error == 0) {
      return pmu::Problem(
          BundleStatus::kDoesNotFit,
          absl::StrCat("the PMU has no counter left for ", refused.name, " after the first ",
                       verdict.failure.event, " of ", events.size(),
                       " events. Split the bundle, or mark some counters optional"));
    }
    return pmu::ExplainFailure(verdict.failure.error, refused, site_, roots_);
  }

  Plan& plan_;
  Trials& trials_;
  const pmu::Site& site_;
  const pmu::Roots& roots_;
  bool opened_ = false;  // In the last trial.
};

}  // namespace

std::vector<Event> GroupEvents(std::span<const Plan* const> plans) {
  std::vector<Event> events;
  for (const Plan* plan : plans) {
    for (const PlannedCounter& counter : plan->counters) events.push_back(counter.event);
  }
  return Arrange(std::move(events));
}

bool Fit(Plan& plan, Trials& trials, const pmu::Site& site, const pmu::Roots& roots) {
  return Fitter(plan, trials, site, roots).Run();
}

std::vector<std::vector<std::size_t>> ShareGroups(std::span<const Plan* const> plans,
                                                  Trials& trials, const pmu::Site& site) {
  std::vector<std::vector<std::size_t>> groups;
  for (std::size_t next = 0; next < plans.size(); ++next) {
    const bool is_hardware = plans[next]->TakesCounters();
    const auto home = std::find_if(groups.begin(), groups.end(), [&](const auto& members) {
      if (plans[members[0]]->TakesCounters() != is_hardware) return false;
      std::vector<const Plan*> together;
      together.reserve(members.size() + 1);
      for (const std::size_t member : members) together.push_back(plans[member]);
      together.push_back(plans[next]);
      const std::vector<Event> events = GroupEvents(together);
      return events.size() <= pmu::kMaxGroupEvents &&
             (!is_hardware || trials.Try(events, site).runs);
    });
    (home != groups.end() ? *home : groups.emplace_back()).push_back(next);
  }
  return groups;
}

}  // namespace exporter
