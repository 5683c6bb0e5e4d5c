#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "exporter/count/locks.h"
#include "exporter/plan/bundle_choice.h"
#include "exporter/plan/bundle_health.h"
#include "exporter/plan/group_layout.h"
#include "exporter/series/series_store.h"

namespace exporter {

// What a target is to count: its configuration, after the commands have changed it.
struct TargetSpec {
  TargetConfig config;
  std::shared_ptr<const std::vector<TargetConfig>> all_targets;  // In the configuration's order.
  std::set<std::string> stopped_bundles;
  bool raw_counts = false;
  pmu::Nanos linger{};
  std::string probe_socket;
  Starvation starvation;
};

struct SpecAndLayout {
  std::shared_ptr<const TargetSpec> spec;
  std::shared_ptr<const GroupLayout> layout;

  // How many sets of labels fit within the target's max_series.
  std::size_t MaxLabelSets() const {
    return spec->config.max_series / layout->TimeSeriesPerInstance(spec->raw_counts);
  }

  // A CPU or unit that goes offline shows nothing, and its backend pins its series.
  Retention RetentionOfSeries() const {
    if (layout->scope == Scope::kCpu || layout->scope == Scope::kUncore) return {};
    const std::size_t most =
        layout->scope == Scope::kRegion ? spec->config.max_instances : SIZE_MAX;
    return {true, spec->linger, std::min(most, MaxLabelSets())};
  }
};

struct DiscoveryRound {
  SpecAndLayout target;
  const Host& host;
  GroupTester& tester;
  pmu::Nanos now{};
  bool is_new_spec = false;  // In a target's first round, and after a reload or a command.
  bool is_retry = false;     // What failed earlier is due to be tried again.
};

struct TargetHealth {
  std::vector<BundleHealth> bundles;  // In the order of TargetConfig::bundles.
  std::size_t instances = 0;          // All that the target selects, counting or not.
  std::string method;                 // For cgroups: bpf or events.
  std::optional<std::uint64_t>
      missed_switches;  // For BPF: the context switches that its hook did not see.
};

// A way of getting one target's counts. A backend finds the target's instances, starts counting on
// them, and adds their deltas to the target's series. The store keeps and publishes the totals.
//
// Each round of discovery calls Survey, Prepare, Commit and CloseRetired in that order. Scrapes
// call Read and Health at any time except during Commit.
class Backend {
 public:
  virtual ~Backend() = default;

  // These two do all of the slow work, and change nothing that a scrape sees. The first finds the
  // instances, and returns how many descriptors they would take. The second opens as many as fit in
  // the target's share, and returns whether Commit will start or end any instance.
  virtual std::size_t Survey(const DiscoveryRound& round) PMU_REQUIRES(change_mutex) = 0;
  virtual bool Prepare(const DiscoveryRound& round, std::size_t descriptors)
      PMU_REQUIRES(change_mutex) = 0;

  // The processes whose threads the last Survey found, where a packet source may look for them.
  virtual std::set<pid_t> Processes() const PMU_REQUIRES(change_mutex) { return {}; }

  // Stops the hardware groups that Commit is going to end, or all if the target is removed. It is
  // called for every target before any commits, on a PMU with a CounterLimit.
  virtual void DisableRetiring(bool is_removed) PMU_REQUIRES(change_mutex, scrape_mutex) = 0;

  // Adds the last counts of the instances that end, and starts those that were prepared.
  virtual void Commit(const SpecAndLayout& target, SeriesStore& store, pmu::Nanos now)
      PMU_REQUIRES(change_mutex, scrape_mutex) = 0;

  // Closes what Commit ended, now that scrapes no longer wait.
  virtual void CloseRetired() PMU_REQUIRES(change_mutex) = 0;

  // Adds all that the wanted bundles have counted since their last reading, and may add series. It
  // may do the same for other bundles, if that disturbs nobody.
  virtual void Read(const BundleChoice& wanted, SeriesStore& store, pmu::Nanos now)
      PMU_REQUIRES(scrape_mutex) = 0;

  virtual TargetHealth Health(const SpecAndLayout& target) const PMU_REQUIRES(scrape_mutex) = 0;
};

// A backend whose place another can take, while the target and its series go on.
class ReplaceableBackend : public Backend {
 public:
  // Takes the place of its Commit. Adds the last counts of every instance, and frees the PMU.
  virtual void EndAll(SeriesStore& store, pmu::Nanos now)
      PMU_REQUIRES(change_mutex, scrape_mutex) = 0;
};

// Counts CPUs, threads, cgroups, uncore units and graph nodes: it opens the layout's groups, if it
// has any, on each instance, and reads them at each scrape. The other backends are in exporter/bpf
// and exporter/regions.
std::unique_ptr<ReplaceableBackend> MakePerfBackend(pmu::Kernel& kernel);

}  // namespace exporter
