#include "exporter/bpf/charging/cpu_groups.h"

#include <linux/perf_event.h>

#include "exporter/discover/cgroups/cgroup_finder.h"

namespace exporter {
namespace {

std::size_t IndexIn(const InstanceGroups& groups, const InstanceGroups::OpenGroup& open) {
  return open.spec - groups.layout().groups.data();
}

std::uint64_t BitOf(const InstanceGroups& groups, const InstanceGroups::OpenGroup& open) {
  return std::uint64_t{1} << IndexIn(groups, open);
}

std::optional<pmu::Group> OpenSwitchCounter(pmu::Kernel& kernel, int cpu) {
  pmu::Event event = pmu::DummyEvent(pmu::Modes::kBoth);
  event.code[0] = PERF_COUNT_SW_CONTEXT_SWITCHES;
  auto opened = pmu::Group::Open(kernel, std::span(&event, 1), {.cpu = cpu});
  auto* const group = std::get_if<pmu::Group>(&opened);
  if (group == nullptr || !group->Enable()) return std::nullopt;
  return std::move(*group);
}

}  // namespace

std::size_t CpuGroups::Survey(const DiscoveryRound& round, bool are_wanted) {
  const auto placements =
      PlaceOnEachCpu(round.target.spec->config, round.host, /*is_cgroup=*/false);
  FoundInstances found{.problem = placements.status()};
  if (!are_wanted || !placements.ok()) return instances_.Select(std::move(found), round.target);
  static const auto kNoLabels = MakeLabels({});
  found.instances.push_back({.labels = kNoLabels, .placements = *placements});
  switch_counters_ = placements->size();
  return instances_.Select(std::move(found), round.target) + switch_counters_;
}

void CpuGroups::Prepare(const DiscoveryRound& round, std::size_t descriptors) {
  changes_ = instances_.Update(round, descriptors - std::min(descriptors, switch_counters_));
  for (const auto& groups : changes_.started) {
    for (const InstanceGroups::OpenGroup& open : groups->open_groups()) {
      const auto [cpu, is_new] = other_cpus_.try_emplace(open.site.cpu);
      if (is_new) cpu->second.switch_counter = OpenSwitchCounter(kernel_, open.site.cpu);
      cpu->second.groups |= BitOf(*groups, open);
    }
  }
}

void CpuGroups::CloseRetired() {
  changes_ = {};
  other_cpus_.clear();
}

// Has the program charge the groups a last time, and let go of them. It goes on with those that
// `kept` has reused.
void CpuGroups::Release(ChargeProgram& program, const InstanceGroups* kept) {
  // The new CPUs are settled too. One that was offline may still be set to charge old groups.
  std::map<int, std::uint64_t> staying;
  for (const auto* cpus : {&cpus_, &other_cpus_}) {
    for (const auto& [cpu, state] : *cpus) staying[cpu] = 0;
  }
  for (const auto& open :
       kept != nullptr ? kept->open_groups() : std::span<const InstanceGroups::OpenGroup>())
    staying[open.site.cpu] |= open.is_reused ? BitOf(*kept, open) : 0;
  bool is_any_offline = false;
  for (const auto& [cpu, groups] : staying) is_any_offline |= !program.Settle(cpu, groups);
  if (groups_ == nullptr) return;
  Check(program, is_any_offline);
  for (const InstanceGroups::OpenGroup& open : groups_->open_groups()) {
    if ((staying[open.site.cpu] & BitOf(*groups_, open)) == 0)
      program.SetGroup(open.site.cpu, IndexIn(*groups_, open), nullptr);
  }
  for (const auto& [cpu, state] : cpus_) program.SetSwitchCounter(cpu, nullptr);
}

Gap CpuGroups::HandOver(ChargeProgram* from, ChargeProgram* to) {
  std::shared_ptr<InstanceGroups> next = has_changes() ? nullptr : groups_;
  if (!changes_.started.empty()) next = changes_.started[0];
  Gap gap = changes_.gap;
  const bool had_lost_cpu = has_lost_cpu();
  if (from != nullptr) Release(*from, from == to ? next.get() : nullptr);
  if (has_lost_cpu() && !had_lost_cpu) gap.Add({1, LostGroupProblem()});
  if (groups_ != nullptr && (groups_ != next || to == nullptr)) groups_->DisableUnreused();
  if (has_changes()) cpus_.swap(other_cpus_);
  groups_ = std::move(next);
  turns_.clear();
  if (groups_ == nullptr || to == nullptr) return gap;

  groups_->Enable();
  for (const InstanceGroups::OpenGroup& open : groups_->open_groups())
    to->SetGroup(open.site.cpu, IndexIn(*groups_, open), open.group.get());
  for (auto& [cpu, state] : cpus_) {
    if (state.switch_counter) to->SetSwitchCounter(cpu, &*state.switch_counter);
    state.unhooked_switches.reset();
  }
  Settle(*to);
  return gap;
}

void CpuGroups::Settle(ChargeProgram& program) {
  if (cpus_.empty()) return;
  bool is_any_offline = false;
  for (const auto& [cpu, state] : cpus_) is_any_offline |= !program.Settle(cpu, state.groups);
  Check(program, is_any_offline);
}

// Looks for switches that the hook has missed, for lost groups and for starved ones.
void CpuGroups::Check(const ChargeProgram& program, bool is_any_offline) {
  const CpuStates states = program.ReadCpus();
  bool is_any_frozen = false;
  for (auto& [cpu, known] : cpus_) {
    const ChargeCpu state = states.Of(cpu);
    is_any_frozen |= state.is_frozen != 0;
    if (state.is_frozen != 0) continue;
    const auto unhooked = static_cast<std::int64_t>(state.switches - state.hook_runs_then);
    const std::int64_t before = known.unhooked_switches.value_or(unhooked);
    known.unhooked_switches = std::max(before, unhooked);
    missed_switches_ += *known.unhooked_switches - before;
  }
  // A coarse clock can make events look frozen, and only a read of the groups tells for sure.
  if (DeltaAccumulator::Deltas unused; (is_any_offline || is_any_frozen) && !has_lost_cpu())
    groups_->Read(unused);

  const bool is_first = turns_.empty();
  turns_.resize(groups_->open_groups().size());
  for (std::size_t i = 0; i < turns_.size(); ++i) {
    const InstanceGroups::OpenGroup& open = groups_->open_groups()[i];
    const pmu::GroupDelta total =
        program.format().Of(states.BaselineOf(open.site.cpu), IndexIn(*groups_, open));
    Turns& turns = turns_[i];
    if (!is_first)
      turns.scaler.Advance(total.enabled - turns.enabled, total.running - turns.running);
    turns.enabled = total.enabled;
    turns.running = total.running;
    if (turns.scaler.has_gap()) groups_->MarkStarved(i);
  }
}

std::vector<const GroupSpec*> CpuGroups::OpenSpecs() const {
  if (groups_ == nullptr) return {};
  std::vector<const GroupSpec*> specs = groups_->OpenSpecs();
  specs.erase(std::unique(specs.begin(), specs.end()), specs.end());
  return specs;
}

void CpuGroups::AddProblems(std::span<BundleHealth> bundles) const {
  if (groups_ != nullptr) return groups_->AddProblems(bundles);
  for (BundleHealth& bundle : bundles) bundle.MarkMissing(problem_);
}

}  // namespace exporter
