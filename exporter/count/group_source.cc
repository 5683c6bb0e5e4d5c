#include <atomic>

#include "absl/container/btree_map.h"
#include "exporter/count/count_source.h"
#include "exporter/count/instance_set.h"

namespace exporter {
namespace {

class GroupSource final : public CountSource {
 public:
  explicit GroupSource(pmu::Kernel& kernel) : instances_(kernel, InstanceSet::Reuse::kEachGroup) {}

  std::unique_ptr<Change> Prepare(Round& round) override {
    if (round.is_new_spec || finder_ == nullptr) finder_ = MakeFinder(round.target.spec->config);
    FoundInstances found = finder_(round.host, *round.target.layout);
    if (!found.same_as_before) processes_ = ProcessesOf(found);
    round.processes = processes_;
    auto change = std::make_unique<GroupChange>(*this);
    change->descriptors = instances_.Select(std::move(found), round.target);
    return change;
  }

  void Read(Sink& sink) override {
    for (auto& [id, instance] : counting_) {
      instance.groups->Read(deltas_, sink.at.bundles);
      instance.counts->Add(deltas_, DeltaAccumulator::ReadKind::kOrdinary, sink.at.bundles);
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

  void End(Sink& sink) override {
    while (!counting_.empty()) {
      const std::shared_ptr<InstanceGroups> groups = counting_.begin()->second.groups;
      EndInstance(*groups, sink);
      groups->DisableUnreused();
    }
  }

 private:
  class GroupChange final : public Change {
   public:
    explicit GroupChange(GroupSource& source) : source_(source) {}

    bool Open(const Round& round, std::size_t share) override {
      const bool has_bad_group = source_.has_bad_group_.exchange(false);
      if (!has_bad_group && source_.instances_.IsAtRest(round, share)) return false;
      changes_ = source_.instances_.Update(round, share);
      return true;
    }

    void FreeCounters(Sink& /*sink*/) override { changes_.DisableRetiring(); }

    void Commit(Sink& sink) override {
      source_.left_out_ = changes_.left_out;
      // Every old instance ends before a new one starts, because a new one may switch the plan of
      // totals that they share.
      for (const auto& groups : changes_.gone) source_.EndInstance(*groups, sink);
      for (const auto& groups : changes_.replaced) source_.EndInstance(*groups, sink);
      changes_.DisableRetiring();
      sink.AddGaps(changes_.gaps);
      for (const auto& groups : changes_.started) {
        groups->Enable();
        if (groups->needs_reopening()) source_.has_bad_group_ = true;
        source_.counting_[groups->instance().id] = {
            groups, sink.Start(groups->instance(), groups->OpenSpecs())};
      }
    }

   private:
    GroupSource& source_;
    InstanceChanges changes_;
  };

  struct Counting {
    std::shared_ptr<InstanceGroups> groups;
    std::unique_ptr<DeltaAccumulator> counts;
  };

  void EndInstance(InstanceGroups& groups, Sink& sink) {
    const auto ended = counting_.extract(groups.instance().id);
    if (groups.Read(deltas_)) sink.AddGaps({LostGroupProblem(), 1});
    ended.mapped().counts->Add(deltas_, DeltaAccumulator::ReadKind::kLast);
  }

  // To prepare with.
  Finder finder_;
  std::set<pid_t> processes_;
  InstanceSet instances_;

  std::atomic<bool> has_bad_group_ = false;  // One is lost or starved, for the next round to mend.

  // To read with.
  absl::btree_map<Instance::Id, Counting> counting_;
  Reasons left_out_;
  DeltaAccumulator::Deltas deltas_;  // Kept to spare an allocation for each instance.
};

}  // namespace

std::unique_ptr<CountSource> MakeGroupSource(const SourceContext& context) {
  return std::make_unique<GroupSource>(context.kernel);
}

}  // namespace exporter
