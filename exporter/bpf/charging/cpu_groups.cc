#include "exporter/bpf/charging/cpu_groups.h"

#include "exporter/discover/cgroups/cgroup_finder.h"
#include "pmu/base/text.h"
#include "pmu/perf/privileges.h"

namespace exporter {
namespace {

std::size_t IndexIn(const InstanceGroups& groups, const InstanceGroups::OpenGroup& open) {
  return open.spec - groups.layout().groups.data();
}

std::uint64_t BitOf(const InstanceGroups& groups, const InstanceGroups::OpenGroup& open) {
  return std::uint64_t{1} << IndexIn(groups, open);
}

}  // namespace

Round CpuGroups::WithClockedLayout(Round round) {
  if (layout_ != round.target.layout) {
    layout_ = round.target.layout;
    clocked_layout_ = std::make_shared<const GroupLayout>(WithClocks(*layout_));
  }
  round.target.layout = clocked_layout_;
  return round;
}

CpuGroups::Monitor CpuGroups::OpenMonitor(int cpu, const pmu::Roots& roots) {
  const std::vector<pmu::Event> events = MonitorEvents();
  auto opened = pmu::Group::Open(kernel_, events, {.cpu = cpu});
  if (const auto* failure = std::get_if<pmu::OpenFailure>(&opened))
    return pmu::ExplainFailure(failure->error, events[failure->event], {.cpu = cpu}, roots);
  auto monitor = std::make_shared<pmu::Group>(std::get<pmu::Group>(std::move(opened)));
  if (!monitor->Enable()) return LostGroupProblem();
  return monitor;
}

std::size_t CpuGroups::Survey(const Round& round, bool are_wanted) {
  const SpecAndLayout target = WithClockedLayout(round).target;
  const auto placements = PlaceOnEachCpu(target.spec->config, round.host, /*is_cgroup=*/false);
  FoundInstances found{.left_out = {Reason::Of(placements.status()), 0}};
  if (!are_wanted || !placements.ok()) return instances_.Select(std::move(found), target);
  static const auto kNoLabels = MakeLabels({});
  found.instances.push_back({.labels = kNoLabels, .placements = *placements});
  monitor_descriptors_ = placements->size() * kMonitorEvents;
  return instances_.Select(std::move(found), target) + monitor_descriptors_;
}

CpuGroups::Opened CpuGroups::Open(const Round& round, std::size_t descriptors) {
  Opened opened{instances_.Update(WithClockedLayout(round),
                                  descriptors - std::min(descriptors, monitor_descriptors_))};
  if (opened.changes.empty()) return opened;
  const std::map<int, Monitor> earlier = std::exchange(monitors_, {});
  for (const auto& groups : opened.changes.started) {
    for (const InstanceGroups::OpenGroup& open : groups->open_groups()) {
      opened.cpus[open.site.cpu].groups |= BitOf(*groups, open);
      // A group that goes on counting must keep the clock that its baseline is from.
      if (open.is_reused) monitors_.insert(*earlier.find(open.site.cpu));
    }
  }
  for (auto& [cpu, state] : opened.cpus) {
    if (!monitors_.contains(cpu)) monitors_[cpu] = OpenMonitor(cpu, round.host.roots());
    state.monitor = monitors_[cpu];
  }
  return opened;
}

// Has the program charge the groups a last time, and let go of them. It goes on with those that
// `kept` has reused.
void CpuGroups::Release(ChargeProgram& program, const InstanceGroups* kept, const Opened& opened) {
  // The new CPUs are settled too. One that was offline may still be set to charge old groups.
  std::map<int, std::uint64_t> staying;
  for (const auto* cpus : {&std::as_const(cpus_), &opened.cpus}) {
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
  for (const auto& [cpu, state] : cpus_) {
    if (staying[cpu] == 0) program.SetMonitor(cpu, nullptr);
  }
}

Reasons CpuGroups::HandOver(Opened& opened, ChargeProgram* from, ChargeProgram* to) {
  std::shared_ptr<InstanceGroups> next = opened.changes.empty() ? groups_ : nullptr;
  if (!opened.changes.started.empty()) next = opened.changes.started[0];
  Reasons lost = opened.changes.gaps;
  const bool had_lost_cpu = has_lost_cpu();
  if (from != nullptr) Release(*from, from == to ? next.get() : nullptr, opened);
  if (has_lost_cpu() && !had_lost_cpu) lost.Add(LostGroupProblem());
  if (groups_ != nullptr && (groups_ != next || to == nullptr)) groups_->DisableUnreused();
  if (!opened.changes.empty()) cpus_.swap(opened.cpus);
  groups_ = std::move(next);
  turns_.clear();
  if (groups_ == nullptr || to == nullptr) return lost;

  groups_->Enable();
  for (const InstanceGroups::OpenGroup& open : groups_->open_groups())
    to->SetGroup(open.site.cpu, IndexIn(*groups_, open), open.group.get());
  for (auto& [cpu, state] : cpus_) {
    state.unhooked_switches.reset();
    state.failed_reads.reset();
    if (state.monitor.ok()) {
      to->SetMonitor(cpu, state.monitor->get());
    } else {
      to->Fail(Reason::Of(state.monitor.status()));
      groups_->RequestReopening();
    }
  }
  Settle(*to);
  return lost;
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
  if (!program.failure().ok()) return;
  bool is_any_frozen = false;
  for (auto& [cpu, known] : cpus_) {
    const ChargeCpu state = states.Of(cpu);
    known.failed_reads = known.failed_reads.value_or(state.failed_reads);
    if (known.failed_reads != state.failed_reads) {
      program.Fail(Reason(Cause::kBpfFailed, "the BPF program cannot read an event of CPU ", cpu,
                          ". The exporter will load the program again"));
    }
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
      turns.scaler.Advance(total.enabled - turns.enabled, total.running - turns.running, 1);
    turns.enabled = total.enabled;
    turns.running = total.running;
    if (turns.scaler.is_starved()) groups_->MarkStarved(i);
  }
}

std::vector<const GroupSpec*> CpuGroups::OpenSpecs(const GroupLayout& layout) const {
  if (groups_ == nullptr) return {};
  std::vector specs =
      pmu::Mapped(groups_->open_groups(), [&](const InstanceGroups::OpenGroup& open) {
        return &layout.groups[IndexIn(*groups_, open)];
      });
  specs.erase(std::unique(specs.begin(), specs.end()), specs.end());
  return specs;
}

void CpuGroups::AddProblems(std::span<BundleHealth> bundles) const {
  if (groups_ != nullptr) return groups_->AddProblems(bundles);
  for (BundleHealth& bundle : bundles) bundle.MarkMissing(problem_);
}

}  // namespace exporter
