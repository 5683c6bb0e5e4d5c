#include "exporter/collect/layout.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "exporter/collect/cpu_finder.h"
#include "exporter/collect/fitting.h"
#include "exporter/collect/uncore_finder.h"
#include "pmu/privileges.h"
#include "pmu/probe/protocol.h"
#include "pmu/status.h"

namespace exporter {
namespace {

using pmu::BundleStatus;

constexpr pmu::Site kOwnThread = {.pid = 0};

class LayoutMaker {
 public:
  LayoutMaker(const TargetConfig& target, const Host& host, Trials& trials)
      : target_(target),
        host_(host),
        trials_(trials),
        layout_{.scope = target.scope, .lanes = LanesFor(*host.machine, target.scope)} {}

  Layout Make(const std::set<std::string>& stopped) {
    const PlanRequest request{.machine = *host_.machine,
                              .scope = target_.scope,
                              .user_only = FollowsThreads(target_.scope) &&
                                           !MayOpen(pmu::Modes::kBoth, kOwnThread) &&
                                           MayOpen(pmu::Modes::kUser, kOwnThread)};
    if (request.user_only) {
      layout_.user_only_reason = pmu::ExplainDenial(pmu::ReadPrivileges(host_.roots()), kOwnThread);
    }
    for (std::size_t bundle = 0; bundle < target_.bundles.size(); ++bundle) {
      const auto plans = MakePlans(target_.bundles[bundle], layout_.lanes, request);
      for (std::size_t lane = 0; lane < plans.size(); ++lane) {
        if (plans[lane] == nullptr) continue;
        Settle(*plans[lane], layout_.lanes[lane], stopped.contains(plans[lane]->bundle->name));
        if (target_.scope == Scope::kRegion) HoldToProbeLimits(*plans[lane]);
        layout_.entries.push_back({plans[lane], bundle, lane});
      }
    }
    for (std::size_t lane = 0; lane < layout_.lanes.size(); ++lane) AddGroups(lane);
    // A probe reads the first groups nearest to the code that it measures.
    std::stable_partition(
        layout_.groups.begin(), layout_.groups.end(),
        [](const Layout::Group& group) { return group.events[0].TakesCounter(); });
    for (std::size_t bundle = 0; bundle < target_.bundles.size(); ++bundle) AddSums(bundle);
    return std::move(layout_);
  }

 private:
  bool MayOpen(pmu::Modes modes, const pmu::Site& site) {
    return trials_.Try(std::array{pmu::DummyEvent(modes)}, site).failure.error == 0;
  }

  // Where trials disturb least. None if the target has no CPU in this lane.
  std::optional<pmu::Site> TrialSite(const Lane& lane) {
    if (target_.scope == Scope::kUncore) {
      const pmu::CpuList cpus = UnitCpus(target_, host_, lane.unit);
      return cpus.empty() ? std::nullopt : std::optional(pmu::Site{.cpu = *cpus.begin()});
    }
    const bool follows = FollowsThreads(target_.scope);
    if (follows && lane.takes != Lane::Takes::kHardware) return kOwnThread;
    std::optional<pmu::Site> site;
    for (const int cpu : follows ? host_.topology.online : SelectCpus(target_, host_.topology)) {
      const pmu::CpuInfo& info = host_.topology.cpus.at(cpu);
      if (info.kind != lane.kind || (site && info.isolated)) continue;
      site = {.cpu = cpu};
      if (!info.isolated) break;
    }
    // Our own thread may be on the other kind of core, so a CPU is better where it is allowed.
    return follows && (!site || !MayOpen(pmu::Modes::kBoth, *site)) ? kOwnThread : site;
  }

  void Settle(Plan& plan, const Lane& lane, bool is_stopped) {
    if (plan.user_only && pmu::StatusOf(plan.problem) == BundleStatus::kPermission) {
      plan.problem =
          pmu::Problem(BundleStatus::kPermission,
                       absl::StrCat(plan.problem.message(), ", and ", layout_.user_only_reason));
    }
    if (!plan.problem.ok()) return;
    if (is_stopped) {
      plan.problem = pmu::Problem(BundleStatus::kStopped, "to resume, run: pmu_exporter start");
      return;
    }
    const std::optional<pmu::Site> site = TrialSite(lane);
    if (site && !Fit(plan, trials_, *site, host_.roots()) && plan.problem.ok()) {
      layout_.met_full_pmu = true;
    }
    // Software events alone would count on every kind of core, under the label of one.
    if (plan.problem.ok() && lane.takes == Lane::Takes::kHardware && !plan.TakesCounters()) {
      plan.problem =
          pmu::Problem(BundleStatus::kWrongCpu,
                       absl::StrCat("it has no hardware event on ", lane.core_type,
                                    " cores; put its software events in another bundle"));
    }
  }

  // It goes by the worst case, in which no two hardware bundles share a group or an event.
  void HoldToProbeLimits(Plan& plan) {
    if (!plan.problem.ok()) return;
    const std::size_t events =
        probe_events_ + GroupEvents(std::array<const Plan*, 1>{&plan}).size();
    const std::size_t groups = probe_groups_ + (plan.TakesCounters() ? 1 : 0);
    if (events <= kProbeMaxEvents && groups <= kProbeMaxGroups) {
      probe_events_ = events;
      probe_groups_ = groups;
      return;
    }
    plan.problem =
        pmu::Problem(BundleStatus::kDoesNotFit,
                     absl::StrCat("a probe reads at most ", int{kProbeMaxEvents}, " events and ",
                                  kProbeMaxGroups - 1, " hardware bundles. Give the target fewer"));
  }

  void AddGroups(std::size_t lane) {
    if (std::none_of(layout_.entries.begin(), layout_.entries.end(),
                     [&](const Layout::Entry& entry) { return entry.lane == lane; }))
      return;
    const std::optional<pmu::Site> site = TrialSite(layout_.lanes[lane]);
    std::vector<std::size_t> entries;
    std::vector<const Plan*> plans;
    for (std::size_t i = 0; i < layout_.entries.size() && site; ++i) {
      if (layout_.entries[i].lane != lane || !layout_.entries[i].plan->problem.ok()) continue;
      entries.push_back(i);
      plans.push_back(layout_.entries[i].plan.get());
    }
    for (std::vector<std::size_t> members :
         ShareGroups(plans, trials_, site.value_or(kOwnThread))) {
      for (std::size_t& member : members) member = entries[member];
      AddGroup(lane, members);
    }
  }

  void AddGroup(std::size_t lane, const std::vector<std::size_t>& entries) {
    std::vector<const Plan*> plans;
    plans.reserve(entries.size());
    for (const std::size_t entry : entries) plans.push_back(layout_.entries[entry].plan.get());
    Layout::Group group{.lane = lane, .events = GroupEvents(plans)};
    // A group that its CPU's going offline has dissolved shows only by having lost its siblings.
    if (group.events.size() == 1 &&
        (target_.scope == Scope::kCpu || target_.scope == Scope::kCgroup)) {
      group.events.push_back(pmu::DummyEvent(pmu::Modes::kBoth));
    }
    group.signature = SignatureOf(group.events);
    std::map<std::string, std::size_t> positions;
    for (std::size_t i = 0; i < group.events.size(); ++i)
      positions.emplace(group.events[i].Key(), i);
    for (const std::size_t entry : entries) {
      Layout::Member& member = group.members.emplace_back(Layout::Member{.entry = entry});
      for (const PlannedCounter& counter : layout_.entries[entry].plan->counters) {
        member.positions.push_back(positions.at(counter.event.Key()));
      }
    }
    layout_.groups.push_back(std::move(group));
  }

  void AddSums(std::size_t bundle) {
    const bool has_source = target_.packets.kind != PacketConfig::Kind::kNone;
    if (!has_source && target_.scope != Scope::kRegion) return;
    std::vector<const Plan*> plans;
    std::vector<Layout::Member*> members;
    for (Layout::Group& group : layout_.groups) {
      for (Layout::Member& member : group.members) {
        if (layout_.entries[member.entry].bundle != bundle) continue;
        plans.push_back(layout_.entries[member.entry].plan.get());
        members.push_back(&member);
      }
    }
    for (const Plan::Extent extent : {Plan::Extent::kAllLanes, Plan::Extent::kTarget}) {
      if (plans.empty()) return;
      const bool spans_lanes =
          target_.scope != Scope::kCpu && target_.scope != Scope::kUncore && plans.size() > 1;
      auto sum = std::make_shared<const Plan>(SumOfPlans(plans, extent));
      if (sum->metrics.empty() || !(extent == Plan::Extent::kAllLanes ? spans_lanes : has_source))
        continue;
      for (Layout::Member* member : members) member->sums.push_back(layout_.entries.size());
      layout_.entries.push_back({std::move(sum), bundle});
    }
  }

  const TargetConfig& target_;
  const Host& host_;
  Trials& trials_;
  Layout layout_;
  std::size_t probe_events_ = 0;
  std::size_t probe_groups_ = 1;  // The software group.
};

}  // namespace

std::string Layout::Signature() const {
  std::string signature = met_full_pmu ? "full" : "";
  for (const Entry& entry : entries) {
    absl::StrAppend(&signature, entry.lane, lanes[entry.lane].unit, " ",
                    entry.plan->problem.message(), "\n");
    for (const PlannedCounter& counter : entry.plan->counters) {
      absl::StrAppend(&signature, counter.index, " ");
    }
  }
  for (const Group& group : groups) absl::StrAppend(&signature, group.lane, group.signature, "\n");
  return signature;
}

std::size_t Layout::SeriesPerInstance(bool raw_counts) const {
  std::vector<std::size_t> by_lane(std::max<std::size_t>(lanes.size(), 1),
                                   scope == Scope::kRegion ? 2 : 1);
  for (const Entry& entry : entries) {
    if (!entry.plan->problem.ok() || entry.plan->extent != Plan::Extent::kLane) continue;
    by_lane[scope == Scope::kCpu || scope == Scope::kUncore ? entry.lane : 0] +=
        2 + entry.plan->counters.size() * (raw_counts ? 2 : 1) + entry.plan->metrics.size();
  }
  return *std::max_element(by_lane.begin(), by_lane.end());
}

Layout MakeLayout(const TargetConfig& target, const std::set<std::string>& stopped,
                  const Host& host, Trials& trials) {
  return LayoutMaker(target, host, trials).Make(stopped);
}

}  // namespace exporter
