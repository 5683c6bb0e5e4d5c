#include "exporter/bpf/charging/charge_loader.h"

#include "exporter/bpf/charging/tracker.h"
#include "exporter/scheduler/scheduler_events.h"

namespace exporter {

std::unique_ptr<BpfLoader> MakeBpfLoader(pmu::DescriptorBudget& kernel) {
  return std::make_unique<ChargeLoader>(kernel);
}

ChargeLoader::Planned ChargeLoader::Describe(const Round& round, std::size_t earlier_accounts) {
  const GroupLayout& layout = *round.target.layout;
  AccountSpec spec{.format = RowFormat(layout)};
  if (const auto events = layout.reported.find(kScheduler); events != layout.reported.end())
    spec.features =
        kChargesTimes | (events->second.contains(kWaitByCulprit) ? kChargesCulprits : 0);
  Reason refusal = layout.kind->selector == TargetKind::Selector::kProcesses
                       ? DescribeProcesses(round, spec)
                       : DescribeCgroups(round, spec);
  if (spec.format.groups().size() > kChargeMaxGroups || spec.format.counts() > kChargeMaxEvents) {
    refusal.Update({Cause::kTooManyEvents, "BPF reads at most ", int{kChargeMaxEvents},
                    " events in ", int{kChargeMaxGroups},
                    " groups. Give the target fewer bundles"});
  }
  if (earlier_accounts == kChargeMaxAccounts)
    refusal.Update(
        {Cause::kBpfLimit, "BPF counts at most ", int{kChargeMaxAccounts}, " targets. Merge some"});
  return {round.target, refusal.ok() ? std::optional(spec) : std::nullopt, refusal};
}

bool ChargeLoader::CanKeepAccount(const Planned& old, const Planned& next) {
  if (!old.spec || !next.spec) return !old.spec && !next.spec;
  const auto essence = [](const Planned& of) {
    const TargetConfig& config = of.target.spec->config;
    return std::tie(config.kind, config.globs, config.excluded_globs, config.threads,
                    config.max_instances, of.spec->features, of.spec->format, of.spec->cgroup_root);
  };
  const auto is_same = [](const GroupSpec& a, const GroupSpec& b) {
    return a.domain == b.domain && a.signature == b.signature;
  };
  return essence(old) == essence(next) &&
         std::ranges::equal(old.target.layout->groups, next.target.layout->groups, is_same);
}

void ChargeLoader::Plan(std::span<const Round* const> rounds) {
  const bool has_failed = program_ != nullptr && !program_->object().failure().ok();
  bool must_load = program_ != nullptr && !has_failed && program_->needs_replacing;
  ByTarget earlier = std::exchange(planned_, {});
  std::size_t accounts = 0;
  for (const Round* round : rounds) {
    if (!WantsBpf(round->target)) continue;
    const TargetConfig& config = round->target.spec->config;
    const auto old = earlier.extract(config.name);
    const bool is_new_layout = old.empty() || old.mapped().target.layout != round->target.layout;
    Planned& next = planned_[config.name] =
        is_new_layout || round->is_retry ? Describe(*round, accounts) : old.mapped();
    accounts += next.spec ? 1 : 0;
    if (old.empty() || !CanKeepAccount(old.mapped(), next)) {
      must_load = true;
    } else if (next.spec) {
      next.account = old.mapped().account;
      next.refusal = old.mapped().refusal;
      // A target that can use events instead tries a refused program again only with a new layout.
      const bool insists =
          config.kind->lead == TargetKind::Lead::kBpf || config.method == Method::kBpf;
      must_load |= (has_failed || program_ == nullptr) &&
                   (is_new_layout || (round->is_retry && (has_failed || insists)));
    }
  }
  if (must_load || !earlier.empty()) Load(rounds);
}

void ChargeLoader::Load(std::span<const Round* const> rounds) {
  std::vector<AccountSpec> specs;
  std::vector<Planned*> owners;
  std::size_t events = 16;  // For clocks, and for what a reload may add to a target of CPUs.
  for (const Round* round : rounds) {
    for (const GroupSpec& group : round->target.layout->groups)
      events += round->target.layout->kind->CountsOnCpus() ? group.events.size() + 1 : 0;
    const auto planned = planned_.find(round->target.spec->config.name);
    if (planned == planned_.end() || !planned->second.spec) continue;
    AccountSpec& spec = specs.emplace_back(*planned->second.spec);
    if (spec.subject != kChargeProcesses) MakeRoomForCgroups(*round, spec);
    owners.push_back(&planned->second);
  }
  program_ = nullptr;
  Reason refusal = specs.empty() ? Reason() : descriptors_.Take();
  if (refusal.ok() && !specs.empty()) {
    auto loaded = ChargeProgram::Load(std::move(specs), events, rounds[0]->shared->readings(),
                                      rounds[0]->host.roots());
    refusal = Reason::Of(loaded.status());
    program_ = loaded.value_or(nullptr);
  }
  if (program_ == nullptr) descriptors_.Return();
  for (std::size_t i = 0; i < owners.size(); ++i) {
    owners[i]->refusal = refusal;
    owners[i]->account =
        program_ != nullptr ? std::make_shared<ChargeAccount>(program_, i) : nullptr;
  }
}

Reason ChargeLoader::RefusalOf(const std::string& target) const {
  return planned_.at(target).refusal;
}

std::shared_ptr<ChargeAccount> ChargeLoader::AccountOf(const std::string& target) const {
  return planned_.at(target).account;
}

}  // namespace exporter
