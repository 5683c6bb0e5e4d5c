#include "exporter/regions/region_backend.h"

#include "exporter/count/health_sum.h"
#include "exporter/count/instance_set.h"
#include "exporter/regions/region_reader.h"

namespace exporter {
namespace {

class RegionBackend final : public Backend {
 public:
  // No group is reused. The probe maps each event's perf page, and the kernel puts a wrong count
  // offset in that page if the group has already been read.
  RegionBackend(pmu::Kernel& kernel, const ProbeRegistry& probes)
      : probes_(probes), threads_(kernel, InstanceSet::Reuse::kNothing) {}

  bool Prepare(const DiscoveryRound& round) override PMU_REQUIRES(change_mutex) {
    if (round.is_new_spec) finder_.emplace(round.target.spec, probes_);
    changes_ = threads_.Update(finder_->Find(round.host, *round.target.layout), round);
    return !changes_.empty();
  }

  void Commit(const SpecAndLayout& target, SeriesStore& store, pmu::Nanos now) override
      PMU_REQUIRES(change_mutex, scrape_mutex) {
    left_out_ = changes_.left_out;
    pool_.set_limit(std::min(target.spec->config.max_instances, target.MaxLabelSets()));
    if (changes_.empty()) return;
    // Every old reader ends before a new one starts, because a new one may switch the plan of
    // totals that they share.
    for (const auto* ended : {&changes_.gone, &changes_.replaced}) {
      for (const auto& groups : *ended) {
        retired_.insert(readers_.extract(groups->instance().id))
            .position->second.Finish(pool_, store, now);
      }
    }
    for (const auto& groups : changes_.started) {
      const Instance& thread = groups->instance();
      const auto old = retired_.find(thread.id);
      if (old != retired_.end()) old->second.DisableGroups();
      groups->Enable();
      RegionReader& reader =
          readers_.try_emplace(thread.id, groups, finder_->LinkOf(thread), now).first->second;
      if (old != retired_.end()) reader.KeepRegionsOf(old->second, pool_, store);
    }
    std::set<std::string> thread_labels;
    for (const auto& [id, reader] : readers_) thread_labels.insert(reader.thread_labels().text);
    pool_.UnpinExceptFor(thread_labels);
  }

  void CloseRetired() override PMU_REQUIRES(change_mutex) {
    retired_.clear();
    changes_ = {};
  }

  void Read(SeriesStore& store, pmu::Nanos now) override PMU_REQUIRES(scrape_mutex) {
    for (auto& [id, reader] : readers_) reader.Read(pool_, store, now);
  }

  TargetHealth Health(const SpecAndLayout& target) const override PMU_REQUIRES(scrape_mutex) {
    HealthSum sum(target, left_out_);
    for (const auto& [id, reader] : readers_) {
      reader.AddHealth(sum.instance_health(), target.spec->starvation);
      sum.AddInstance();
    }
    return sum.Finish("no selected thread has ended a region yet. Send the program some work");
  }

 private:
  const ProbeRegistry& probes_;

  std::optional<RegionFinder> finder_ ABSL_GUARDED_BY(change_mutex);
  InstanceSet threads_ ABSL_GUARDED_BY(change_mutex);
  InstanceChanges changes_ ABSL_GUARDED_BY(change_mutex);
  std::map<Instance::Id, RegionReader> retired_ ABSL_GUARDED_BY(change_mutex);

  std::map<Instance::Id, RegionReader> readers_ ABSL_GUARDED_BY(scrape_mutex);
  RegionSeriesPool pool_ ABSL_GUARDED_BY(scrape_mutex);
  BundleHealth left_out_ ABSL_GUARDED_BY(scrape_mutex);
};

}  // namespace

std::unique_ptr<Backend> MakeRegionBackend(pmu::Kernel& kernel, const ProbeRegistry& probes) {
  return std::make_unique<RegionBackend>(kernel, probes);
}

}  // namespace exporter
