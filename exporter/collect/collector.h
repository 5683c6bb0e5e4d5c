#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "exporter/bpf/bpf_source.h"
#include "exporter/collect/loans.h"
#include "exporter/collect/overrides.h"
#include "exporter/collect/target_planner.h"
#include "exporter/config/config.h"
#include "exporter/regions/probe_client.h"
#include "exporter/selftest/start_check.h"
#include "pmu/perf/descriptor_budget.h"

namespace exporter {

// How long all packet sources together may take. A commit gets less, because a scrape may have to
// wait for a commit and then for its own packets.
struct PacketWaits {
  std::chrono::milliseconds in_scrape{120};
  std::chrono::milliseconds in_commit{40};
};

// Keeps the targets of a configuration counting, and reads them when asked. Any thread may call it.
// docs/dev/architecture.md follows a scrape and a reload through it.
class Collector {
 public:
  Collector(pmu::Kernel& kernel, pmu::Workbench& workbench, pmu::Roots roots,
            std::size_t descriptor_budget)
      : budgeted_kernel_(kernel, descriptor_budget),
        roots_(std::move(roots)),
        start_check_(budgeted_kernel_.overdraft(), workbench) {}

  // Must be called first, and again for each reload. A bundle that stays on its target keeps its
  // totals. A failure changes nothing.
  absl::Status Configure(std::shared_ptr<const Config> config);

  enum class Targets { kAll, kProbed };

  // One round of discovery, for all targets or for those that use the probe. It follows instances
  // as they come and go, and retries what failed. It reads only the groups that it replaces.
  void Discover(Targets which = Targets::kAll);

  // Reads the counters, unless that was done within min_interval. A caller that has been waiting in
  // a queue gives the time at which it asked, from Now().
  std::shared_ptr<const Snapshot> Read(TimeRange range = TimeRange::kWindow,
                                       std::optional<pmu::Nanos> asked_at = {},
                                       const Selection& selection = {});

  struct Scraped {
    std::shared_ptr<const Snapshot> snapshot;
    std::uint64_t released = 0;  // A count with a later birth is to be given as zero.
  };
  // The same for /metrics. Only the groups that the reader's selection needs are read.
  Scraped Scrape(const MetricsReader& reader, pmu::Nanos asked_at);
  // Fails if a name is neither a target's nor that of a bundle in use.
  absl::Status CheckSelection(const Selection& selection) const;
  pmu::Nanos Now() { return budgeted_kernel_.Now(); }

  // Statuses and plans, without figures. It reads no counter.
  Snapshot Describe();

  // The commands stop, start, reset and set bundle. Without names they mean all bundles in use.
  absl::Status SetStopped(const std::vector<std::string>& names, bool is_stopped);
  absl::Status Reset(const std::vector<std::string>& names);
  absl::Status SetBundles(const std::vector<std::string>& names, const std::string& target);
  absl::StatusOr<std::set<std::string>> BundlesInUse(const std::vector<std::string>& names);

  absl::StatusOr<std::vector<TargetConfig>> TargetsNamed(const std::string& name);

  // Counts more bundles for one borrower, until EndLoan. Returns whether any was new.
  absl::StatusOr<bool> Lend(Loans::Borrower borrower, const Loans::ByTarget& bundles);
  // Their figures since they began, or since the last call that `restarts` them.
  absl::StatusOr<Snapshot> ReadLoan(Loans::Borrower borrower, bool restarts);
  bool HasLoan(Loans::Borrower borrower) { return loans().Has(borrower); }
  void EndLoan(Loans::Borrower borrower);

  // Starts or pauses a target with TargetConfig::is_held.
  void SetHeld(const std::string& target, bool is_held);

  void SetPacketWaits(PacketWaits waits) {
    const absl::MutexLock lock(&scrape_mutex_);
    packet_waits_ = waits;
  }
  std::shared_ptr<const Config> config() const {
    const absl::MutexLock lock(&scrape_mutex_);
    return live_.config;
  }
  pmu::DescriptorBudget& descriptors() { return budgeted_kernel_; }
  ProbeRegistry& probes() { return probes_; }

 private:
  struct Setup {
    std::shared_ptr<const Config> config;
    std::shared_ptr<const Host> host;
  };

  using Planners = std::vector<std::shared_ptr<TargetPlanner>>;

  // A whole round of discovery, a reload or a command, ready to be committed.
  struct PreparedChange {
    Setup setup;
    Planners planners;
    std::vector<TargetChange> of_targets;  // For some or all of the planners, in their order.
    bool has_new_specs = false;
    bool is_interim = false;  // Another follows at once.
  };

  Loans loans() {
    const absl::MutexLock lock(&loans_mutex_);
    return loans_;
  }
  void SetLoans(Loans next) PMU_REQUIRES(change_mutex_);
  void ApplySpecs(const Setup& next) PMU_REQUIRES(change_mutex_);
  std::shared_ptr<TargetPlanner> FindOrMakePlanner(const TargetConfig& config)
      PMU_REQUIRES(change_mutex_);
  // Without `new_specs`, each target keeps its own.
  void Survey(PreparedChange& change, const PlanningContext& context,
              std::span<const TargetSpec> new_specs, Targets which) PMU_REQUIRES(change_mutex_);
  OwnGroups GroupsOf(const Planners& planners, const Host& host) const PMU_REQUIRES(change_mutex_);
  void Finish(PreparedChange change) PMU_REQUIRES(change_mutex_) PMU_EXCLUDES(scrape_mutex_);
  bool Open(PreparedChange& change) PMU_REQUIRES(change_mutex_) PMU_EXCLUDES(scrape_mutex_);
  void Commit(PreparedChange change) PMU_REQUIRES(change_mutex_) PMU_EXCLUDES(scrape_mutex_);

  std::shared_ptr<const Snapshot> ReadIfDue(TimeRange range, pmu::Nanos asked_at,
                                            const Selection& selection) PMU_REQUIRES(scrape_mutex_);
  void ReadTargets(const Selection& selection = {}) PMU_REQUIRES(scrape_mutex_);
  Snapshot MakeSnapshot(std::optional<TimeRange> range, const Selection& selection = {})
      PMU_REQUIRES(scrape_mutex_);

  pmu::DescriptorBudget budgeted_kernel_;
  const pmu::Roots roots_;
  ProbeRegistry probes_;
  SharedGroups shared_;
  const std::unique_ptr<BpfLoader> bpf_ = MakeBpfLoader(budgeted_kernel_);

  // When the round of discovery that is under way was asked for.
  std::atomic<pmu::Nanos> discovering_since_ = pmu::Nanos::max();

  // Held while targets are prepared and committed. Scrapes never take it, so slow work goes here.
  absl::Mutex change_mutex_;
  // Held while counts are read, and while a change is committed. Scrapes wait for it, so only calls
  // into the kernel itself may block under it without a deadline.
  mutable absl::Mutex scrape_mutex_ ABSL_ACQUIRED_AFTER(change_mutex_);

  // Innermost. The control socket asks after each request, and must not wait for discovery then.
  absl::Mutex loans_mutex_;
  Loans loans_ ABSL_GUARDED_BY(loans_mutex_);

  GroupTester tester_ ABSL_GUARDED_BY(change_mutex_){budgeted_kernel_.overdraft()};
  StartCheck start_check_ ABSL_GUARDED_BY(change_mutex_);
  Overrides overrides_ ABSL_GUARDED_BY(change_mutex_);
  Setup committed_ ABSL_GUARDED_BY(change_mutex_);
  Planners planners_ ABSL_GUARDED_BY(change_mutex_);

  Setup live_ ABSL_GUARDED_BY(scrape_mutex_);
  std::vector<std::shared_ptr<Target>> targets_ ABSL_GUARDED_BY(scrape_mutex_);
  Scrapers scrapers_;  // The targets use it too, under the same lock.
  std::uint64_t snapshots_made_ ABSL_GUARDED_BY(scrape_mutex_) = 0;
  PacketWaits packet_waits_ ABSL_GUARDED_BY(scrape_mutex_);
  // The snapshots of everything that were made since the last reading, by TimeRange.
  std::array<std::shared_ptr<const Snapshot>, 3> snapshots_ ABSL_GUARDED_BY(scrape_mutex_);
  // What `show statistics` keeps showing of each stopped bundle, by target and bundle.
  std::map<std::pair<std::string, std::string>, std::vector<Table>> stopped_tables_
      ABSL_GUARDED_BY(scrape_mutex_);
};

}  // namespace exporter
