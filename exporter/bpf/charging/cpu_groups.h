#pragma once

#include <map>
#include <memory>
#include <optional>

#include "exporter/base/reasons.h"
#include "exporter/bpf/charging/charge_program.h"
#include "exporter/count/instance_set.h"

namespace exporter {

// The layout's groups on each of a target's CPUs, for the BPF program to read. To InstanceSet they
// are one instance, so a group is open on all of the CPUs or on none, as a cgroup's is.
class CpuGroups {
 public:
  // A CPU's group of MonitorEvents, or why it did not open.
  using Monitor = absl::StatusOr<std::shared_ptr<pmu::Group>>;

  struct Cpu {
    Monitor monitor;
    std::uint64_t groups = 0;  // As ChargeCpu::groups.
    // The switches less the hook's runs, as of the last settling.
    std::optional<std::int64_t> unhooked_switches;
    // As of the handover. Reads may fail before it, on a CPU that was offline at the last one.
    std::optional<std::uint64_t> failed_reads;
  };

  struct Opened {
    InstanceChanges changes;
    std::map<int, Cpu> cpus;  // After HandOver, those of the groups that have gone.
  };

  explicit CpuGroups(pmu::Kernel& kernel)
      : kernel_(kernel), instances_(kernel, InstanceSet::Reuse::kEachGroup) {}

  // These two are as a source's Prepare and Change::Open. Without `are_wanted`, all groups close.
  std::size_t Survey(const Round& round, bool are_wanted);
  Opened Open(const Round& round, std::size_t descriptors);

  // `from` charges its last counts of the old groups, and `to` takes over the opened ones. They
  // may be one program, and either may be null. Returns what was lost.
  Reasons HandOver(Opened& opened, ChargeProgram* from, ChargeProgram* to);
  void set_problem(Reason problem) { problem_ = std::move(problem); }

  // Has each CPU charge its slice so far, with one interrupt.
  void Settle(ChargeProgram& program);

  // Those of the groups of `layout`, which is the target's, that are open.
  std::vector<const GroupSpec*> OpenSpecs(const GroupLayout& layout) const;
  // Marks the bundles that count on no instance, because their groups are closed or lost.
  void AddProblems(std::span<BundleHealth> bundles) const;
  // Why no group is open at all, if that is so.
  const Reason& problem() const { return problem_; }
  bool has_lost_cpu() const { return groups_ && groups_->needs_reopening(); }
  std::uint64_t missed_switches() const { return missed_switches_; }

 private:
  // Follows whether one open group gets its turn on the PMU.
  struct Turns {
    std::uint64_t enabled = 0;
    std::uint64_t running = 0;
    pmu::MultiplexScaler scaler;
  };

  Round WithClockedLayout(Round round);
  Monitor OpenMonitor(int cpu, const pmu::Roots& roots);
  void Release(ChargeProgram& program, const InstanceGroups* kept, const Opened& opened);
  void Check(const ChargeProgram& program, bool is_any_offline);

  pmu::Kernel& kernel_;

  // To prepare with.
  InstanceSet instances_;
  std::shared_ptr<const GroupLayout> layout_;  // The target's.
  std::shared_ptr<const GroupLayout> clocked_layout_;
  std::map<int, Monitor> monitors_;  // By CPU.
  std::size_t monitor_descriptors_ = 0;

  // To read with.
  std::shared_ptr<InstanceGroups> groups_;
  std::map<int, Cpu> cpus_;
  std::vector<Turns> turns_;  // One for each open group.
  Reason problem_;
  std::uint64_t missed_switches_ = 0;
};

}  // namespace exporter
