#include "exporter/plan/group_layout.h"

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "exporter/base/reasons.h"
#include "exporter/plan/fitting.h"
#include "exporter/plan/headroom.h"
#include "exporter/plan/shared_packing.h"
#include "exporter/plan/site_chooser.h"
#include "pmu/perf/privileges.h"
#include "pmu/probe/protocol.h"

namespace exporter {
namespace {

using pmu::BundleStatus;

class LayoutBuilder {
 public:
  LayoutBuilder(const TargetConfig& target, const Host& host, GroupTester& tester)
      : target_(target),
        host_(host),
        tester_(tester),
        sites_(target, host, tester),
        layout_{.kind = target.kind,
                .max_overhead = target.max_overhead,
                .domains = PmuDomainsFor(*host.machine, *target.kind)} {}

  GroupLayout Make(const std::set<std::string>& stopped, const CounterClaims& claims,
                   std::span<const TargetConfig> all_targets) {
    tester_.SetHost(host_);
    const PlanRequest request{.host = host_,
                              .target = target_,
                              .user_only = target_.kind->FollowsThreads() &&
                                           !sites_.MayOpen(pmu::Modes::kBoth, kOwnThread) &&
                                           sites_.MayOpen(pmu::Modes::kUser, kOwnThread)};
    if (request.user_only) {
      layout_.user_only_reason = {
          Cause::kUserOnly, pmu::ExplainDenial(pmu::ReadPrivileges(host_.roots()), kOwnThread)};
    }
    for (std::size_t bundle = 0; bundle < target_.bundles.size(); ++bundle) {
      const auto plans = MakePlans(target_.bundles[bundle], layout_.domains, request);
      for (std::size_t domain = 0; domain < plans.size(); ++domain) {
        if (plans[domain] == nullptr) continue;
        CheckPlan(*plans[domain], domain, stopped.contains(plans[domain]->bundle->name));
        GiveUpIfCrowded(*plans[domain], layout_.domains[domain], request, all_targets);
        plans_.push_back(plans[domain]);
        layout_.entries.push_back({plans[domain], bundle, domain});
      }
    }
    MakeGroups();
    KeepWhatFits([&] {
      PMU_RETURN_IF_ERROR(claims.CheckRoomFor(target_, layout_, host_));
      return CheckFitsAProbe();
    });
    // Hardware groups come first, because a probe reads its first groups closest to the region.
    std::stable_partition(layout_.groups.begin(), layout_.groups.end(),
                          [](const GroupSpec& group) { return group.events[0].NeedsPmuCounter(); });
    ListReportedEvents();
    for (std::size_t bundle = 0; bundle < target_.bundles.size(); ++bundle) AddSums(bundle);
    return std::move(layout_);
  }

 private:
  template <typename Tests>
  void RunTests(std::size_t domain, const pmu::Site& site, const Tests& tests) {
    const std::size_t starved_before = tester_.starved_results();
    tests();
    if (tester_.starved_results() > starved_before) layout_.crowded_sites[domain] = site;
  }

  // That of the plan, or the summed domain of the part's units, which is added if it is new.
  std::size_t DomainOfPart(const BundlePlan& plan, std::size_t of_plan, std::size_t part) {
    const std::string& units = plan.counters[plan.parts[part][0].counter].summed_over;
    if (units.empty()) return of_plan;
    for (std::size_t i = 0; i < layout_.domains.size(); ++i) {
      if (layout_.domains[i].is_summed && layout_.domains[i].unit == units) return i;
    }
    layout_.domains.push_back({.unit = units, .is_summed = true});
    return layout_.domains.size() - 1;
  }

  void CheckPlan(BundlePlan& plan, std::size_t domain_index, bool is_stopped) {
    const PmuDomain domain = layout_.domains[domain_index];
    if (plan.user_only && plan.problem.status() == BundleStatus::kPermission) {
      plan.problem = Reason(Cause::kPrivilege, plan.problem.message(), ", and ",
                            layout_.user_only_reason.message());
    }
    if (!plan.problem.ok()) return;
    if (is_stopped) {
      plan.problem = Reason(Cause::kStopped, "to resume, run: pmu_exporter start");
      return;
    }
    if (const TestSites sites = sites_.ForPlan(plan, domain); !sites.empty()) {
      RunTests(domain_index, sites.rbegin()->second,
               [&] { FitPlan(plan, tester_, sites, *host_.machine); });
    }
    for (std::size_t part = 0; plan.problem.ok() && part < plan.parts.size(); ++part)
      DomainOfPart(plan, domain_index, part);
    // A group of software events alone would count on every kind of core, but be labelled with one.
    if (plan.problem.ok() && domain.event_kinds == PmuDomain::EventKinds::kHardware &&
        !plan.NeedsPmuCounters()) {
      plan.problem = Reason(Cause::kCoreType, "the bundle has no hardware event on ",
                            domain.core_type, " cores; put its software events in another bundle");
    }
  }

  void GiveUpIfCrowded(BundlePlan& plan, const PmuDomain& domain, const PlanRequest& request,
                       std::span<const TargetConfig> all_targets) {
    if (!target_.give_up.contains(plan.bundle->name) || !plan.problem.ok() ||
        !plan.NeedsPmuCounters())
      return;
    const std::optional<pmu::Site> site = sites_.ForDomain(domain, /*is_hardware=*/true);
    if (!site) return;
    plan.problem = CheckNeedsNoTurns(
        plan, domain, request, all_targets,
        [&](std::span<const pmu::Event> events) { return tester_.Test(events, *site); });
  }

  Reason CheckFitsAProbe() const {
    std::size_t events = 0;
    for (const GroupSpec& group : layout_.groups) events += group.events.size();
    if (!target_.kind->UsesProbe() ||
        (events <= kProbeMaxEvents && layout_.groups.size() <= kProbeMaxGroups))
      return {};
    return {Cause::kTooManyEvents, "a probe reads at most ",
            int{kProbeMaxEvents},  " events in ",
            int{kProbeMaxGroups},  " groups. Give the target fewer bundles"};
  }

  // Where the groups together fail the check, it takes each bundle in its turn, if that one fits
  // beside those before it.
  void KeepWhatFits(absl::FunctionRef<Reason()> check) {
    const Reason too_many = check();
    if (too_many.ok()) return;
    std::erase_if(plans_, [](const auto& plan) { return !plan->problem.ok(); });
    for (const auto& plan : plans_) plan->problem = too_many;
    for (const auto& plan : plans_) {
      plan->problem = {};
      MakeGroups();
      plan->problem = check();
    }
    MakeGroups();
  }

  void MakeGroups() {
    layout_.groups.clear();
    for (std::size_t domain = 0; domain < layout_.domains.size(); ++domain) AddGroups(domain);
  }

  void AddGroups(std::size_t domain) {
    std::vector<GroupMember> members;
    std::vector<std::vector<pmu::Event>> sets;
    bool is_hardware = false;
    for (std::size_t entry = 0; entry < layout_.entries.size(); ++entry) {
      const BundlePlan& plan = *layout_.entries[entry].plan;
      const std::size_t own_domain = layout_.entries[entry].domain;
      const bool may_have_parts_here =
          own_domain == domain ||
          (layout_.domains[own_domain].is_summed && layout_.domains[domain].is_summed);
      if (!may_have_parts_here || !plan.problem.ok()) continue;
      is_hardware |= plan.NeedsPmuCounters();
      for (std::size_t part = 0; part < plan.parts.size(); ++part) {
        if (DomainOfPart(plan, own_domain, part) != domain) continue;
        members.push_back({.entry = entry, .part = part});
        sets.push_back(plan.EventsOfPart(part));
      }
    }
    const std::optional<pmu::Site> site =
        sets.empty() ? std::nullopt : sites_.ForDomain(layout_.domains[domain], is_hardware);
    if (!site) return;
    std::vector<PackedGroup> packed;
    RunTests(domain, *site, [&] { packed = PackGroups(sets, tester_, *site); });
    for (PackedGroup& one : packed) {
      GroupSpec group{.domain = domain, .events = std::move(one.events)};
      std::map<std::string, std::size_t> positions;
      for (std::size_t i = 0; i < group.events.size(); ++i)
        positions.emplace(group.events[i].Key(), i);
      for (const std::size_t set : one.sets) {
        GroupMember& member = group.members.emplace_back(members[set]);
        for (const pmu::Event& event : sets[set])
          member.positions.push_back(positions.at(event.Key()));
      }
      AddGroup(std::move(group), *site);
    }
  }

  // A group that fills the working counters cannot run beside another, and so cannot be pushed onto
  // one that does not work. A split bundle takes turns anyway, and `stat` may run beside a daemon.
  void FillWorkingCounters(GroupSpec& group) const {
    const auto limit = host_.counter_limits.find(group.events[0].source);
    const auto is_split = [&](const GroupMember& member) {
      return layout_.entries[member.entry].plan->parts.size() > 1;
    };
    if (limit == host_.counter_limits.end() ||
        (!target_.kind->is_command && std::ranges::none_of(group.members, is_split)))
      return;
    do {
      group.events.push_back(GeneralEvent(host_, layout_.domains[group.domain].core_kind));
    } while (limit->second.Allows(group.events));
    group.events.pop_back();
  }

  void AddGroup(GroupSpec group, const pmu::Site& site) {
    FillWorkingCounters(group);
    AddArmTerms(group.events, *target_.kind, host_, layout_.domains[group.domain].core_kind,
                tester_, site);
    // An offline CPU shows only as a group that has lost its siblings, so a lone event gets a
    // dummy.
    if (group.events.size() == 1 && target_.kind->CountsOnCpus())
      group.events.push_back(pmu::DummyEvent(pmu::Modes::kBoth));
    group.signature = SignatureOf(group.events);
    // A probe learns of the limit with its groups, so another limit takes other groups.
    if (target_.max_overhead > 0) absl::StrAppend(&group.signature, " ", target_.max_overhead);
    layout_.groups.push_back(std::move(group));
  }

  void ListReportedEvents() {
    for (const GroupLayout::Entry& entry : layout_.entries) {
      for (const PlannedCounter& counter : entry.plan->counters) {
        if (entry.plan->problem.ok() && counter.reported != nullptr)
          layout_.reported[counter.event.source].insert(counter.reported->name);
      }
    }
  }

  void AddSums(std::size_t bundle) {
    const TargetKind& kind = *target_.kind;
    const bool has_total = target_.packets.kind != PacketConfig::Kind::kNone && !kind.has_calls;
    const std::vector<bool> is_whole = WholeEntries(layout_, AddressesOf(layout_.groups));
    std::vector<const BundlePlan*> plans;
    std::vector<std::size_t> summed;
    for (std::size_t i = 0; i < is_whole.size(); ++i) {
      if (layout_.entries[i].bundle != bundle || !is_whole[i]) continue;
      plans.push_back(layout_.entries[i].plan.get());
      summed.push_back(i);
    }
    const auto add = [&](BundlePlan::Extent extent) {
      auto sum = std::make_shared<const BundlePlan>(SumOfPlans(plans, extent));
      if (sum->metrics.empty() && sum->reporters.empty()) return;
      for (const std::size_t i : summed) layout_.entries[i].sums.push_back(layout_.entries.size());
      layout_.entries.push_back({std::move(sum), bundle});
    };
    if ((has_total || kind.has_calls) && !kind.is_hardware && plans.size() > 1)
      add(BundlePlan::Extent::kAllDomains);
    if (has_total && !plans.empty()) add(BundlePlan::Extent::kTarget);
  }

  const TargetConfig& target_;
  const Host& host_;
  GroupTester& tester_;
  const SiteChooser sites_;
  GroupLayout layout_;
  std::vector<std::shared_ptr<BundlePlan>> plans_;  // Those of the entries, which may still change.
};

}  // namespace

std::string GroupLayout::Signature() const {
  std::string signature;
  for (const auto& [domain, site] : crowded_sites)
    absl::StrAppend(&signature, domain, "@", site.cpu, " ");
  for (const Entry& entry : entries) {
    absl::StrAppend(&signature, entry.domain, domains[entry.domain].unit, " ",
                    InfoOf(entry.plan->problem.cause()).name, "\n");
    for (const PlannedCounter& counter : entry.plan->counters)
      absl::StrAppend(&signature, counter.index, " ");
    for (const auto& [name, value] : entry.plan->host_values)
      absl::StrAppend(&signature, value, " ");
  }
  for (const GroupSpec& group : groups)
    absl::StrAppend(&signature, group.domain, group.signature, "\n");
  return signature;
}

std::size_t GroupLayout::TimeSeriesPerInstance(bool raw_counts) const {
  std::vector<std::size_t> by_domain(std::max<std::size_t>(domains.size(), 1),
                                     kind->has_calls ? 2 : 1);
  for (const Entry& entry : entries) {
    if (!entry.plan->problem.ok() || entry.plan->extent != BundlePlan::Extent::kDomain ||
        IsBorrowed(entry.plan->bundle->name))
      continue;
    std::size_t& series = by_domain[kind->is_hardware ? entry.domain : 0];
    series += (entry.plan->HasEnabledTime() ? 2 : 0) + entry.plan->metrics.size();
    for (const PlannedCounter& counter : entry.plan->counters) {
      // Beside the named culprits or the bounds, there are up to three such as `other` or `+Inf`.
      const bool has_parts = counter.reported != nullptr && counter.reported->HasParts();
      series += has_parts ? 3 + counter.reported->most_culprits + counter.reported->buckets.size()
                          : (raw_counts ? 2 : 1);
    }
  }
  return *std::ranges::max_element(by_domain);
}

std::vector<bool> WholeEntries(const GroupLayout& layout,
                               std::span<const GroupSpec* const> groups) {
  std::vector<std::set<std::size_t>> parts(layout.entries.size());
  for (const GroupSpec* group : groups) {
    for (const GroupMember& member : group->members) parts[member.entry].insert(member.part);
  }
  std::vector<bool> are_whole(parts.size());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const BundlePlan& plan = *layout.entries[i].plan;
    are_whole[i] = plan.problem.ok() && plan.extent == BundlePlan::Extent::kDomain &&
                   parts[i].size() == plan.parts.size();
  }
  return are_whole;
}

GroupLayout MakeLayout(const TargetConfig& target, const std::set<std::string>& stopped,
                       const Host& host, GroupTester& tester,
                       const CounterClaims& of_earlier_targets,
                       std::span<const TargetConfig> all_targets) {
  return LayoutBuilder(target, host, tester).Make(stopped, of_earlier_targets, all_targets);
}

}  // namespace exporter
