#pragma once

#include <map>
#include <memory>

#include "exporter/base/reasons.h"
#include "exporter/bpf/charging/charge_account.h"
#include "exporter/count/instance_set.h"

namespace exporter {

// The layout's groups on each of a target's CPUs, for the BPF program to read. To InstanceSet they
// are one instance, so a group is open on all of the CPUs or on none, as a cgroup's is.
class CpuGroups {
 public:
  explicit CpuGroups(pmu::Kernel& kernel) : instances_(kernel, InstanceSet::Reuse::kEachGroup) {}

  // These two are as a source's Prepare and Change::Open. Without `are_wanted`, all groups close.
  std::size_t Survey(const Round& round, bool are_wanted);
  InstanceChanges Open(const Round& round, std::size_t descriptors);

  // `from` charges its last counts of the old groups, and `to` takes over the opened ones. They
  // may be one account, and either may be null. Returns what was lost.
  Reasons HandOver(const InstanceChanges& opened, ChargeAccount* from, ChargeAccount* to);
  void set_problem(Reason problem) { problem_ = std::move(problem); }

  // Has each CPU charge its slice so far, and looks for lost and starved groups.
  void Settle(const ChargeAccount& account);

  // Those of the groups of `layout`, which is the target's, that are charged.
  std::vector<const GroupSpec*> OpenSpecs(const GroupLayout& layout) const;
  // Marks the bundles that count on no instance, because their groups are closed or lost.
  void AddProblems(std::span<BundleHealth> bundles) const;
  // Why no group is open at all, if that is so.
  const Reason& problem() const { return problem_; }
  bool is_charging() const { return !cpus_.empty(); }
  bool has_lost_cpu() const { return groups_ && groups_->needs_reopening(); }
  std::uint64_t missed_switches() const { return missed_switches_; }

 private:
  struct Cpu {
    std::vector<ChargeWire> wires;
    std::vector<std::shared_ptr<EventSlots::Lease>> leases;  // That of its clock first.
    std::uint64_t missed_switches = 0;                       // As of the last settling.
  };

  Round WithClockedLayout(Round round);
  std::map<int, Cpu> Wire(const ChargeAccount& account) const;
  void StopCharging(const ChargeAccount& account, const std::map<int, Cpu>& except_on);

  // To prepare with.
  InstanceSet instances_;
  std::shared_ptr<const GroupLayout> layout_;  // The target's.
  std::shared_ptr<const GroupLayout> clocked_layout_;

  // To read with.
  std::shared_ptr<InstanceGroups> groups_;
  std::map<int, Cpu> cpus_;
  std::vector<pmu::MultiplexScaler> turns_;  // One for each open group.
  DeltaAccumulator::Deltas deltas_;          // Kept to spare an allocation.
  Reason problem_;
  std::uint64_t missed_switches_ = 0;
};

}  // namespace exporter
