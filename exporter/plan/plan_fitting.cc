
#include <algorithm>
#include <cerrno>

#include "exporter/base/reasons.h"
#include "exporter/plan/feasibility.h"
#include "exporter/plan/fitting.h"
#include "pmu/perf/privileges.h"

namespace exporter {
namespace {

using pmu::BundleStatus;
using pmu::Event;

class PlanFitter {
 public:
  PlanFitter(BundlePlan& plan, GroupTester& tester, const TestSites& sites,
             const pmu::Machine& machine)
      : plan_(plan),
        tester_(tester),
        sites_(sites),
        machine_(machine),
        has_watchdog_(pmu::HasNmiWatchdog(machine.roots)) {}

  void Run() {
    const bool fits = Test(plan_.counters).ok();
    if (!fits) plan_.bundle->may_split ? DropWhatDoesNotOpen() : DropWhatDoesNotFit();
    if (plan_.problem.ok() && ((!fits && plan_.bundle->may_split) || sites_.size() > 1)) Split();
    if (plan_.problem.status() == BundleStatus::kNotScheduled && has_starved_) ExplainStarvation();
    if (lacks_guests_ && plan_.problem.ok()) {
      plan_.notes.push_back({"",
                             {Cause::kEventNotOffered,
                              "the work of guests is left out, because a virtual machine on this "
                              "host uses a mediated "
                              "(passed-through) PMU"}});
    }
  }

 private:
  struct Outcomes {
    bool has_run = false;
    int starved = 0;
  };

  void DropWhatDoesNotFit() {
    std::vector<PlannedCounter> kept = plan_.counters;
    std::erase_if(kept, [&](const auto& counter) { return plan_.Definition(counter).optional; });
    if (!kept.empty()) plan_.problem = Test(kept);
    for (const PlannedCounter& counter : plan_.counters) {
      if (!plan_.problem.ok()) return;
      if (!plan_.Definition(counter).optional) continue;
      kept.push_back(counter);
      if (!Keeps(counter, Test(kept))) kept.pop_back();
    }
    KeepOnly(std::move(kept));
  }

  void DropWhatDoesNotOpen() {
    std::vector<PlannedCounter> kept;
    for (const PlannedCounter& counter : plan_.counters) {
      if (Keeps(counter, Test({counter}))) kept.push_back(counter);
      if (!plan_.problem.ok()) return;
    }
    KeepOnly(std::move(kept));
  }

  void Split() {
    SplitPlan(plan_, [&](const std::vector<PlannedCounter>& counters) {
      const std::string& units = counters[0].summed_over;
      const auto is_elsewhere = [&](const PlannedCounter& one) { return one.summed_over != units; };
      if (std::ranges::any_of(counters, is_elsewhere)) return false;
      const std::vector<Event> events = AsGroup(EventsOf(counters));
      return events.empty() || Runs(events, units);
    });
  }

  // A group that opens and gets no counters takes a tenth of a second to test, and a large bundle
  // has hundreds. So a size that has starved a few times, and has never run, is not tested again.
  bool Runs(const std::vector<Event>& events, const std::string& units) {
    constexpr int kMostStarved = 4;
    Outcomes& outcomes = by_size_[{units, SizeOf(events)}];
    if (!outcomes.has_run && outcomes.starved >= kMostStarved) return false;
    const GroupTestResult result = tester_.Test(events, sites_.at(units));
    outcomes.has_run |= result.runs;
    outcomes.starved += result.opens() && !result.runs ? 1 : 0;
    return result.runs;
  }

  // In general counters.
  std::size_t SizeOf(std::vector<Event> events) const {
    const pmu::Vendor* vendor = machine_.catalog->VendorOf(machine_.cores[0].id);
    if (vendor == nullptr || events[0].kind != pmu::Source::Kind::kCore) return events.size();
    if (has_watchdog_) events.push_back(WatchdogEvent());
    return GeneralCountersNeeded(events, *vendor);
  }

  bool Keeps(const PlannedCounter& counter, const Reason& status) {
    if (status.ok()) return true;
    if (plan_.Definition(counter).optional) {
      plan_.LeaveOut(plan_.Definition(counter), status);
      first_left_out_.KeepGravest(status);
    } else {
      plan_.problem = status;
    }
    return false;
  }

  void KeepOnly(std::vector<PlannedCounter> kept) {
    if (kept.empty()) plan_.problem = first_left_out_;
    std::ranges::sort(kept, [](const auto& a, const auto& b) { return a.index < b.index; });
    plan_.counters = std::move(kept);
    plan_.ChooseMetrics();
  }

  Reason Test(const std::vector<PlannedCounter>& counters) {
    for (const auto& [units, site] : sites_) {
      std::vector<Event> events;
      for (const PlannedCounter& counter : counters) {
        if (counter.summed_over == units) events.push_back(counter.event);
      }
      PMU_RETURN_IF_ERROR(TestGroup(AsGroup(std::move(events)), site));
    }
    return {};
  }

  Reason TestGroup(const std::vector<Event>& events, const pmu::Site& site) {
    if (events.empty()) return {};
    const GroupTestResult result = tester_.Test(events, site);
    if (result.past_limit != nullptr) return result.past_limit->Problem();
    lacks_guests_ |= result.lacks_guests;
    has_starved_ = result.opens() && !result.runs;
    if (result.runs) return {};
    if (has_starved_) return {Cause::kCountersTaken, "no hardware counter is free"};
    const Event& refused = events[result.failure.event];
    if (result.failure.error == EINVAL && result.failure.event > 0 &&
        tester_.Test(AsGroup({refused}), site).opens()) {
      return {Cause::kTooManyEvents, "the PMU has no counter left for ",
              refused.name,          " after the first ",
              result.failure.event,  " of ",
              events.size(),         " events. ",
              kAdviceToFit};
    }
    return pmu::ExplainFailure(result.failure.error, refused, site, machine_.roots);
  }

  void ExplainStarvation() {
    const bool could_split = !plan_.bundle->may_split && plan_.counters.size() > 1;
    plan_.problem = Reason(
        Cause::kCountersTaken,
        "the bundle's event group opens but gets no counters on the PMU. Another program may "
        "hold the counters; counting resumes when they are free",
        WatchdogAdvice(machine_.roots),
        could_split ? ". With split: true the bundle needs fewer counters at a time" : "");
  }

  BundlePlan& plan_;
  GroupTester& tester_;
  const TestSites& sites_;
  const pmu::Machine& machine_;
  const bool has_watchdog_;
  std::map<std::pair<std::string, std::size_t>, Outcomes> by_size_;  // And by the units.
  Reason first_left_out_;
  bool has_starved_ = false;  // The group of the last test opened, and did not run.
  bool lacks_guests_ = false;
};

}  // namespace

void FitPlan(BundlePlan& plan, GroupTester& tester, const TestSites& sites,
             const pmu::Machine& machine) {
  PlanFitter(plan, tester, sites, machine).Run();
}

std::string WatchdogAdvice(const pmu::Roots& roots) {
  if (!pmu::HasNmiWatchdog(roots)) return "";
  return ". The NMI watchdog holds one counter: sysctl kernel.nmi_watchdog=0 frees it";
}

}  // namespace exporter
