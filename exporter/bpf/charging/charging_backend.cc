#include "absl/strings/str_cat.h"
#include "exporter/bpf/bpf_backend.h"
#include "exporter/bpf/charging/cpu_groups.h"
#include "exporter/bpf/charging/tracker.h"

namespace exporter {
namespace {

bool SelectsTheSame(const TargetConfig& a, const TargetConfig& b) {
  return a.globs == b.globs && a.excluded_globs == b.excluded_globs && a.threads == b.threads;
}

// Whether one program serves both. Its rows are laid out for the groups, and its maps sized by the
// limit.
bool CanShareProgram(const SpecAndLayout& a, const SpecAndLayout& b) {
  const auto is_same = [](const GroupSpec& x, const GroupSpec& y) {
    return x.domain == y.domain && x.signature == y.signature;
  };
  return SelectsTheSame(a.spec->config, b.spec->config) &&
         a.spec->config.max_instances == b.spec->config.max_instances &&
         std::ranges::equal(a.layout->groups, b.layout->groups, is_same) &&
         RowFormat(*a.layout) == RowFormat(*b.layout);
}

class ChargingBackend final : public BpfBackend {
 public:
  explicit ChargingBackend(pmu::DescriptorBudget& kernel) : budget_(kernel), groups_(kernel) {}
  ~ChargingBackend() override { budget_.ReturnFromBpf(taken_); }

  std::size_t Survey(const DiscoveryRound& round) override PMU_REQUIRES(change_mutex) {
    is_new_layout_ = round.target.layout != surveyed_.layout;
    const bool has_failed = prepared_ != nullptr && !prepared_->program().failure().ok();
    const bool must_load = prepared_ == nullptr || has_failed
                               ? is_new_layout_ || round.is_retry
                               : prepared_->needs_replacing() ||
                                     (is_new_layout_ && !CanShareProgram(surveyed_, round.target));
    if (must_load) Load(round);
    surveyed_ = round.target;
    is_new_tracker_ = must_load;
    has_found_ = prepared_ != nullptr && (must_load || !has_failed) && prepared_->Scan(round);
    const std::size_t for_groups = groups_.Survey(round, /*are_wanted=*/prepared_ != nullptr);
    return prepared_ != nullptr ? for_groups + ChargeProgram::kDescriptors : 0;
  }

  absl::Status refusal() const override PMU_REQUIRES(change_mutex) { return refusal_; }

  bool Prepare(const DiscoveryRound& round, std::size_t descriptors) override
      PMU_REQUIRES(change_mutex) {
    groups_.Prepare(round, descriptors - std::min(descriptors, ChargeProgram::kDescriptors));
    return MustRestart() || has_found_;
  }

  void DisableRetiring(bool is_removed) override PMU_REQUIRES(change_mutex, scrape_mutex) {
    groups_.DisableRetiring(is_removed);
  }

  void Commit(const SpecAndLayout& target, SeriesStore& store, pmu::Nanos now) override
      PMU_REQUIRES(change_mutex, scrape_mutex) {
    if (MustRestart()) {
      SwitchTo(prepared_, store, now);
      if (live_ != nullptr) live_->instances().SetGroups(target, groups_.OpenSpecs(*target.layout));
    } else if (has_found_) {
      Read({}, store, now);
    }
    groups_.CommitProblem();
    live_refusal_ = refusal_;
    if (live_ == nullptr) return;
    live_->Commit(now);
    // The target ends the change itself if Prepare has announced one.
    if (FollowInstances(store, now) && !MustRestart() && !has_found_) store.EndChange(now);
  }

  void EndAll(SeriesStore& store, pmu::Nanos now) override
      PMU_REQUIRES(change_mutex, scrape_mutex) {
    SwitchTo(nullptr, store, now);
  }

  void CloseRetired() override PMU_REQUIRES(change_mutex) {
    retired_ = nullptr;
    groups_.CloseRetired();
  }

  // One interrupt charges all groups, so it reads the bundles that are not wanted too.
  void Read(const BundleChoice& /*wanted*/, SeriesStore& store, pmu::Nanos now) override
      PMU_REQUIRES(scrape_mutex) {
    if (live_ == nullptr) return;
    groups_.Settle(live_->program());
    if (FollowInstances(store, now)) store.EndChange(now);
    live_->instances().Read(groups_.has_lost_cpu());
  }

  TargetHealth Health(const SpecAndLayout& target) const override PMU_REQUIRES(scrape_mutex) {
    const absl::Status failure = live_ != nullptr ? live_->program().failure() : live_refusal_;
    if (live_ == nullptr || !failure.ok())
      return HealthSum(target, {.problem = failure}).Finish("");
    BundleHealth left_out = live_->LeftOut();
    left_out.Add(live_->instances().PastTheLimits());
    if (!groups_.problem().ok()) left_out.problem = groups_.problem();
    HealthSum sum(target, left_out);
    std::vector<BundleHealth> of_groups(target.spec->config.bundles.size());
    groups_.AddProblems(of_groups);
    live_->instances().AddHealth(of_groups, sum);
    TargetHealth health =
        sum.Finish("the target selects no CPU that has this bundle's events; check exclude_cpus");
    health.missed_switches = groups_.missed_switches();
    return health;
  }

 private:
  void Load(const DiscoveryRound& round) PMU_REQUIRES(change_mutex) {
    const TargetConfig& config = round.target.spec->config;
    const bool carries_on = prepared_ != nullptr && SelectsTheSame(surveyed_.spec->config, config);
    if (taken_ == 0 && !budget_.TakeForBpf(ChargeProgram::kDescriptors)) {
      refusal_ = pmu::Problem(
          pmu::BundleStatus::kFdLimit,
          absl::StrCat("a BPF program takes ", ChargeProgram::kDescriptors,
                       " file descriptors, and all BPF programs together may use only a quarter of "
                       "the limit. Raise the limit (LimitNOFILE, ulimit -n), or merge targets"));
      return;
    }
    taken_ = ChargeProgram::kDescriptors;
    RowFormat format(*round.target.layout);
    absl::StatusOr<std::unique_ptr<Tracker>> tracker =
        config.scope == Scope::kProcess
            ? TrackProcesses(round, std::move(format), carries_on ? prepared_.get() : nullptr)
            : TrackCgroups(round, std::move(format));
    refusal_ = tracker.status();
    prepared_ = tracker.ok() ? *std::move(tracker) : nullptr;
    if (prepared_ == nullptr) budget_.ReturnFromBpf(std::exchange(taken_, 0));
  }

  bool MustRestart() const PMU_REQUIRES(change_mutex) {
    return is_new_tracker_ || is_new_layout_ || groups_.has_changes();
  }

  // The groups change hands first, since nothing is counted while they do. The old rows can wait.
  void SwitchTo(std::shared_ptr<Tracker> next, SeriesStore& store, pmu::Nanos now)
      PMU_REQUIRES(change_mutex, scrape_mutex) {
    const bool had_lost_cpu = groups_.has_lost_cpu();
    const Gap gap = groups_.HandOver(live_ != nullptr ? &live_->program() : nullptr,
                                     next != nullptr ? &next->program() : nullptr);
    store.gaps().Add(gap, now);
    if (live_ != nullptr) {
      FollowInstances(store, now);
      // The old tracker is about to go, so the cgroups that it missed are kept as a gap.
      if (const BundleHealth lost = live_->LeftOut(); lost.missing > 0 && live_->needs_replacing())
        store.gaps().Add({lost.missing, lost.problem}, now);
      live_->instances().Read(had_lost_cpu || gap.instances > 0);
      live_->instances().Detach(now);
      if (const absl::Status failure = live_->program().failure(); !failure.ok())
        store.gaps().Add({1, failure}, now);
    }
    retired_ = std::exchange(live_, std::move(next));
  }

  // Returns whether any instance has started or ended.
  bool FollowInstances(SeriesStore& store, pmu::Nanos now) PMU_REQUIRES(scrape_mutex) {
    live_->Follow(store.gaps(), now);
    return live_->instances().Update(store, now);
  }

  pmu::DescriptorBudget& budget_;
  std::size_t taken_ = 0;  // Of the budget, for the program. One that it replaces uses the reserve.
  CpuGroups groups_;

  SpecAndLayout surveyed_ ABSL_GUARDED_BY(change_mutex);
  std::shared_ptr<Tracker> prepared_ ABSL_GUARDED_BY(change_mutex);  // Null if it was refused.
  std::shared_ptr<Tracker> retired_ ABSL_GUARDED_BY(change_mutex);
  absl::Status refusal_ ABSL_GUARDED_BY(change_mutex);
  bool is_new_layout_ ABSL_GUARDED_BY(change_mutex) = false;
  bool is_new_tracker_ ABSL_GUARDED_BY(change_mutex) = false;
  bool has_found_ ABSL_GUARDED_BY(change_mutex) = false;

  std::shared_ptr<Tracker> live_ ABSL_GUARDED_BY(scrape_mutex);
  absl::Status live_refusal_ ABSL_GUARDED_BY(scrape_mutex);
};

}  // namespace

std::unique_ptr<BpfBackend> MakeBpfBackend(pmu::DescriptorBudget& kernel) {
  return std::make_unique<ChargingBackend>(kernel);
}

}  // namespace exporter
