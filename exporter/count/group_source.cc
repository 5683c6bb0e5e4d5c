#include <atomic>

#include "absl/container/btree_map.h"
#include "exporter/count/count_source.h"
#include "exporter/count/instance_set.h"
#include "exporter/count/meters.h"
#include "exporter/count/thread_audit.h"
#include "exporter/discover/cpu_times.h"

namespace exporter {
namespace {

class GroupSource final : public CountSource {
 public:
  explicit GroupSource(pmu::DescriptorBudget& kernel)
      : kernel_(kernel), instances_(kernel, InstanceSet::Reuse::kEachGroup) {}

  std::unique_ptr<Change> Prepare(Round& round) override {
    if (round.is_new_spec || finder_ == nullptr) finder_ = MakeFinder(round.target.spec->config);
    audit_.Read(round.host.roots(), round.now);
    FoundInstances found = finder_(round.host, *round.target.layout);
    if (!found.same_as_before) processes_ = ProcessesOf(found);
    round.processes = processes_;
    if (round.target.layout->kind == &kinds::kCpus)
      round.shared->Want(round.target.spec->config.name, round.target.layout, PlacementsOf(found));
    auto change =
        std::make_unique<GroupChange>(*this, planned_meters_ = planned_meters_.For(round, kernel_));
    change->descriptors = instances_.Select(std::move(found), round.target);
    return change;
  }

  void Read(Sink& sink) override {
    meters_.Refresh(sink.at.now);
    for (auto& [id, instance] : counting_) {
      instance.groups->Read(deltas_, sink.at.bundles);
      instance.counts->Add(deltas_, DeltaAccumulator::ReadKind::kOrdinary, sink.at.bundles);
      instance.ReadMetersAfter(deltas_);
      const InstanceGroups& groups = *instance.groups;
      instance.counts->ForEachStarvedGroup([&](std::size_t index) {
        groups.MarkStarved(index);
        has_bad_group_ = true;
      });
      if (groups.needs_reopening()) has_bad_group_ = true;
    }
  }

  void AddHealth(const SpecAndLayout& target, TargetHealth& health) const override {
    for (const auto& [id, instance] : counting_) {
      instance.groups->AddProblems(health.instance());
      instance.counts->AddHealth(health.instance(), target.spec->starvation);
      health.AddInstance();
    }
    health.AddLeftOut(left_out_);
    health.AddLeftOut({{Cause::kNothingSelected,
                        "the target selects no unit or CPU that has this bundle's events; see: "
                        "pmu_exporter show source"},
                       0});
  }

  void SetHeld(bool is_held) override {
    for (auto& [id, instance] : counting_) instance.groups->SetHeld(is_held);
  }

  void End(Sink& sink) override {
    meters_.Refresh(sink.at.now);
    while (!counting_.empty()) {
      const std::shared_ptr<InstanceGroups> groups = counting_.begin()->second.groups;
      EndInstance(*groups, sink);
      groups->DisableUnreused();
    }
  }

 private:
  class GroupChange final : public Change {
   public:
    GroupChange(GroupSource& source, Meters meters) : source_(source), meters_(std::move(meters)) {}

    bool Open(const Round& round, std::size_t share) override {
      const bool has_bad_group = source_.has_bad_group_.exchange(false);
      const std::optional<pmu::Nanos> last_round = std::exchange(source_.opened_at_, round.now);
      if (!has_bad_group && source_.instances_.IsAtRest(round, share))
        return !meters_.empty() || source_.audit_.has_unseen_time();
      changes_ = source_.instances_.Update(round, share);
      UpdateAudit(round);
      if (last_round && !round.is_new_spec && round.target.layout->kind->HasLateInstances())
        AddTimeBeforeFound(round, round.now - *last_round);
      return true;
    }

    void FreeCounters(Sink& /*sink*/) override {
      if (changes_) changes_->DisableRetiring();
    }

    void Commit(Sink& sink) override {
      source_.meters_.Refresh(sink.at.now);
      // Every old instance ends before a new one starts, because a new one may switch the plan of
      // totals that they share.
      if (changes_) EndOldInstances(sink);
      source_.PollOrSwitchMeters(meters_, sink);
      if (changes_) StartNewInstances(sink);
      sink.AddTimeOfUnseenThreads(source_.audit_.TakeUnseenTime());
    }

   private:
    // A thread that has ended has no name, so the audit needs a target that takes every name. It
    // also needs all threads as instances, and something that counts their time.
    void UpdateAudit(const Round& round) {
      const TargetConfig& target = round.target.spec->config;
      const bool is_possible = target.kind == &kinds::kThreads && !target.threads.thread.is_set() &&
                               changes_->left_out.instances() == 0 &&
                               (!round.target.layout->groups.empty() || meters_.AccountForTime());
      if (is_possible) {
        source_.audit_.Add(source_.instances_.All(), round.host.roots(), round.now);
      } else {
        source_.audit_ = {};
      }
    }

    // What an instance did before the last round may have been under a name that is not selected.
    void AddTimeBeforeFound(const Round& round, pmu::Nanos since_last_round) {
      for (const Instance* instance : changes_->found) {
        const std::size_t cpus =
            instance->cgroup_directory.empty() ? 1 : instance->placements.size();
        time_before_found_ += std::min<std::uint64_t>(UsedTimeOf(*instance, round.host.roots()),
                                                      since_last_round.count() * cpus);
      }
    }

    void EndOldInstances(Sink& sink) {
      source_.left_out_ = changes_->left_out;
      for (const auto& groups : changes_->gone) {
        source_.EndInstance(*groups, sink);
        source_.audit_.Remove(groups->instance(), sink.at.now);
      }
      for (const auto& groups : changes_->replaced) source_.EndInstance(*groups, sink);
      changes_->DisableRetiring();
      sink.AddGaps(changes_->gaps);
    }

    void StartNewInstances(Sink& sink) {
      sink.AddTimeBeforeFound(time_before_found_);
      for (const auto& groups : changes_->started) {
        groups->Enable();
        if (groups->needs_reopening()) source_.has_bad_group_ = true;
        Counting& started = source_.counting_[groups->instance().id];
        started = {groups, sink.Start(groups->instance(), groups->OpenSpecs())};
        started.meters = source_.meters_.Start(groups->instance(), *started.counts);
      }
    }

    GroupSource& source_;
    Meters meters_;                           // After the commit, those that were replaced.
    std::optional<InstanceChanges> changes_;  // None if the instances are at rest.
    std::uint64_t time_before_found_ = 0;
  };

  struct Counting {
    void ReadMetersAfter(const DeltaAccumulator::Deltas& deltas) {
      const std::optional<std::uint64_t> ran = groups->RunTimeIn(deltas);
      run_time += ran.value_or(0);
      for (const auto& meter : meters) {
        if (ran) meter->NoteRunTime(*ran);
        meter->Read(*counts);
      }
    }

    std::uint64_t AccountedTime() const {
      std::uint64_t time = run_time;
      for (const auto& meter : meters) time = std::max(time, meter->accounted_time());
      return time;
    }

    std::shared_ptr<InstanceGroups> groups;
    std::unique_ptr<DeltaAccumulator> counts;
    Meters::OfInstance meters;
    std::uint64_t run_time = 0;  // By its groups.
  };

  void EndInstance(InstanceGroups& groups, Sink& sink) {
    const auto ended = counting_.extract(groups.instance().id);
    if (groups.Read(deltas_)) sink.AddGaps({LostGroupProblem(), 1});
    ended.mapped().counts->Add(deltas_, DeltaAccumulator::ReadKind::kLast);
    ended.mapped().ReadMetersAfter(deltas_);
    audit_.Credit(groups.instance(), ended.mapped().AccountedTime());
  }

  void PollOrSwitchMeters(Meters& next, const Sink& sink) {
    constexpr std::size_t kMany = 256;
    if (next == meters_) {
      for (auto& [id, instance] : counting_) {
        for (const auto& meter : instance.meters)
          meter->Poll(*instance.counts, counting_.size() > kMany);
      }
      return;
    }
    next.Refresh(sink.at.now);
    for (auto& [id, instance] : counting_) {
      for (const auto& meter : std::exchange(instance.meters, {})) meter->Read(*instance.counts);
      instance.meters = next.Start(instance.groups->instance(), *instance.counts);
    }
    std::swap(meters_, next);
  }

  pmu::DescriptorBudget& kernel_;

  // To prepare with.
  Finder finder_;
  std::set<pid_t> processes_;
  InstanceSet instances_;
  Meters planned_meters_;
  std::optional<pmu::Nanos> opened_at_;
  ThreadAudit audit_;  // Commits use it too, and readings never do.

  std::atomic<bool> has_bad_group_ = false;  // One is lost or starved, for the next round to mend.

  // To read with.
  Meters meters_;
  absl::btree_map<Instance::Id, Counting> counting_;
  Reasons left_out_;
  DeltaAccumulator::Deltas deltas_;  // Kept to spare an allocation for each instance.
};

}  // namespace

std::unique_ptr<CountSource> MakeGroupSource(const SourceContext& context) {
  return std::make_unique<GroupSource>(context.kernel);
}

}  // namespace exporter
