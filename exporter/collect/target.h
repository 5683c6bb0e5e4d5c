#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>

#include "exporter/collect/replanner.h"
#include "exporter/collect/target_status.h"
#include "exporter/count/backend.h"
#include "exporter/packets/packet_source.h"
#include "exporter/series/table_builder.h"

namespace exporter {

// The names of the bundles and targets that a scrape asks for. Without any, it asks for all.
using Selection = std::set<std::string>;

// One target at work. It connects a backend and a packet source to the target's series.
//
// Changes and readings each come in steps. The collector takes each step on all targets before the
// next one, so that slow packet sources are waited for together.
class Target {
 public:
  Target(const TargetConfig& config, std::unique_ptr<Backend> backend, pmu::Kernel& clock)
      : name_(config.name),
        scope_(config.scope),
        uses_probe_(config.UsesProbe()),
        clock_(clock),
        backend_(std::move(backend)) {}

  // The steps of a change. A null `new_spec` means the same spec as before. `claims` has those of
  // the earlier targets, and gets this one's.
  void Survey(std::shared_ptr<const TargetSpec> new_spec, const PlanningContext& context,
              CounterClaims& claims) PMU_REQUIRES(change_mutex) PMU_EXCLUDES(scrape_mutex);
  void Prepare(std::size_t descriptors) PMU_REQUIRES(change_mutex) PMU_EXCLUDES(scrape_mutex);
  void DisableRetiring(bool is_removed) PMU_REQUIRES(change_mutex, scrape_mutex) {
    backend_->DisableRetiring(is_removed);
  }
  void Commit(const OwnGroups& own_groups) PMU_REQUIRES(change_mutex, scrape_mutex);
  // `is_interim` says that another round follows at once, which will mend what is missing now.
  void FinishCommit(Deadline deadline, bool is_interim) PMU_REQUIRES(change_mutex, scrape_mutex);
  void CloseRetired() PMU_REQUIRES(change_mutex) PMU_EXCLUDES(scrape_mutex);
  void WatchCrowdedSites(const PlanningContext& context) PMU_REQUIRES(change_mutex) {
    replanner_.WatchCrowdedSites(context);
  }

  // The selected ones of its bundles, if there are any.
  std::optional<BundleChoice> Choose(const Selection& selection) const PMU_REQUIRES(scrape_mutex);
  // Whether each of them has had a reading that began after `time`.
  bool WasReadAfter(const BundleChoice& bundles, pmu::Nanos time) const PMU_REQUIRES(scrape_mutex);
  void ForgetReadings() PMU_REQUIRES(scrape_mutex) { read_at_.clear(); }

  // The steps of a reading.
  void BeginReading(BundleChoice bundles, pmu::Nanos now) PMU_REQUIRES(scrape_mutex);
  void ReadCounters() PMU_REQUIRES(scrape_mutex);
  void FinishReading(Deadline deadline, pmu::Nanos window) PMU_REQUIRES(scrape_mutex);

  // The statuses, and the figures of the last reading. Without a range, the tables have no rows.
  TargetReport Report(std::optional<TimeRange> range, const BundleChoice& bundles)
      PMU_REQUIRES(scrape_mutex);

  void Reset(const std::set<std::string>& bundles) PMU_REQUIRES(scrape_mutex) {
    store_.Reset(bundles);
  }

  // Drops the totals of the bundles that the target no longer has. Only a reload does that, so a
  // bundle that `set bundle` takes away carries on when it is put back.
  void DropRemovedBundles() PMU_REQUIRES(scrape_mutex);

  // As of the last Survey, and the last Prepare.
  std::size_t wanted_descriptors() const PMU_REQUIRES(change_mutex) { return wanted_descriptors_; }
  std::size_t granted_descriptors() const PMU_REQUIRES(change_mutex) {
    return granted_descriptors_;
  }

  void AddClaims(CounterClaims& claims, const Host& host) const PMU_REQUIRES(change_mutex) {
    claims.Add(prepared().spec->config, *prepared().layout, host);
  }
  const SpecAndLayout& prepared() const PMU_REQUIRES(change_mutex) { return prepared_.target; }

  const TargetConfig& config() const PMU_REQUIRES(scrape_mutex) {
    return live_.target.spec->config;
  }
  const std::string& name() const { return name_; }
  Scope scope() const { return scope_; }
  bool uses_probe() const { return uses_probe_; }

 private:
  struct Setup {
    SpecAndLayout target;
    std::shared_ptr<PacketSource> packets;  // Null if the target has no packet source.
  };

  void RequestPackets() PMU_REQUIRES(scrape_mutex) {
    if (live_.packets != nullptr) live_.packets->Request();
  }
  void UpdateStatus(bool is_interim) PMU_REQUIRES(scrape_mutex);
  void ReadPackets(Deadline deadline) PMU_REQUIRES(scrape_mutex);

  const std::string name_;
  const Scope scope_;
  const bool uses_probe_;
  pmu::Kernel& clock_;
  Replanner replanner_;

  std::optional<DiscoveryRound> round_ ABSL_GUARDED_BY(change_mutex);  // From Survey to Prepare.
  std::size_t wanted_descriptors_ ABSL_GUARDED_BY(change_mutex) = 0;
  std::size_t granted_descriptors_ ABSL_GUARDED_BY(change_mutex) = 0;
  Setup prepared_ ABSL_GUARDED_BY(change_mutex);
  Setup retired_ ABSL_GUARDED_BY(change_mutex);
  bool changes_instances_ ABSL_GUARDED_BY(change_mutex) = false;

  Setup live_ ABSL_GUARDED_BY(scrape_mutex);
  SeriesStore store_ ABSL_GUARDED_BY(scrape_mutex);
  TargetStatus status_ ABSL_GUARDED_BY(scrape_mutex);
  std::optional<TableBuilder> tables_ ABSL_GUARDED_BY(scrape_mutex);
  BundleChoice being_read_ ABSL_GUARDED_BY(scrape_mutex);
  // When each bundle's last reading began.
  std::vector<std::optional<pmu::Nanos>> read_at_ ABSL_GUARDED_BY(scrape_mutex);
  pmu::Nanos counted_at_ ABSL_GUARDED_BY(scrape_mutex){};  // When the last read or commit ended.
  std::size_t starved_instances_ ABSL_GUARDED_BY(scrape_mutex) = 0;  // Summed over bundles.
  std::string method_ ABSL_GUARDED_BY(scrape_mutex);
  std::optional<std::uint64_t> missed_switches_ ABSL_GUARDED_BY(scrape_mutex);

  const std::unique_ptr<Backend> backend_;  // It points into store_, so it is destroyed first.
};

}  // namespace exporter
