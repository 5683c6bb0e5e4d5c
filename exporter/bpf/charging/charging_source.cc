#include "exporter/bpf/bpf_source.h"
#include "exporter/bpf/charging/cpu_groups.h"
#include "exporter/bpf/charging/tracker.h"

namespace exporter {
namespace {

// A program's rows are laid out for the groups, and its maps are sized by the limit.
bool CanShareProgram(const SpecAndLayout& a, const SpecAndLayout& b) {
  const auto selection = [](const TargetConfig& of) {
    return std::tie(of.globs, of.excluded_globs, of.threads, of.max_instances);
  };
  const auto is_same = [](const GroupSpec& x, const GroupSpec& y) {
    return x.domain == y.domain && x.signature == y.signature;
  };
  return selection(a.spec->config) == selection(b.spec->config) &&
         std::ranges::equal(a.layout->groups, b.layout->groups, is_same) &&
         RowFormat(*a.layout) == RowFormat(*b.layout);
}

class ChargingSource final : public CountSource {
 public:
  explicit ChargingSource(pmu::DescriptorBudget& kernel) : budget_(kernel), groups_(kernel) {}
  ~ChargingSource() override { budget_.ReturnFromBpf(taken_); }

  std::unique_ptr<Change> Prepare(Round& round) override {
    const bool is_new_layout = round.target.layout != surveyed_.layout;
    const bool has_failed = loaded_ != nullptr && !loaded_->program().failure().ok();
    const bool must_load = loaded_ == nullptr || has_failed
                               ? is_new_layout || round.is_retry
                               : loaded_->needs_replacing() ||
                                     (is_new_layout && !CanShareProgram(surveyed_, round.target));
    if (must_load) Load(round);
    surveyed_ = round.target;
    auto change = std::make_unique<ChargingChange>(*this);
    change->tracker = loaded_;
    change->refusal = refusal_;
    change->must_restart = must_load || is_new_layout;
    if (loaded_ != nullptr && (must_load || !has_failed)) change->scan = loaded_->Scan(round);
    const std::size_t for_groups = groups_.Survey(round, /*are_wanted=*/loaded_ != nullptr);
    change->descriptors = loaded_ != nullptr ? for_groups + ChargeProgram::kDescriptors : 0;
    return change;
  }

  // One interrupt charges all groups, so it reads the bundles that are not wanted too.
  void Read(Sink& sink) override {
    if (live_ == nullptr) return;
    groups_.Settle(live_->program());
    FollowInstances(sink);
    live_->instances().Read(groups_.has_lost_cpu(), sink.at.now);
  }

  void AddHealth(const SpecAndLayout& target, TargetHealth& health) const override {
    const Reason failure = live_ != nullptr ? live_->program().failure() : live_refusal_;
    if (live_ == nullptr || !failure.ok()) return health.AddLeftOut({failure, 0});
    std::vector<BundleHealth> of_groups(target.spec->config.bundles.size());
    groups_.AddProblems(of_groups);
    live_->instances().AddHealth(of_groups, health);
    health.AddLeftOut({groups_.problem(), 0});
    health.AddLeftOut(live_->LeftOut());
    health.AddLeftOut(
        {{Cause::kNothingSelected,
          "the target selects no CPU that has this bundle's events; check exclude_cpus"},
         0});
    health.missed_switches = groups_.missed_switches();
  }

  void End(Sink& sink) override {
    CpuGroups::Opened none;
    if (live_ != nullptr) SwitchTo(ended_, none, sink);
  }

 private:
  struct ChargingChange final : Change {
    explicit ChargingChange(ChargingSource& of) : source(of) {}

    bool Open(const Round& round, std::size_t share) override {
      groups = source.groups_.Open(round, share - std::min(share, ChargeProgram::kDescriptors));
      must_restart |= !groups.changes.empty();
      return true;
    }

    void FreeCounters(Sink& /*sink*/) override { groups.changes.DisableRetiring(); }

    void Commit(Sink& sink) override {
      if (must_restart) {
        source.SwitchTo(tracker, groups, sink);
      } else if (scan.has_found) {
        source.Read(sink);
      }
      source.groups_.set_problem(groups.changes.left_out.gravest());
      source.live_refusal_ = refusal;
      if (source.live_ == nullptr) return;
      if (must_restart)
        source.live_->instances().SetGroups(sink.target,
                                            source.groups_.OpenSpecs(*sink.target.layout));
      if (scan.commit) scan.commit(sink);
      source.FollowInstances(sink);
    }

    ChargingSource& source;
    std::shared_ptr<Tracker> tracker;  // Null if it was refused. After a restart, the old one.
    Tracker::Findings scan;
    CpuGroups::Opened groups;
    bool must_restart = false;
  };

  void Load(const Round& round) {
    if (taken_ == 0 && !budget_.TakeForBpf(ChargeProgram::kDescriptors)) {
      refusal_ = {Cause::kDescriptors, "a BPF program takes ", ChargeProgram::kDescriptors,
                  " file descriptors, and all BPF programs together may use only a quarter of "
                  "the limit. Raise the limit (LimitNOFILE, ulimit -n), or merge targets"};
      return;
    }
    taken_ = ChargeProgram::kDescriptors;
    RowFormat format(*round.target.layout);
    absl::StatusOr<std::unique_ptr<Tracker>> tracker =
        round.target.layout->kind->selector == TargetKind::Selector::kProcesses
            ? TrackProcesses(round, std::move(format), loaded_.get())
            : TrackCgroups(round, std::move(format));
    refusal_ = Reason::Of(tracker.status());
    loaded_ = tracker.ok() ? *std::move(tracker) : nullptr;
    if (loaded_ == nullptr) budget_.ReturnFromBpf(std::exchange(taken_, 0));
  }

  // Swaps `next` with the live tracker. The groups change hands first, since nothing is counted
  // while they do. The old rows can wait.
  void SwitchTo(std::shared_ptr<Tracker>& next, CpuGroups::Opened& opened, Sink& sink) {
    const bool had_lost_cpu = groups_.has_lost_cpu();
    const Reasons lost = groups_.HandOver(opened, live_ != nullptr ? &live_->program() : nullptr,
                                          next != nullptr ? &next->program() : nullptr);
    sink.AddGaps(lost);
    if (live_ != nullptr) {
      // The instances that have just appeared have counted under the old layout.
      Sink old = sink.Under(live_->instances().target());
      FollowInstances(old);
      live_->instances().Read(had_lost_cpu || !lost.empty(), sink.at.now);
      live_->instances().Detach(sink.at.now);
      sink.AddGaps({live_->program().failure(), 1});
    }
    live_.swap(next);
  }

  void FollowInstances(Sink& sink) {
    live_->Follow(sink);
    live_->instances().Update(sink);
  }

  pmu::DescriptorBudget& budget_;
  CpuGroups groups_;

  // To prepare with.
  std::size_t taken_ = 0;  // Of the budget, for the program. One that it replaces uses the reserve.
  SpecAndLayout surveyed_;
  std::shared_ptr<Tracker> loaded_;  // Null if it was refused.
  Reason refusal_;

  // To read with.
  std::shared_ptr<Tracker> live_;
  Reason live_refusal_;
  std::shared_ptr<Tracker> ended_;  // It is slow to unload, so it goes with this source.
};

}  // namespace

std::unique_ptr<CountSource> MakeBpfSource(const SourceContext& context) {
  return std::make_unique<ChargingSource>(context.kernel);
}

}  // namespace exporter
