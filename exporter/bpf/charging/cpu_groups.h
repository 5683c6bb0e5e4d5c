#pragma once

#include <map>
#include <memory>
#include <optional>

#include "exporter/bpf/charging/charge_program.h"
#include "exporter/count/instance_set.h"

namespace exporter {

// The layout's groups on each of a target's CPUs, for the BPF program to read. To InstanceSet they
// are one instance, so a group is open on all of the CPUs or on none, as a cgroup's is.
class CpuGroups {
 public:
  explicit CpuGroups(pmu::Kernel& kernel)
      : kernel_(kernel), instances_(kernel, InstanceSet::Reuse::kEachGroup) {}

  // As a Backend's. Without `are_wanted`, all groups close.
  std::size_t Survey(const DiscoveryRound& round, bool are_wanted) PMU_REQUIRES(change_mutex);
  void Prepare(const DiscoveryRound& round, std::size_t descriptors) PMU_REQUIRES(change_mutex);
  bool has_changes() const PMU_REQUIRES(change_mutex) { return !changes_.empty(); }
  void DisableRetiring(bool is_removed) PMU_REQUIRES(change_mutex, scrape_mutex) {
    if (groups_ != nullptr && (is_removed || has_changes())) groups_->DisableUnreused();
  }
  void CloseRetired() PMU_REQUIRES(change_mutex);

  // `from` charges its last counts of the old groups, and `to` takes over the prepared ones. They
  // may be one program, and either may be null. Returns what was lost.
  Gap HandOver(ChargeProgram* from, ChargeProgram* to) PMU_REQUIRES(change_mutex, scrape_mutex);
  void CommitProblem() PMU_REQUIRES(change_mutex, scrape_mutex) {
    problem_ = changes_.left_out.problem;
  }

  // Has each CPU charge its slice so far, with one interrupt.
  void Settle(ChargeProgram& program) PMU_REQUIRES(scrape_mutex);

  // Those of the groups of `layout`, which is the target's, that are open.
  std::vector<const GroupSpec*> OpenSpecs(const GroupLayout& layout) const
      PMU_REQUIRES(scrape_mutex);
  // Marks the bundles that count on no instance, because their groups are closed or lost.
  void AddProblems(std::span<BundleHealth> bundles) const PMU_REQUIRES(scrape_mutex);
  // Why no group is open at all, if that is so.
  const absl::Status& problem() const PMU_REQUIRES(scrape_mutex) { return problem_; }
  bool has_lost_cpu() const PMU_REQUIRES(scrape_mutex) {
    return groups_ && groups_->needs_reopening();
  }
  std::uint64_t missed_switches() const PMU_REQUIRES(scrape_mutex) { return missed_switches_; }

 private:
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

  // Follows whether one open group gets its turn on the PMU.
  struct Turns {
    std::uint64_t enabled = 0;
    std::uint64_t running = 0;
    pmu::MultiplexScaler scaler;
  };

  DiscoveryRound WithClockedLayout(DiscoveryRound round) PMU_REQUIRES(change_mutex);
  Monitor OpenMonitor(int cpu, const pmu::Roots& roots);
  void Release(ChargeProgram& program, const InstanceGroups* kept)
      PMU_REQUIRES(change_mutex, scrape_mutex);
  void Check(const ChargeProgram& program, bool is_any_offline) PMU_REQUIRES(scrape_mutex);

  pmu::Kernel& kernel_;
  InstanceSet instances_ ABSL_GUARDED_BY(change_mutex);
  InstanceChanges changes_ ABSL_GUARDED_BY(change_mutex);
  std::shared_ptr<const GroupLayout> layout_ ABSL_GUARDED_BY(change_mutex);  // The target's.
  std::shared_ptr<const GroupLayout> clocked_layout_ ABSL_GUARDED_BY(change_mutex);
  std::map<int, Monitor> monitors_ ABSL_GUARDED_BY(change_mutex);  // By CPU.
  std::size_t monitor_descriptors_ ABSL_GUARDED_BY(change_mutex) = 0;
  // The CPUs of the prepared groups, and after HandOver those of the retired ones.
  std::map<int, Cpu> other_cpus_ ABSL_GUARDED_BY(change_mutex);

  std::shared_ptr<InstanceGroups> groups_ ABSL_GUARDED_BY(scrape_mutex);
  std::map<int, Cpu> cpus_ ABSL_GUARDED_BY(scrape_mutex);
  std::vector<Turns> turns_ ABSL_GUARDED_BY(scrape_mutex);  // One for each open group.
  absl::Status problem_ ABSL_GUARDED_BY(scrape_mutex);
  std::uint64_t missed_switches_ ABSL_GUARDED_BY(scrape_mutex) = 0;
};

}  // namespace exporter
