#include <atomic>

#include "exporter/count/health_sum.h"
#include "exporter/count/instance_set.h"

namespace exporter {
namespace {

class PerfBackend final : public ReplaceableBackend {
 public:
  explicit PerfBackend(pmu::Kernel& kernel) : instances_(kernel, InstanceSet::Reuse::kEachGroup) {}

  std::size_t Survey(const DiscoveryRound& round) override PMU_REQUIRES(change_mutex) {
    if (round.is_new_spec) finder_ = MakeFinder(round.target.spec->config);
    FoundInstances found = finder_(round.host, *round.target.layout);
    if (!found.same_as_before) processes_ = ProcessesOf(found);
    return instances_.Select(std::move(found), round.target);
  }

  std::set<pid_t> Processes() const override PMU_REQUIRES(change_mutex) { return processes_; }

  bool Prepare(const DiscoveryRound& round, std::size_t descriptors) override
      PMU_REQUIRES(change_mutex) {
    is_at_rest_ = !has_bad_group_.exchange(false) && instances_.IsAtRest(round, descriptors);
    if (!is_at_rest_) changes_ = instances_.Update(round, descriptors);
    return !changes_.empty();
  }

  void DisableRetiring(bool is_removed) override PMU_REQUIRES(change_mutex, scrape_mutex) {
    changes_.DisableRetiring();
    if (!is_removed) return;
    for (auto& [id, instance] : counting_) instance.groups->DisableUnreused();
  }

  void Commit(const SpecAndLayout& target, SeriesStore& store, pmu::Nanos now) override
      PMU_REQUIRES(change_mutex, scrape_mutex) {
    if (is_at_rest_) return;
    health_.reset();
    left_out_ = changes_.left_out;
    // Every old instance ends before a new one starts, because a new one may switch the plan of
    // totals that they share.
    for (const auto& groups : changes_.gone) End(*groups);
    for (const auto& groups : changes_.replaced) End(*groups);
    changes_.DisableRetiring();
    store.gaps().Add(changes_.gap, now);
    // A CPU or unit that goes offline is the same one when it is back, so its totals carry on.
    const bool is_pinned = !target.RetentionOfSeries().lingers;
    for (const auto& groups : changes_.started) {
      const Instance& instance = groups->instance();
      Series& series = store.SeriesFor(instance.labels, instance.packet_key);
      series.is_pinned = is_pinned;
      if (instance.info != nullptr) series.info = instance.info;
      groups->Enable();
      if (groups->needs_reopening()) has_bad_group_ = true;
      counting_.try_emplace(instance.id, groups, series, store);
    }
  }

  void EndAll(SeriesStore& store, pmu::Nanos now) override
      PMU_REQUIRES(change_mutex, scrape_mutex) {
    while (!counting_.empty()) {
      const std::shared_ptr<InstanceGroups> groups = counting_.begin()->second.groups;
      End(*groups);
      groups->DisableUnreused();
    }
    store.gaps().Add(changes_.gap, now);
  }

  void CloseRetired() override PMU_REQUIRES(change_mutex) { changes_ = {}; }

  void Read(const BundleChoice& wanted, SeriesStore& /*store*/, pmu::Nanos /*now*/) override
      PMU_REQUIRES(scrape_mutex) {
    health_.reset();
    for (auto& [id, instance] : counting_) {
      instance.groups->Read(deltas_, wanted);
      instance.accumulator.Add(deltas_, DeltaAccumulator::ReadKind::kOrdinary, wanted);
      const InstanceGroups& groups = *instance.groups;
      instance.accumulator.ForEachStarvedGroup([&](std::size_t index) {
        groups.MarkStarved(index);
        has_bad_group_ = true;
      });
      if (groups.needs_reopening()) has_bad_group_ = true;
    }
  }

  TargetHealth Health(const SpecAndLayout& target) const override PMU_REQUIRES(scrape_mutex) {
    if (health_) return *health_;
    HealthSum sum(target, left_out_);
    for (const auto& [id, instance] : counting_) {
      instance.groups->AddProblems(sum.instance_health());
      instance.accumulator.AddHealth(sum.instance_health(), target.spec->starvation);
      sum.AddInstance();
    }
    health_ = sum.Finish(
        "the target selects no unit or CPU that has this bundle's events; see: pmu_exporter show "
        "source");
    return *health_;
  }

 private:
  struct CountingInstance {
    CountingInstance(std::shared_ptr<InstanceGroups> opened, Series& series, SeriesStore& store)
        : groups(std::move(opened)),
          accumulator(groups->layout(), groups->OpenSpecs(), series, store) {
      for (const Instance::Placement& placement : groups->instance().placements)
        accumulator.AddGrouplessPlans(placement.domain);
    }

    std::shared_ptr<InstanceGroups> groups;
    DeltaAccumulator accumulator;
  };

  // Adds the instance's last counts. Its groups stay open in changes_ until CloseRetired.
  void End(InstanceGroups& groups) PMU_REQUIRES(change_mutex, scrape_mutex) {
    const auto ended = counting_.extract(groups.instance().id);
    if (groups.Read(deltas_)) changes_.gap.Add({1, LostGroupProblem()});
    ended.mapped().accumulator.Add(deltas_, DeltaAccumulator::ReadKind::kLast);
  }

  Finder finder_ ABSL_GUARDED_BY(change_mutex);
  std::set<pid_t> processes_ ABSL_GUARDED_BY(change_mutex);
  InstanceSet instances_ ABSL_GUARDED_BY(change_mutex);
  InstanceChanges changes_ ABSL_GUARDED_BY(change_mutex);
  bool is_at_rest_ ABSL_GUARDED_BY(change_mutex) = false;  // This round has nothing to do.
  std::atomic<bool> has_bad_group_ =
      false;  // One is lost or starved, which the next round must mend.

  std::map<Instance::Id, CountingInstance> counting_ ABSL_GUARDED_BY(scrape_mutex);
  BundleHealth left_out_ ABSL_GUARDED_BY(scrape_mutex);
  // It is added up again only after a reading or a change.
  mutable std::optional<TargetHealth> health_ ABSL_GUARDED_BY(scrape_mutex);
  // Kept to spare an allocation for each instance.
  DeltaAccumulator::Deltas deltas_ ABSL_GUARDED_BY(scrape_mutex);
};

}  // namespace

std::unique_ptr<ReplaceableBackend> MakePerfBackend(pmu::Kernel& kernel) {
  return std::make_unique<PerfBackend>(kernel);
}

}  // namespace exporter
