#include "exporter/regions/region_backend.h"

#include "exporter/count/health_sum.h"
#include "exporter/count/instance_set.h"
#include "exporter/regions/region_reader.h"

namespace exporter {
namespace {

class RegionBackend final : public Backend {
 public:
  // A thread keeps its groups only if it can keep its handover too. The probe maps each event's
  // perf page, and the kernel puts a wrong count offset in a new page if the group has been read.
  RegionBackend(pmu::Kernel& kernel, const ProbeRegistry& probes)
      : finder_(probes), threads_(kernel, InstanceSet::Reuse::kAllOrNone) {}

  std::size_t Survey(const DiscoveryRound& round) override PMU_REQUIRES(change_mutex) {
    return threads_.Select(finder_.Find(round), round.target);
  }

  bool Prepare(const DiscoveryRound& round, std::size_t descriptors) override
      PMU_REQUIRES(change_mutex) {
    changes_ = threads_.Update(round, descriptors);
    changes_.gap.Add({changes_.ended_unopened, BriefThreadProblem()});
    is_retry_ = round.is_retry;
    return !changes_.empty();
  }

  void DisableRetiring(bool is_removed) override PMU_REQUIRES(change_mutex, scrape_mutex) {
    changes_.DisableRetiring();
    if (!is_removed) return;
    for (const auto& [id, reader] : readers_) reader.groups().DisableUnreused();
  }

  void Commit(const SpecAndLayout& target, SeriesStore& store, pmu::Nanos now) override
      PMU_REQUIRES(change_mutex, scrape_mutex) {
    left_out_ = changes_.left_out;
    pool_.set_limit(target.RetentionOfSeries().max_label_sets);
    if (!target.layout->groups.empty()) store.gaps().Add(changes_.gap, now);
    // Every old reader ends before a new one starts, because a new one may switch the plan of
    // totals that they share.
    for (const auto& groups : changes_.gone) EndForGood(groups->instance().id, target, now);
    std::map<Instance::Id, RegionReader::Legacy> legacies;
    for (const auto& groups : changes_.replaced) {
      readers_.at(groups->instance().id).Read(now, DeltaAccumulator::ReadKind::kLast);
      legacies[groups->instance().id] = Finish(groups->instance().id);
    }
    if (!changes_.empty()) UnpinEnded();
    for (const auto& groups : changes_.started) {
      const Instance& thread = groups->instance();
      const auto [legacy, is_new] = legacies.try_emplace(thread.id);
      if (is_new) {
        // When another thread calls exec, the main thread ends and the caller takes its id and
        // start time. The main thread then seems to be back, under a connection that has closed.
        const ProbeLink& link = finder_.LinkOf(thread);
        legacy->second.is_first_handover = link.is_newly_announced || !link.client->HasHungUp();
        legacy->second.is_late_start_a_gap =
            target.spec->config.is_command || HasPublishedRegion(store, *thread.labels);
      }
      groups->Enable();
      readers_.try_emplace(thread.id, groups, finder_.LinkOf(thread), std::move(legacy->second),
                           pool_, store, now);
    }
    for (auto& [id, reader] : readers_) reader.Maintain(is_retry_, now, retired_);
  }

  void CloseRetired() override PMU_REQUIRES(change_mutex) {
    retired_.clear();
    changes_ = {};
  }

  void Read(const BundleChoice& /*wanted*/, SeriesStore& /*store*/, pmu::Nanos now) override
      PMU_REQUIRES(scrape_mutex) {
    for (auto& [id, reader] : readers_) reader.Read(now);
  }

  TargetHealth Health(const SpecAndLayout& target) const override PMU_REQUIRES(scrape_mutex) {
    HealthSum sum(target, left_out_);
    for (const auto& [id, reader] : readers_) {
      reader.AddHealth(sum.instance_health(), target.spec->starvation);
      sum.AddInstance();
    }
    sum.AddInstances(of_ended_threads_);
    return sum.Finish("no selected thread has ended a region yet. Send the program some work");
  }

 private:
  void EndForGood(const Instance::Id& id, const SpecAndLayout& target, pmu::Nanos now)
      PMU_REQUIRES(change_mutex, scrape_mutex) {
    RegionReader& reader = readers_.at(id);
    reader.Read(now, DeltaAccumulator::ReadKind::kLast);
    reader.ReportRemains(now);
    if (const absl::Status problem = reader.Abandonment(); !problem.ok())
      finder_.NoteAbandoned(reader.link(), problem);
    if (target.spec->config.is_command) {
      std::vector<BundleHealth> bundles(target.spec->config.bundles.size());
      reader.AddHealth(bundles, target.spec->starvation);
      of_ended_threads_.bundles.resize(bundles.size());
      for (std::size_t i = 0; i < bundles.size(); ++i) of_ended_threads_.bundles[i].Add(bundles[i]);
      ++of_ended_threads_.instances;
    }
    Finish(id);
  }

  // The handovers stay open until CloseRetired at least.
  RegionReader::Legacy Finish(const Instance::Id& id) PMU_REQUIRES(change_mutex, scrape_mutex) {
    RegionReader::Legacy legacy = readers_.extract(id).mapped().Finish();
    retired_.insert(retired_.end(), legacy.handovers.begin(), legacy.handovers.end());
    return legacy;
  }

  void UnpinEnded() PMU_REQUIRES(change_mutex, scrape_mutex) {
    std::set<std::string> thread_labels;
    for (const auto& [id, reader] : readers_) thread_labels.insert(reader.thread().labels->text);
    for (const auto& groups : changes_.started)
      thread_labels.insert(groups->instance().labels->text);
    pool_.UnpinExceptFor(thread_labels);
  }

  RegionFinder finder_ ABSL_GUARDED_BY(change_mutex);
  InstanceSet threads_ ABSL_GUARDED_BY(change_mutex);
  InstanceChanges changes_ ABSL_GUARDED_BY(change_mutex);
  bool is_retry_ ABSL_GUARDED_BY(change_mutex) = false;
  std::vector<std::shared_ptr<Handover>> retired_ ABSL_GUARDED_BY(change_mutex);

  RegionSeriesPool pool_ ABSL_GUARDED_BY(scrape_mutex);  // The readers point to it.
  std::map<Instance::Id, RegionReader> readers_ ABSL_GUARDED_BY(scrape_mutex);
  BundleHealth left_out_ ABSL_GUARDED_BY(scrape_mutex);
  // Only for `stat`, which reports on all of its command's threads after they have ended.
  TargetHealth of_ended_threads_ ABSL_GUARDED_BY(scrape_mutex);
};

}  // namespace

std::unique_ptr<Backend> MakeRegionBackend(pmu::Kernel& kernel, const ProbeRegistry& probes) {
  return std::make_unique<RegionBackend>(kernel, probes);
}

}  // namespace exporter
