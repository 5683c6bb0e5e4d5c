#include "exporter/bpf/charging/cpu_groups.h"

#include "exporter/discover/cgroups/cgroup_finder.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

std::size_t IndexIn(const InstanceGroups& groups, const InstanceGroups::OpenGroup& open) {
  return open.spec - groups.layout().groups.data();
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

std::size_t CpuGroups::Survey(const Round& round, bool are_wanted) {
  const SpecAndLayout target = WithClockedLayout(round).target;
  const auto placements = PlaceOnEachCpu(target.spec->config, round.host, /*is_cgroup=*/false);
  FoundInstances found{.left_out = {Reason::Of(placements.status()), 0}};
  if (are_wanted && placements.ok()) {
    static const auto kNoLabels = MakeLabels({});
    found.instances.push_back({.labels = kNoLabels, .placements = *placements});
    round.shared->Want(target.spec->config.name, target.layout, *placements);
  }
  return instances_.Select(std::move(found), target);
}

InstanceChanges CpuGroups::Open(const Round& round, std::size_t descriptors) {
  return instances_.Update(WithClockedLayout(round), descriptors);
}

// The groups of the CPUs' clocks come last. Where one did not open, nothing is charged.
std::map<int, CpuGroups::Cpu> CpuGroups::Wire(const ChargeAccount& account) const {
  const RowFormat& format = account.spec().format;
  std::map<int, Cpu> cpus;
  const std::span open_groups = groups_->open_groups();
  for (auto open = open_groups.rbegin(); open != open_groups.rend(); ++open) {
    const std::size_t index = IndexIn(*groups_, *open);
    const bool is_clock = index >= format.groups().size();
    if (!is_clock && !cpus.contains(open->site.cpu)) return {};
    const auto& view = static_cast<const GroupView&>(*open->group);
    Cpu& cpu = cpus[open->site.cpu];
    const auto lease = cpu.leases.emplace_back(account.program()->Lease(view.shared()));
    if (lease == nullptr) return {};
    const auto slot_of = [&](std::size_t event) { return lease->slots[view.positions()[event]]; };
    if (is_clock) {
      cpu.wires.resize(format.wires());
      cpu.wires[0].plus = slot_of(0);
      continue;
    }
    const RowFormat::Group& group = format.groups()[index];
    const std::uint16_t clock = cpu.wires[0].plus;
    cpu.wires[group.first_wire].plus = group.can_wait ? slot_of(group.counts) : clock;
    if (group.can_wait) cpu.wires[group.first_wire + 1] = {clock, slot_of(group.counts)};
    for (std::size_t i = 0; i < group.counts; ++i)
      cpu.wires[group.first_count() + i].plus = slot_of(i);
  }
  return cpus;
}

void CpuGroups::StopCharging(const ChargeAccount& account, const std::map<int, Cpu>& except_on) {
  for (const auto& [cpu, state] : cpus_) {
    if (!except_on.contains(cpu)) account.program()->Rewire(account.index(), cpu, {}, nullptr);
  }
}

Reasons CpuGroups::HandOver(const InstanceChanges& opened, ChargeAccount* from, ChargeAccount* to) {
  std::shared_ptr<InstanceGroups> next = opened.empty() ? groups_ : nullptr;
  if (!opened.started.empty()) next = opened.started[0];
  Reasons lost = opened.gaps;
  const bool had_lost_cpu = has_lost_cpu();
  if (from != nullptr) Settle(*from);
  if (has_lost_cpu() && !had_lost_cpu) lost.Add(LostGroupProblem());
  if (from != nullptr && from != to) StopCharging(*from, {});
  if (groups_ != nullptr && (groups_ != next || to == nullptr)) groups_->DisableUnreused();
  groups_ = std::move(next);

  std::map<int, Cpu> cpus;
  if (groups_ != nullptr && to != nullptr) {
    to->program()->BecomeReader();
    groups_->Enable();
    turns_.assign(groups_->open_groups().size(), {});
    cpus = Wire(*to);
  }
  for (auto& [cpu, state] : cpus) {
    to->program()->Rewire(to->index(), cpu, state.wires, state.leases[0]);
    state.missed_switches = to->program()->MissedSwitches(cpu);
  }
  if (from != nullptr && from == to) StopCharging(*from, cpus);
  cpus_ = std::move(cpus);
  return lost;
}

void CpuGroups::Settle(const ChargeAccount& account) {
  if (cpus_.empty()) return;
  ChargeProgram& program = *account.program();
  for (auto& [cpu, state] : cpus_) {
    if (!program.Settle(cpu)) continue;
    missed_switches_ += program.MissedSwitches(cpu) - state.missed_switches;
    state.missed_switches = program.MissedSwitches(cpu);
  }
  groups_->Read(deltas_);
  for (std::size_t i = 0; i < deltas_.size(); ++i) {
    if (deltas_[i]) turns_[i].Advance(deltas_[i]->enabled, deltas_[i]->running, 1);
    if (turns_[i].is_starved()) groups_->MarkStarved(i);
  }
}

std::vector<const GroupSpec*> CpuGroups::OpenSpecs(const GroupLayout& layout) const {
  if (cpus_.empty()) return {};
  std::vector<const GroupSpec*> specs;
  for (const InstanceGroups::OpenGroup& open : groups_->open_groups()) {
    const std::size_t index = IndexIn(*groups_, open);
    if (index < layout.groups.size() && !pmu::Contains(specs, &layout.groups[index]))
      specs.push_back(&layout.groups[index]);
  }
  return specs;
}

void CpuGroups::AddProblems(std::span<BundleHealth> bundles) const {
  if (groups_ != nullptr) return groups_->AddProblems(bundles);
  for (BundleHealth& bundle : bundles) bundle.MarkMissing(problem_);
}

}  // namespace exporter
