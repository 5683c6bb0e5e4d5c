#include "exporter/collect/collector.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "pmu/base/text.h"
#include "pmu/base/watchdog.h"

namespace exporter {
namespace {

bool NeedsPmuCounters(const TargetConfig& target, const pmu::Machine& machine) {
  const std::vector<PmuDomain> domains = PmuDomainsFor(machine, target.scope);
  return std::any_of(target.bundles.begin(), target.bundles.end(), [&](const auto& bundle) {
    const auto plans = MakePlans(bundle, domains, {.machine = machine, .scope = target.scope});
    return std::any_of(plans.begin(), plans.end(), [](const std::shared_ptr<BundlePlan>& plan) {
      return plan != nullptr && plan->problem.ok() && plan->NeedsPmuCounters();
    });
  });
}

// The kernel places the groups of CPUs and cgroups before those of threads, and never rotates
// between the two.
absl::Status ExplainStarvation(const TargetConfig& starved,
                               const std::vector<TargetConfig>& targets,
                               const pmu::Machine& machine) {
  std::vector<std::string> rivals;
  for (const TargetConfig& other : targets) {
    const bool comes_first = other.scope == Scope::kCpu || other.scope == Scope::kCgroup;
    if (FollowsThreads(starved.scope) && comes_first && NeedsPmuCounters(other, machine)) {
      rivals.push_back(pmu::Quoted(other.name));
    }
  }
  std::string message = "its group opens but gets no counters. ";
  if (!rivals.empty()) {
    absl::StrAppend(&message, "The target ", pmu::JoinWords(rivals, "or"),
                    " holds them, as the kernel serves CPUs before threads: give it fewer bundles, "
                    "or put the thread's CPUs in its exclude_cpus");
  } else {
    absl::StrAppend(&message, "Another program holds them; counting resumes when it ends");
  }
  if (pmu::ReadNumber(machine.roots.proc + "/sys/kernel/nmi_watchdog", 0) != 0) {
    absl::StrAppend(&message,
                    ". The NMI watchdog has one too: sysctl kernel.nmi_watchdog=0 frees it");
  }
  return pmu::Problem(pmu::BundleStatus::kNotScheduled, message);
}

}  // namespace

absl::Status Collector::Configure(std::shared_ptr<const Config> config) {
  // Event tables can be slow to read, and discovery goes on meanwhile.
  std::optional<pmu::WatchedWork> work("Reading the host");
  std::vector<std::string> source_names = SourceNames();
  absl::StatusOr<Host> seen = ReadHost(*config, roots_);
  work.reset();
  PMU_RETURN_IF_ERROR(seen.status());
  const std::lock_guard changing(change_mutex_);
  source_names_ = std::move(source_names);
  auto host = std::make_shared<const Host>(*std::move(seen));
  overrides_.Reload(*config);
  GiveOrders(std::move(config), std::move(host));
  return absl::OkStatus();
}

void Collector::GiveOrders(std::shared_ptr<const Config> config, std::shared_ptr<const Host> host) {
  const pmu::WatchedWork work("A change of configuration");
  tester_.ClearCache();
  const std::set<std::string> stopped = overrides_.Stopped();
  std::vector<TargetUpdate> steps;
  RegionSetting regions{.probes = &probes_};
  for (const TargetConfig& wanted : overrides_.targets()) {
    const auto old = std::find_if(targets_.begin(), targets_.end(), [&](const auto& target) {
      const TargetConfig& had = target->orders().config;
      return had.name == wanted.name && had.scope == wanted.scope;
    });
    steps.push_back(
        {old != targets_.end() ? *old : std::make_shared<Target>(),
         std::make_shared<const TargetSpec>(TargetSpec{
             .config = wanted,
             .stopped = stopped,
             .raw_counts = config->raw_counts,
             .starvation = ExplainStarvation(wanted, overrides_.targets(), *host->machine),
             .regions = regions})});
    if (wanted.scope == Scope::kRegion) regions.earlier.emplace_back(wanted.name, wanted.threads);
  }
  Apply(steps, std::move(config), std::move(host));
  const std::lock_guard lock(mutex_);
  std::erase_if(last_tables_,
                [&](const auto& entry) { return !stopped.contains(entry.first.second); });
}

absl::Status Collector::SetStopped(const std::vector<std::string>& names, bool is_stopped) {
  std::unique_lock changing(change_mutex_);
  PMU_RETURN_IF_ERROR(overrides_.SetStopped(names, is_stopped));
  if (is_stopped) {
    const std::lock_guard lock(mutex_);
    ReadGroups();
    for (TargetReport& target : Present(TimeRange::kSinceReset).targets) {
      for (BundleReport& report : target.bundles)
        last_tables_[{target.name, report.bundle->name}] = std::move(report.tables);
    }
  }
  GiveOrders(config_, host_);
  changing.unlock();
  // `stop` returns only once the PMU is free. Discovery and reloads need not wait for that.
  if (is_stopped) kernel_.AwaitClosed();
  return absl::OkStatus();
}

absl::Status Collector::Reset(const std::vector<std::string>& names) {
  const absl::StatusOr<std::set<std::string>> bundles = BundlesInUse(names);
  PMU_RETURN_IF_ERROR(bundles.status());
  const std::lock_guard lock(mutex_);
  ReadGroups();
  for (const auto& target : targets_) target->Reset(*bundles);
  std::erase_if(last_tables_,
                [&](const auto& entry) { return bundles->contains(entry.first.second); });
  read_at_.reset();
  return absl::OkStatus();
}

absl::Status Collector::SetBundles(const std::vector<std::string>& names,
                                   const std::string& target) {
  const std::lock_guard changing(change_mutex_);
  PMU_RETURN_IF_ERROR(overrides_.SetBundles(*config_, names, target));
  GiveOrders(config_, host_);
  return absl::OkStatus();
}

absl::StatusOr<std::set<std::string>> Collector::BundlesInUse(
    const std::vector<std::string>& names) {
  const std::lock_guard changing(change_mutex_);
  return overrides_.InUse(names);
}

void Collector::Discover(std::optional<Scope> only) {
  const std::lock_guard changing(change_mutex_);
  if (config_ == nullptr) return;
  const pmu::WatchedWork work("Discovery");
  std::vector<TargetUpdate> steps;
  steps.reserve(targets_.size());
  for (const std::shared_ptr<Target>& target : targets_) {
    steps.push_back(
        {.target = target, .is_skipped = only && target->orders().config.scope != only});
  }
  Apply(steps, config_, only ? host_ : CurrentHost());
}

// The same object as before, unless a source or a CPU came or went.
std::shared_ptr<const Host> Collector::CurrentHost() {
  if (std::vector<std::string> names = SourceNames(); names != source_names_) {
    source_names_ = std::move(names);
    // Tables that were spoilt since the last reload are no reason to stop.
    if (absl::StatusOr<Host> host = ReadHost(*config_, roots_); host.ok()) {
      return std::make_shared<const Host>(*std::move(host));
    }
  }
  if (pmu::ReadOnlineCpus(roots_) == host_->topology.online) return host_;
  return std::make_shared<const Host>(Host{host_->machine, pmu::ReadTopology(*host_->machine)});
}

std::vector<std::string> Collector::SourceNames() const {
  return pmu::ListDirectory(roots_.sys + "/bus/event_source/devices");
}

void Collector::Apply(const std::vector<TargetUpdate>& steps, std::shared_ptr<const Config> config,
                      std::shared_ptr<const Host> host) {
  const Target::Context context{kernel_, tester_, *host, host != host_};
  std::vector<Target::Change> changes;
  std::vector<std::shared_ptr<Target>> targets;
  for (const TargetUpdate& step : steps) {
    changes.push_back(step.is_skipped ? Target::Change{}
                                      : step.target->Prepare(step.orders, context));
    targets.push_back(step.target);
  }
  tester_.CloseTestGroups();

  // Declared last, so that what is done with gets closed after the lock is released.
  const std::lock_guard lock(mutex_);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (!steps[i].is_skipped) targets[i]->Commit(changes[i], kernel_);
  }
  const Deadline deadline = In(packet_waits_.in_commit);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (steps[i].is_skipped) continue;
    targets[i]->FinishCommit(changes[i], deadline);
    targets[i]->Report();
    if (config != config_) targets[i]->ForgetOtherBundles();
    if (steps[i].orders != nullptr) read_at_.reset();
  }
  targets_.swap(targets);
  config_ = std::move(config);
  host_ = std::move(host);
}

std::shared_ptr<const Snapshot> Collector::Read(TimeRange span, pmu::Nanos asked_at) {
  const std::lock_guard lock(mutex_);
  // A reading that began while this caller waited its turn is new enough for any interval.
  if (!read_at_ || asked_at - *read_at_ >= config_->min_interval) ReadGroups();
  std::shared_ptr<const Snapshot>& kept = snapshots_.at(static_cast<std::size_t>(span));
  if (kept == nullptr) kept = std::make_shared<const Snapshot>(Present(span));
  return kept;
}

void Collector::ReadGroups() {
  const pmu::WatchedWork work("Reading the counters");
  read_at_ = kernel_.Now();
  snapshots_ = {};
  for (const auto& target : targets_) target->RequestPackets();
  const Deadline deadline = In(packet_waits_.in_scrape);
  for (const auto& target : targets_) target->ReadCounters(kernel_);
  for (const auto& target : targets_) target->FinishReading(deadline, config_->window);
}

Snapshot Collector::Present(TimeRange span) {
  Snapshot snapshot{.host = host_, .window = config_->window};
  for (const auto& target : targets_) {
    TargetReport& report = snapshot.targets.emplace_back(target->Report());
    target->AddFigures(span, report);
    if (span == TimeRange::kWindow) continue;
    for (BundleReport& bundle : report.bundles) {
      const auto last = last_tables_.find({report.name, bundle.bundle->name});
      if (bundle.status == pmu::BundleStatus::kStopped && last != last_tables_.end())
        bundle.tables = last->second;
    }
  }
  return snapshot;
}

Snapshot Collector::Describe() {
  const std::lock_guard lock(mutex_);
  Snapshot snapshot{.host = host_, .window = config_->window};
  for (const auto& target : targets_)
    target->AddPlans(snapshot.targets.emplace_back(target->Report()));
  return snapshot;
}

void Collector::SetPacketWaits(PacketWaits waits) {
  const std::lock_guard lock(mutex_);
  packet_waits_ = waits;
}

std::shared_ptr<const Config> Collector::config() const {
  const std::lock_guard lock(mutex_);
  return config_;
}

}  // namespace exporter
