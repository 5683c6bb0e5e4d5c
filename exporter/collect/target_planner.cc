#include "exporter/collect/target_planner.h"

#include <algorithm>

#include "pmu/base/watchdog.h"

namespace exporter {
namespace {

// Whether anything was left out for a reason that can go away, such as a lack of privilege.
bool MayImprove(const GroupLayout& layout) {
  using pmu::BundleStatus;
  return std::ranges::any_of(layout.entries, [](const auto& entry) {
    const BundleStatus status = entry.plan->problem.status();
    return status != BundleStatus::kWrongCpu && status != BundleStatus::kStopped &&
           (status != BundleStatus::kOk || entry.plan->user_only || !entry.plan->notes.empty());
  });
}

}  // namespace

TargetChange TargetPlanner::Plan(std::shared_ptr<const TargetSpec> new_spec,
                                 const PlanningContext& context, const CounterClaims& claims) {
  pmu::NoteProgress();
  if (new_spec != nullptr) {
    // Only a lead source that reports no packets can carry on under other settings for those.
    if (target_.spec != nullptr && new_spec->config.packets != config().packets)
      sources_.resize(config().kind->lead == TargetKind::Lead::kDataplane ? 0 : 1);
    sources_ =
        MakeSources({new_spec->config, *context.host.machine, kernel_, probes_, &bpf_}, sources_);
  }
  return {live_, NextRound(std::move(new_spec), context, claims), sources_};
}

void TargetPlanner::Survey(TargetChange& change) {
  pmu::NoteProgress();
  wanted_descriptors_ = 0;
  for (const TargetSource& one : sources_) {
    std::unique_ptr<Change> prepared = one.source->Prepare(change.round);
    if (prepared == nullptr) continue;
    wanted_descriptors_ += prepared->descriptors;
    change.changes.push_back(std::move(prepared));
  }
}

void TargetPlanner::Open(TargetChange& change, std::size_t share) {
  pmu::NoteProgress();
  granted_descriptors_ = share;
  std::erase_if(change.changes, [&](const std::unique_ptr<Change>& one) {
    const std::size_t own = std::min(share, one->descriptors);
    share -= own;
    return !one->Open(change.round, own);
  });
}

Round TargetPlanner::NextRound(std::shared_ptr<const TargetSpec> new_spec,
                               const PlanningContext& context,
                               const CounterClaims& of_earlier_targets) {
  const bool is_new_spec = new_spec != nullptr;
  if (is_new_spec) {
    target_.spec = std::move(new_spec);
    retry_pause_ = retry_at_ = {};
  }
  const bool is_retry = IsRetryDue(context.now) || context.must_retry;
  const bool is_retest =
      is_retry && (live_->TakeRetestRequest() || (!is_new_spec && MayHaveMoreRoom(context)));
  if (is_retest) context.tester.ClearCache();
  const bool has_new_claims = claims_signature_ != of_earlier_targets.signature();
  claims_signature_ = of_earlier_targets.signature();
  if (is_new_spec || context.is_new_host || is_retest || has_new_claims ||
      (is_retry && MayImprove(*target_.layout))) {
    GroupLayout layout =
        MakeLayout(target_.spec->config, target_.spec->stopped_bundles, context.host,
                   context.tester, of_earlier_targets, *target_.spec->all_targets);
    // Sources compare layouts by address, so keeping an equal one leaves the instances untouched.
    if (is_new_spec || layout.Signature() != target_.layout->Signature()) {
      target_.layout = std::make_shared<const GroupLayout>(std::move(layout));
      watches_.reset();
    }
  }
  return {target_,     context.host, context.tester, context.now,
          is_new_spec, is_retry,     &context.shared};
}

void TargetPlanner::WatchCrowdedSites(const PlanningContext& context) {
  if (watches_) return;
  watches_.emplace();
  const GroupLayout& layout = *target_.layout;
  for (const auto& [domain, site] : layout.crowded_sites) {
    const bool has_starved_bundle = std::ranges::any_of(layout.entries, [](const auto& entry) {
      return entry.plan->problem.status() == pmu::BundleStatus::kNotScheduled;
    });
    // Counting the free counters interrupts the CPU. An optional counter is not worth that on a CPU
    // that must be quiet.
    if (!has_starved_bundle && site.cpu >= 0 && !context.host.spare_cpus.contains(site.cpu))
      continue;
    // A unit's free counters cannot be counted, so its watch gets no CPU and always says yes.
    const int cpu = layout.kind->CountsOnUnits() ? -1 : site.cpu;
    watches_->try_emplace(cpu, context.tester, context.host, cpu);
  }
}

bool TargetPlanner::MayHaveMoreRoom(const PlanningContext& context) {
  bool has_grown = false;
  if (!watches_) return false;
  for (auto& [cpu, watch] : *watches_)
    has_grown |= watch.MayHaveGrown(context.tester, context.host, cpu);
  return has_grown;
}

bool TargetPlanner::IsRetryDue(pmu::Nanos now) {
  if (now < retry_at_) return false;
  retry_pause_ = std::clamp<pmu::Nanos>(retry_pause_ * 2, std::chrono::milliseconds(250),
                                        std::chrono::seconds(10));
  retry_at_ = now + retry_pause_;
  return true;
}

}  // namespace exporter
