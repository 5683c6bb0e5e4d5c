#include "exporter/plan/group_layout.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "exporter/plan/cpu_selection.h"
#include "exporter/plan/group_packing.h"
#include "pmu/base/status.h"
#include "pmu/perf/privileges.h"
#include "pmu/probe/protocol.h"

namespace exporter {
namespace {

using pmu::BundleStatus;

constexpr pmu::Site kOwnThread = {.pid = 0};

class LayoutBuilder {
 public:
  LayoutBuilder(const TargetConfig& target, const Host& host, GroupTester& tester)
      : target_(target),
        host_(host),
        tester_(tester),
        layout_{.scope = target.scope, .domains = PmuDomainsFor(*host.machine, target.scope)} {}

  GroupLayout Make(const std::set<std::string>& stopped) {
    const PlanRequest request{.machine = *host_.machine,
                              .scope = target_.scope,
                              .user_only = FollowsThreads(target_.scope) &&
                                           !MayOpen(pmu::Modes::kBoth, kOwnThread) &&
                                           MayOpen(pmu::Modes::kUser, kOwnThread)};
    if (request.user_only) {
      layout_.user_only_reason = pmu::ExplainDenial(pmu::ReadPrivileges(host_.roots()), kOwnThread);
    }
    for (std::size_t bundle = 0; bundle < target_.bundles.size(); ++bundle) {
      const auto plans = MakePlans(target_.bundles[bundle], layout_.domains, request);
      for (std::size_t domain = 0; domain < plans.size(); ++domain) {
        if (plans[domain] == nullptr) continue;
        CheckPlan(*plans[domain], layout_.domains[domain],
                  stopped.contains(plans[domain]->bundle->name));
        if (target_.scope == Scope::kRegion) CheckProbeLimits(*plans[domain]);
        layout_.entries.push_back({plans[domain], bundle, domain});
      }
    }
    for (std::size_t domain = 0; domain < layout_.domains.size(); ++domain) AddGroups(domain);
    // Hardware groups come first, because a probe reads its first groups closest to the region.
    std::stable_partition(layout_.groups.begin(), layout_.groups.end(),
                          [](const GroupSpec& group) { return group.events[0].NeedsPmuCounter(); });
    for (std::size_t bundle = 0; bundle < target_.bundles.size(); ++bundle) AddSums(bundle);
    return std::move(layout_);
  }

 private:
  bool MayOpen(pmu::Modes modes, const pmu::Site& site) {
    return tester_.Test(std::array{pmu::DummyEvent(modes)}, site).failure.error == 0;
  }

  // The site at which tests disturb least. None if the target has no CPU in this domain.
  std::optional<pmu::Site> TestSite(const PmuDomain& domain) {
    if (target_.scope == Scope::kUncore) {
      const pmu::CpuList cpus = UnitCpus(target_, host_, domain.unit);
      return cpus.empty() ? std::nullopt : std::optional(pmu::Site{.cpu = *cpus.begin()});
    }
    const bool follows_threads = FollowsThreads(target_.scope);
    if (follows_threads && domain.event_kinds != PmuDomain::EventKinds::kHardware)
      return kOwnThread;
    std::optional<pmu::Site> site;
    for (const int cpu :
         follows_threads ? host_.topology.online : SelectCpus(target_, host_.topology)) {
      const pmu::CpuInfo& info = host_.topology.cpus.at(cpu);
      if (info.kind != domain.core_kind || (site && info.isolated)) continue;
      site = {.cpu = cpu};
      if (!info.isolated) break;
    }
    // Our own thread might run on the other kind of core, so a CPU is used if that is permitted.
    return follows_threads && (!site || !MayOpen(pmu::Modes::kBoth, *site)) ? kOwnThread : site;
  }

  void CheckPlan(BundlePlan& plan, const PmuDomain& domain, bool is_stopped) {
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
    const std::optional<pmu::Site> site = TestSite(domain);
    if (site && !DropWhatDoesNotFit(plan, tester_, *site, host_.roots()) && plan.problem.ok()) {
      layout_.was_pmu_full = true;
    }
    // A group of software events alone would count on every kind of core, but be labelled with one.
    if (plan.problem.ok() && domain.event_kinds == PmuDomain::EventKinds::kHardware &&
        !plan.NeedsPmuCounters()) {
      plan.problem =
          pmu::Problem(BundleStatus::kWrongCpu,
                       absl::StrCat("it has no hardware event on ", domain.core_type,
                                    " cores; put its software events in another bundle"));
    }
  }

  // This assumes the worst case, in which no two hardware bundles share a group or an event.
  void CheckProbeLimits(BundlePlan& plan) {
    if (!plan.problem.ok()) return;
    const std::size_t events =
        probe_events_ + GroupEvents(std::array<const BundlePlan*, 1>{&plan}).size();
    const std::size_t groups = probe_groups_ + (plan.NeedsPmuCounters() ? 1 : 0);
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

  void AddGroups(std::size_t domain) {
    if (std::none_of(layout_.entries.begin(), layout_.entries.end(),
                     [&](const GroupLayout::Entry& entry) { return entry.domain == domain; }))
      return;
    const std::optional<pmu::Site> site = TestSite(layout_.domains[domain]);
    std::vector<std::size_t> entries;
    std::vector<const BundlePlan*> plans;
    for (std::size_t i = 0; i < layout_.entries.size() && site; ++i) {
      if (layout_.entries[i].domain != domain || !layout_.entries[i].plan->problem.ok()) continue;
      entries.push_back(i);
      plans.push_back(layout_.entries[i].plan.get());
    }
    for (std::vector<std::size_t> members : PackGroups(plans, tester_, site.value_or(kOwnThread))) {
      for (std::size_t& member : members) member = entries[member];
      AddGroup(domain, members);
    }
  }

  void AddGroup(std::size_t domain, const std::vector<std::size_t>& entries) {
    std::vector<const BundlePlan*> plans;
    plans.reserve(entries.size());
    for (const std::size_t entry : entries) plans.push_back(layout_.entries[entry].plan.get());
    GroupSpec group{.domain = domain, .events = GroupEvents(plans)};
    // An offline CPU shows only as a group that has lost its siblings, so a lone event gets a
    // dummy.
    if (group.events.size() == 1 &&
        (target_.scope == Scope::kCpu || target_.scope == Scope::kCgroup)) {
      group.events.push_back(pmu::DummyEvent(pmu::Modes::kBoth));
    }
    group.signature = SignatureOf(group.events);
    std::map<std::string, std::size_t> positions;
    for (std::size_t i = 0; i < group.events.size(); ++i)
      positions.emplace(group.events[i].Key(), i);
    for (const std::size_t entry : entries) {
      GroupMember& member = group.members.emplace_back(GroupMember{.entry = entry});
      for (const PlannedCounter& counter : layout_.entries[entry].plan->counters) {
        member.positions.push_back(positions.at(counter.event.Key()));
      }
    }
    layout_.groups.push_back(std::move(group));
  }

  void AddSums(std::size_t bundle) {
    const bool has_source = target_.packets.kind != PacketConfig::Kind::kNone;
    if (!has_source && target_.scope != Scope::kRegion) return;
    std::vector<const BundlePlan*> plans;
    std::vector<GroupMember*> members;
    for (GroupSpec& group : layout_.groups) {
      for (GroupMember& member : group.members) {
        if (layout_.entries[member.entry].bundle != bundle) continue;
        plans.push_back(layout_.entries[member.entry].plan.get());
        members.push_back(&member);
      }
    }
    for (const BundlePlan::Extent extent :
         {BundlePlan::Extent::kAllDomains, BundlePlan::Extent::kTarget}) {
      if (plans.empty()) return;
      const bool spans_domains =
          target_.scope != Scope::kCpu && target_.scope != Scope::kUncore && plans.size() > 1;
      auto sum = std::make_shared<const BundlePlan>(SumOfPlans(plans, extent));
      if (sum->metrics.empty() ||
          !(extent == BundlePlan::Extent::kAllDomains ? spans_domains : has_source))
        continue;
      for (GroupMember* member : members) member->sums.push_back(layout_.entries.size());
      layout_.entries.push_back({std::move(sum), bundle});
    }
  }

  const TargetConfig& target_;
  const Host& host_;
  GroupTester& tester_;
  GroupLayout layout_;
  std::size_t probe_events_ = 0;
  std::size_t probe_groups_ = 1;  // The software group.
};

}  // namespace

std::string GroupLayout::Signature() const {
  std::string signature = was_pmu_full ? "full" : "";
  for (const Entry& entry : entries) {
    absl::StrAppend(&signature, entry.domain, domains[entry.domain].unit, " ",
                    entry.plan->problem.message(), "\n");
    for (const PlannedCounter& counter : entry.plan->counters) {
      absl::StrAppend(&signature, counter.index, " ");
    }
  }
  for (const GroupSpec& group : groups)
    absl::StrAppend(&signature, group.domain, group.signature, "\n");
  return signature;
}

std::size_t GroupLayout::TimeSeriesPerInstance(bool raw_counts) const {
  std::vector<std::size_t> by_domain(std::max<std::size_t>(domains.size(), 1),
                                     scope == Scope::kRegion ? 2 : 1);
  for (const Entry& entry : entries) {
    if (!entry.plan->problem.ok() || entry.plan->extent != BundlePlan::Extent::kDomain) continue;
    by_domain[scope == Scope::kCpu || scope == Scope::kUncore ? entry.domain : 0] +=
        2 + entry.plan->counters.size() * (raw_counts ? 2 : 1) + entry.plan->metrics.size();
  }
  return *std::max_element(by_domain.begin(), by_domain.end());
}

GroupLayout MakeLayout(const TargetConfig& target, const std::set<std::string>& stopped,
                       const Host& host, GroupTester& tester) {
  return LayoutBuilder(target, host, tester).Make(stopped);
}

}  // namespace exporter
