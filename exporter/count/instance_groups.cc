#include "exporter/count/instance_groups.h"

#include <algorithm>

#include "exporter/discover/tasks/processes.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

// A group may also hold the events of bundles that lose nothing without the guests.
void MarkLackOfGuests(const GroupSpec& spec, const GroupLayout& layout,
                      std::span<BundleHealth> bundles) {
  static const Reason kLack(
      Cause::kMediatedPmu,
      "the work of guests is left out, because a virtual machine on this host had a mediated "
      "(passed-through) PMU when counting began. Set exclude_guests to count without it on "
      "purpose, or restart the exporter once no such machine runs");
  const auto wants_guests = [&](std::size_t position) {
    const pmu::Event& event = spec.events[position];
    return event.kind == pmu::Source::Kind::kCore && event.side == pmu::Side::kBoth;
  };
  for (const GroupMember& member : spec.members) {
    if (std::ranges::any_of(member.positions, wants_guests))
      bundles[layout.entries[member.entry].bundle].flaws.Add(kLack);
  }
}

}  // namespace

// A cgroup's group takes its turn among those of the CPU, so it is tested as one of them.
StarvedGroup::StarvedGroup(const pmu::Site& site, GroupTester& tester, const Host& host)
    : site_(site.is_cgroup ? pmu::Site{.cpu = site.cpu} : site),
      headroom_(tester, host, CpuNow(host), site.cpu >= 0 ? 1 : 0) {}

int StarvedGroup::CpuNow(const Host& host) const {
  return site_.cpu >= 0 ? site_.cpu : LastCpuOf(host.roots(), site_.pid);
}

bool StarvedGroup::WouldRun(const GroupSpec& spec, GroupTester& tester, const Host& host,
                            int& tests_left) {
  needs_test_ |= spec.events[0].kind != pmu::Source::Kind::kCore ||
                 headroom_.MayHaveGrown(tester, host, CpuNow(host));
  if (!needs_test_ || tests_left == 0) return false;
  GroupTestResult result = tester.TestAgain(spec.events, site_);
  // A sleeping thread cannot be tested, so the test is whether the group fits beside those of its
  // CPU. If that test cannot even be opened, the group is opened again and the next scrape decides.
  if (result.is_asleep) result = tester.TestBesideOthers(spec.events, CpuNow(host));
  if (result.runs || !result.opens()) return true;
  needs_test_ = false;
  --tests_left;
  return false;
}

InstanceGroups::InstanceGroups(Instance instance, const Round& round, Starved starved,
                               const InstanceGroups* reusable, GroupOpener& opener)
    : instance_(std::move(instance)), layout_(round.target.layout), starved_(std::move(starved)) {
  if (!instance_.refusal.ok()) return;
  std::vector<const GroupSpec*> wanted;
  for (const GroupSpec& spec : layout_->groups) {
    for (const auto& [domain, refusal] : instance_.refused_domains) {
      if (domain == spec.domain) failures_.emplace_back(&spec, refusal);
    }
    const auto is_here = [&](const auto& placement) { return placement.domain == spec.domain; };
    if (std::ranges::none_of(instance_.placements, is_here)) continue;
    if (starved_.contains(spec.signature)) {
      failures_.emplace_back(&spec, round.target.spec->starvation.lasting);
    } else {
      wanted.push_back(&spec);
    }
  }
  const std::vector<bool> is_whole = WholeEntries(*layout_, wanted);
  pmu::UniqueFd cgroup;
  for (const GroupSpec* spec : wanted) {
    const auto is_useful = [&](const GroupMember& member) { return is_whole[member.entry]; };
    // A group without members is one that the source has added for itself.
    if (spec->members.empty() || std::ranges::any_of(spec->members, is_useful))
      OpenAtEachSite(*spec, reusable, opener, cgroup, round);
  }
}

absl::StatusOr<std::shared_ptr<LiveGroup>> InstanceGroups::OpenAt(const GroupSpec& spec,
                                                                  const pmu::Site& site,
                                                                  GroupOpener& opener,
                                                                  pmu::UniqueFd& cgroup,
                                                                  const Round& round) const {
  if (layout_->kind->CountsOnCpus() && !site.is_cgroup)
    return round.shared->Open(spec, site.cpu, opener, round.now);
  PMU_ASSIGN_OR_RETURN(pmu::Group group,
                       site.is_cgroup ? opener.OpenInCgroup(spec, site.cpu, instance_, cgroup)
                                      : opener.Open(spec, site));
  return std::make_shared<OwnGroup>(std::move(group), round.now);
}

void InstanceGroups::OpenAtEachSite(const GroupSpec& spec, const InstanceGroups* reusable,
                                    GroupOpener& opener, pmu::UniqueFd& cgroup,
                                    const Round& round) {
  const std::size_t groups_before = open_groups_.size();
  for (const auto& [domain, site] : instance_.placements) {
    if (domain != spec.domain) continue;
    if (auto group = FindReusable(reusable, spec, site)) {
      open_groups_.push_back({&spec, site, std::move(group), true});
      continue;
    }
    absl::StatusOr<std::shared_ptr<LiveGroup>> opened = OpenAt(spec, site, opener, cgroup, round);
    if (!opened.ok()) {
      // A sum over only some of a cgroup's CPUs would pass for the whole, so the others close too.
      open_groups_.resize(groups_before);
      failures_.emplace_back(&spec, Reason::Of(opened.status()));
      thread_has_ended_ |= site.cpu < 0 && failures_.back().second.cause() == Cause::kEnded;
      return;
    }
    open_groups_.push_back({&spec, site, *std::move(opened)});
  }
}

std::shared_ptr<LiveGroup> InstanceGroups::FindReusable(const InstanceGroups* old,
                                                        const GroupSpec& spec,
                                                        const pmu::Site& site) const {
  if (old == nullptr) return nullptr;
  for (const OpenGroup& open : old->open_groups_) {
    if (open.site.cpu != site.cpu || open.site.unit != site.unit ||
        open.spec->signature != spec.signature || open.group->is_starved ||
        open.group->IsOutdated())
      continue;
    // It may already have been taken for another GroupSpec with the same events.
    const auto has_it = [&](const OpenGroup& own) { return own.group == open.group; };
    if (std::ranges::none_of(open_groups_, has_it)) return open.group;
  }
  return nullptr;
}

bool InstanceGroups::HasEndedByExec(const Instance& found) {
  return std::exchange(exec_hint_, found.exec_hint) != found.exec_hint && !open_groups_.empty() &&
         open_groups_.back().group->HasEnded();
}

bool InstanceGroups::IsTooOld(pmu::Nanos now) const {
  return std::ranges::any_of(open_groups_, [&](const OpenGroup& open) {
    const pmu::Nanos limit = open.spec->events[0].reopen_after;
    return limit > pmu::Nanos() && now - open.group->opened_at >= limit;
  });
}

bool InstanceGroups::HasGroupToReplace() const {
  return std::ranges::any_of(open_groups_, [](const OpenGroup& open) {
    return open.group->is_starved || open.group->IsOutdated();
  });
}

InstanceGroups::Starved InstanceGroups::StillStarved(const Round& round, int& tests_left) const {
  Starved starved = starved_;
  for (const OpenGroup& open : open_groups_) {
    if (!open.group->is_starved) continue;
    // A CPU's starved group would hide the free counters from StarvedGroup. A thread's does not,
    // and stays enabled since a probe may still be reading it.
    if (open.site.cpu >= 0) open.group->Disable();
    if (!starved.contains(open.spec->signature))
      starved[open.spec->signature] =
          std::make_shared<StarvedGroup>(open.site, round.tester, round.host);
  }
  Starved still;
  for (const GroupSpec& spec : round.target.layout->groups) {
    const auto known = starved.find(spec.signature);
    if (known == starved.end()) continue;
    const bool is_due = round.is_retry || !starved_.contains(spec.signature);
    if (!is_due || !known->second->WouldRun(spec, round.tester, round.host, tests_left))
      still.insert(*known);
  }
  return still;
}

bool InstanceGroups::HasJustTheGroupsOf(const GroupLayout& layout) const {
  return std::equal(open_groups_.begin(), open_groups_.end(), layout.groups.begin(),
                    layout.groups.end(), [](const OpenGroup& open, const GroupSpec& spec) {
                      return open.spec->signature == spec.signature && !open.group->is_starved;
                    });
}

void InstanceGroups::Enable() {
  for (OpenGroup& open : open_groups_) {
    if (open.is_reused || open.site.start != pmu::Site::Start::kAtOnce || open.group->Enable())
      continue;
    open.is_lost = true;
    RequestReopening();
  }
}

void InstanceGroups::SetHeld(bool is_held) {
  for (const OpenGroup& open : open_groups_) {
    if (is_held) {
      open.group->Disable();
    } else {
      open.group->Enable();
    }
  }
}

void InstanceGroups::DisableUnreused() {
  for (const OpenGroup& open : open_groups_) {
    if (open.group.use_count() == 1 && open.spec->events[0].NeedsPmuCounter())
      open.group->Disable();
  }
}

bool InstanceGroups::Read(DeltaAccumulator::Deltas& deltas, const BundleChoice& wanted) {
  deltas.clear();
  bool has_found_loss = false;
  for (OpenGroup& open : open_groups_) {
    if (!wanted.Needs(*open.spec, *layout_)) {
      deltas.emplace_back();
      continue;
    }
    // A whole CPU's enabled time never stands still, unless the kernel has switched the group off.
    const bool is_whole_cpu = open.site.pid < 0 && !open.site.is_cgroup;
    const bool is_dissolved = !open.is_lost && !open.group->Read();
    has_found_loss |= is_dissolved;
    open.is_lost |= is_dissolved || (is_whole_cpu && open.group->delta().enabled == 0);
    if (open.is_lost) RequestReopening();
    deltas.push_back(open.is_lost ? std::nullopt : std::optional(open.group->delta()));
  }
  return has_found_loss;
}

// The groups of one GroupSpec follow each other. A cgroup has one on each CPU.
std::optional<std::uint64_t> InstanceGroups::RunTimeIn(
    const DeltaAccumulator::Deltas& deltas) const {
  std::optional<std::uint64_t> longest;
  std::uint64_t of_spec = 0;
  for (std::size_t i = 0; i < open_groups_.size(); ++i) {
    if (i > 0 && open_groups_[i].spec != open_groups_[i - 1].spec) of_spec = 0;
    if (!deltas[i]) continue;
    of_spec += deltas[i]->enabled;
    longest = std::max(longest.value_or(0), of_spec);
  }
  return longest;
}

void InstanceGroups::AddProblems(std::span<BundleHealth> bundles) const {
  for (const GroupLayout::Entry& entry : layout_->entries) {
    const auto is_here = [&](const auto& placement) { return placement.domain == entry.domain; };
    const Reason& problem = entry.plan->problem.ok() ? instance_.refusal : entry.plan->problem;
    if (!problem.ok() && std::ranges::any_of(instance_.placements, is_here))
      bundles[entry.bundle].MarkMissing(problem);
  }
  const auto add = [&](const GroupSpec& spec, const Reason& problem) {
    if (spec.members.empty() && !problem.ok()) {
      for (BundleHealth& bundle : bundles) bundle.MarkMissing(problem);
    }
    for (const GroupMember& member : spec.members) {
      const GroupLayout::Entry& entry = layout_->entries[member.entry];
      if (entry.plan->user_only) bundles[entry.bundle].flaws.Add(layout_->user_only_reason);
      if (!problem.ok()) bundles[entry.bundle].MarkMissing(problem);
    }
  };
  for (const auto& [spec, failure] : failures_) add(*spec, failure);
  for (const OpenGroup& open : open_groups_) {
    add(*open.spec, open.is_lost ? LostGroupProblem() : Reason());
    if (open.group->lacks_guests()) MarkLackOfGuests(*open.spec, *layout_, bundles);
  }
}

Reason LostGroupProblem() {
  return {Cause::kCpuOffline,
          "the kernel ended a group of events, as it does when a CPU goes offline. "
          "Counting resumes when the CPU is back online"};
}

std::vector<const GroupSpec*> InstanceGroups::OpenSpecs() const {
  return pmu::Mapped(open_groups_, &OpenGroup::spec);
}

}  // namespace exporter
