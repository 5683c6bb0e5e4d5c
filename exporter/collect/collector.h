#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "exporter/collect/overrides.h"
#include "exporter/collect/target.h"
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
// docs/architecture.md follows a scrape and a reload through it.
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
  // as they come and go, and retries what failed. The only groups that it reads are those that it
  // replaces.
  void Discover(Targets which = Targets::kAll);

  // Reads the counters, unless that was done within min_interval.
  std::shared_ptr<const Snapshot> Read(TimeRange range = TimeRange::kWindow) {
    return Read(range, Now());
  }
  // For a caller that has been waiting in a queue since `asked_at`, which it took from Now(). Only
  // the groups that the selection needs are read.
  std::shared_ptr<const Snapshot> Read(TimeRange range, pmu::Nanos asked_at,
                                       const Selection& selection = {});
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

  void SetPacketWaits(PacketWaits waits) {
    const absl::MutexLock lock(&scrape_mutex);
    packet_waits_ = waits;
  }
  std::shared_ptr<const Config> config() const {
    const absl::MutexLock lock(&scrape_mutex);
    return live_.config;
  }
  pmu::DescriptorBudget& descriptors() { return budgeted_kernel_; }
  ProbeRegistry& probes() { return probes_; }

 private:
  struct Setup {
    std::shared_ptr<const Config> config;
    std::shared_ptr<const Host> host;
    std::vector<std::shared_ptr<Target>> targets;
  };

  void ApplySpecs(std::shared_ptr<const Config> config, std::shared_ptr<const Host> host)
      PMU_REQUIRES(change_mutex);
  OwnGroups GroupsOf(const Setup& setup, const Host& host) const PMU_REQUIRES(change_mutex);
  void BeginRound(const Host& host) PMU_REQUIRES(change_mutex);
  std::shared_ptr<Target> FindOrMakeTarget(const TargetConfig& config) PMU_REQUIRES(change_mutex);
  std::unique_ptr<Backend> MakeBackend(const TargetConfig& config);
  void FinishChange(const Setup& next, const std::vector<std::shared_ptr<Target>>& surveyed,
                    bool has_new_specs) PMU_REQUIRES(change_mutex) PMU_EXCLUDES(scrape_mutex);
  bool Prepare(const Setup& next, const std::vector<std::shared_ptr<Target>>& surveyed)
      PMU_REQUIRES(change_mutex) PMU_EXCLUDES(scrape_mutex);
  void Commit(const Setup& next, const std::vector<std::shared_ptr<Target>>& prepared,
              bool has_new_specs, bool is_interim) PMU_REQUIRES(change_mutex)
      PMU_EXCLUDES(scrape_mutex);
  void ReadTargets(const Selection& selection = {}) PMU_REQUIRES(scrape_mutex);
  Snapshot MakeSnapshot(std::optional<TimeRange> range, const Selection& selection = {})
      PMU_REQUIRES(scrape_mutex);

  pmu::DescriptorBudget budgeted_kernel_;
  const pmu::Roots roots_;
  ProbeRegistry probes_;

  GroupTester tester_ ABSL_GUARDED_BY(change_mutex){budgeted_kernel_.overdraft()};
  StartCheck start_check_ ABSL_GUARDED_BY(change_mutex);
  Overrides overrides_ ABSL_GUARDED_BY(change_mutex);
  // A copy of live_, so that a change can be prepared without scrape_mutex.
  Setup committed_ ABSL_GUARDED_BY(change_mutex);

  Setup live_ ABSL_GUARDED_BY(scrape_mutex);
  PacketWaits packet_waits_ ABSL_GUARDED_BY(scrape_mutex);
  // The snapshots of everything that were made since the last reading, by TimeRange.
  std::array<std::shared_ptr<const Snapshot>, 3> snapshots_ ABSL_GUARDED_BY(scrape_mutex);
  // What `show statistics` keeps showing of each stopped bundle, by target and bundle.
  std::map<std::pair<std::string, std::string>, std::vector<Table>> stopped_tables_
      ABSL_GUARDED_BY(scrape_mutex);
};

}  // namespace exporter
