#include "exporter/bpf/charging/charge_loader.h"
#include "exporter/bpf/charging/cpu_groups.h"
#include "exporter/bpf/charging/tracker.h"

namespace exporter {
namespace {

class ChargingSource final : public CountSource {
 public:
  explicit ChargingSource(const SourceContext& context)
      : loader_(static_cast<ChargeLoader*>(context.bpf)), groups_(context.kernel) {}

  std::unique_ptr<Change> Prepare(Round& round) override {
    const std::string& name = round.target.spec->config.name;
    const std::shared_ptr<ChargeAccount> account = loader_->AccountOf(name);
    const bool is_new_account =
        account.get() != (tracker_ != nullptr ? &tracker_->account() : nullptr);
    if (is_new_account) tracker_ = MakeTracker(round, account);
    auto change = std::make_unique<ChargingChange>(*this);
    change->tracker = tracker_;
    change->refusal = loader_->RefusalOf(name);
    change->must_restart = is_new_account || layout_ != round.target.layout;
    layout_ = round.target.layout;
    if (account != nullptr && (is_new_account || account->failure().ok()))
      change->scan = tracker_->Scan(round);
    change->for_program = account != nullptr && account->index() == 0 ? kDescriptorsOfBpf : 0;
    change->descriptors =
        groups_.Survey(round, /*are_wanted=*/account != nullptr) + change->for_program;
    return change;
  }

  // One interrupt charges all groups, so it reads the bundles that are not wanted too.
  void Read(Sink& sink) override {
    if (live_ == nullptr) return;
    groups_.Settle(live_->account());
    FollowInstances(sink);
    live_->instances().Read(groups_.has_lost_cpu(), sink.at.now);
  }

  void AddHealth(const SpecAndLayout& target, TargetHealth& health) const override {
    const Reason failure = live_ != nullptr ? live_->account().failure() : live_refusal_;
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
    if (live_ != nullptr) SwitchTo(ended_, {}, sink);
  }

 private:
  struct ChargingChange final : Change {
    explicit ChargingChange(ChargingSource& of) : source(of) {}

    bool Open(const Round& round, std::size_t share) override {
      groups = source.groups_.Open(round, share - std::min(share, for_program));
      must_restart |= !groups.empty();
      return true;
    }

    void FreeCounters(Sink& /*sink*/) override { groups.DisableRetiring(); }

    void Commit(Sink& sink) override {
      if (must_restart) {
        source.SwitchTo(tracker, groups, sink);
      } else if (scan.has_found) {
        source.Read(sink);
      }
      source.groups_.set_problem(groups.left_out.gravest());
      source.live_refusal_ = refusal;
      if (source.live_ == nullptr) return;
      if (must_restart)
        source.live_->instances().SetGroups(sink.target,
                                            source.groups_.OpenSpecs(*sink.target.layout),
                                            source.groups_.is_charging());
      if (scan.commit) scan.commit(sink);
      source.FollowInstances(sink);
    }

    ChargingSource& source;
    std::shared_ptr<Tracker> tracker;  // Null if it was refused. After a restart, the old one.
    Tracker::Findings scan;
    InstanceChanges groups;
    Reason refusal;
    std::size_t for_program = 0;  // Of the descriptors. The first account stands for all.
    bool must_restart = false;
  };

  std::shared_ptr<Tracker> MakeTracker(const Round& round,
                                       const std::shared_ptr<ChargeAccount>& account) const {
    if (account == nullptr) return nullptr;
    return account->spec().subject == kChargeProcesses
               ? TrackProcesses(round, account, tracker_.get())
               : TrackCgroups(round, account);
  }

  // Swaps `next` with the live tracker. The groups change hands first, since nothing is counted
  // while they do. The old rows can wait.
  void SwitchTo(std::shared_ptr<Tracker>& next, const InstanceChanges& opened, Sink& sink) {
    const bool had_lost_cpu = groups_.has_lost_cpu();
    const Reasons lost = groups_.HandOver(opened, live_ != nullptr ? &live_->account() : nullptr,
                                          next != nullptr ? &next->account() : nullptr);
    sink.AddGaps(lost);
    if (live_ != nullptr) {
      // The instances that have just appeared have counted under the old layout.
      Sink old = sink.Under(live_->instances().target());
      FollowInstances(old);
      live_->instances().Read(had_lost_cpu || !lost.empty(), sink.at.now);
      live_->instances().Detach(sink.at.now);
      sink.AddGaps({live_->account().failure(), 1});
    }
    live_.swap(next);
  }

  void FollowInstances(Sink& sink) {
    live_->Follow(sink);
    live_->instances().Update(sink);
  }

  const ChargeLoader* const loader_;
  CpuGroups groups_;

  // To prepare with.
  std::shared_ptr<const GroupLayout> layout_;
  std::shared_ptr<Tracker> tracker_;  // Null if BPF was refused.

  // To read with.
  std::shared_ptr<Tracker> live_;
  Reason live_refusal_;
  std::shared_ptr<Tracker> ended_;  // It is slow to unload, so it goes with this source.
};

}  // namespace

std::unique_ptr<CountSource> MakeBpfSource(const SourceContext& context) {
  return std::make_unique<ChargingSource>(context);
}

}  // namespace exporter
