#include "exporter/collect/collector.h"

#include "absl/strings/str_cat.h"
#include "exporter/bpf/bpf_backend.h"
#include "exporter/bpf/cgroup_backend.h"
#include "exporter/regions/region_backend.h"
#include "pmu/base/text.h"
#include "pmu/base/watchdog.h"

namespace exporter {

absl::Status Collector::Configure(std::shared_ptr<const Config> config) {
  // The host is read before the lock is taken, so slow event tables do not hold up discovery.
  absl::StatusOr<Host> host = ReadHost(*config, roots_);
  PMU_RETURN_IF_ERROR(host.status());
  const absl::MutexLock lock(&change_mutex);
  if (config->start_check) start_check_.Run(*host);
  overrides_.Reload(*config);
  ApplySpecs(std::move(config), std::make_shared<const Host>(*std::move(host)));
  return absl::OkStatus();
}

void Collector::Discover(Targets which) {
  const bool is_for_all = which == Targets::kAll;
  const absl::MutexLock lock(&change_mutex);
  if (committed_.config == nullptr) return;
  const pmu::WatchedWork work("discovery");
  Setup next = committed_;
  BeginRound(*next.host);
  if (is_for_all) next.host = RefreshHost(next.host, *next.config);
  if (is_for_all && start_check_.IsDueAgain(*next.host)) {
    auto host = std::make_shared<Host>(*next.host);
    start_check_.Run(*host);
    next.host = std::move(host);
  }
  std::vector<std::shared_ptr<Target>> surveyed;
  CounterClaims claims;
  for (const std::shared_ptr<Target>& target : next.targets) {
    if (!is_for_all && !target->uses_probe()) {
      target->AddClaims(claims, *next.host);
      continue;
    }
    target->Survey(nullptr, {tester_, *next.host, next.host != committed_.host, Now()}, claims);
    surveyed.push_back(target);
  }
  FinishChange(next, surveyed, /*has_new_specs=*/false);
}

// A target's descriptors are freed only after the commit, so those that it gives up go to the other
// targets in a second round.
void Collector::FinishChange(const Setup& next,
                             const std::vector<std::shared_ptr<Target>>& surveyed,
                             bool has_new_specs) {
  const bool is_short = Prepare(next, surveyed);
  Commit(next, surveyed, has_new_specs, /*is_interim=*/is_short);
  if (is_short) {
    CounterClaims claims;
    for (const std::shared_ptr<Target>& target : next.targets)
      target->Survey(nullptr, {tester_, *next.host, false, Now(), /*must_retry=*/true}, claims);
    Prepare(next, next.targets);
    Commit(next, next.targets, /*has_new_specs=*/false, /*is_interim=*/false);
  }
  BeginRound(*next.host);  // What the tester saw before the commit no longer holds.
  for (const std::shared_ptr<Target>& target : next.targets)
    target->WatchCrowdedSites({tester_, *next.host});
}

OwnGroups Collector::GroupsOf(const Setup& setup, const Host& host) const {
  OwnGroups groups{.rotation = host.machine->cores[0].source.rotation};
  for (const std::shared_ptr<Target>& target : setup.targets)
    groups.Add(*target->prepared().layout);
  return groups;
}

void Collector::BeginRound(const Host& host) { tester_.BeginRound(GroupsOf(committed_, host)); }

// Returns whether a target could not get its share of the descriptors, or holds more than that.
bool Collector::Prepare(const Setup& next, const std::vector<std::shared_ptr<Target>>& surveyed) {
  std::vector<std::size_t> wants;
  bool has_regions = false;
  for (const std::shared_ptr<Target>& target : next.targets) {
    wants.push_back(target->wanted_descriptors());
    has_regions |= target->uses_probe();
  }
  const std::size_t for_sockets =
      has_regions ? budgeted_kernel_.RoomForSockets(probes_.Get().refusals.size()) : 0;
  const std::vector<std::size_t> shares =
      pmu::ShareFairly(budgeted_kernel_.budget() - for_sockets, wants);
  const std::size_t refusals_before = budgeted_kernel_.refusals();
  bool is_short = false;
  for (std::size_t i = 0; i < shares.size(); ++i) {
    if (pmu::Contains(surveyed, next.targets[i])) next.targets[i]->Prepare(shares[i]);
    is_short |= next.targets[i]->granted_descriptors() > shares[i];
  }
  return is_short || budgeted_kernel_.refusals() != refusals_before;
}

// Gives every target a new spec, from the configuration and the commands' overrides.
void Collector::ApplySpecs(std::shared_ptr<const Config> config, std::shared_ptr<const Host> host) {
  const pmu::WatchedWork work("a change of configuration");
  tester_.ClearCache();
  BeginRound(*host);
  Setup next{std::move(config), std::move(host)};
  const auto all_targets = std::make_shared<const std::vector<TargetConfig>>(overrides_.targets());
  const std::set<std::string> stopped = overrides_.Stopped();
  CounterClaims claims;
  for (const TargetConfig& target : *all_targets) {
    TargetSpec spec{.config = target,
                    .all_targets = all_targets,
                    .stopped_bundles = stopped,
                    .raw_counts = next.config->raw_counts,
                    .linger = next.config->linger,
                    .probe_socket = next.config->probe_socket,
                    .starvation = ExplainStarvation(target, *all_targets, *next.host)};
    next.targets.emplace_back(FindOrMakeTarget(target))
        ->Survey(std::make_shared<const TargetSpec>(std::move(spec)),
                 {tester_, *next.host, next.host != committed_.host, Now()}, claims);
  }
  FinishChange(next, next.targets, /*has_new_specs=*/true);
  const absl::MutexLock lock(&scrape_mutex);
  std::erase_if(stopped_tables_,
                [&](const auto& table) { return !stopped.contains(table.first.second); });
}

// A target that keeps its name, scope and backend keeps its series.
std::shared_ptr<Target> Collector::FindOrMakeTarget(const TargetConfig& config) {
  for (const std::shared_ptr<Target>& target : committed_.targets) {
    if (target->name() == config.name && target->scope() == config.scope &&
        target->uses_probe() == config.UsesProbe())
      return target;
  }
  return std::make_shared<Target>(config, MakeBackend(config), budgeted_kernel_);
}

std::unique_ptr<Backend> Collector::MakeBackend(const TargetConfig& config) {
  if (config.UsesProbe()) return MakeRegionBackend(budgeted_kernel_, probes_);
  if (config.scope == Scope::kCgroup) return MakeCgroupBackend(budgeted_kernel_);
  if (config.scope == Scope::kProcess) return MakeBpfBackend(budgeted_kernel_);
  return MakePerfBackend(budgeted_kernel_);
}

void Collector::Commit(const Setup& next, const std::vector<std::shared_ptr<Target>>& prepared,
                       bool has_new_specs, bool is_interim) {
  tester_.CloseTestGroups();
  const OwnGroups own_groups = GroupsOf(next, *next.host);
  {
    const absl::MutexLock lock(&scrape_mutex);
    // If one target's new groups ran beside another's old ones, even for a moment, the kernel could
    // put them on a counter that does not work, and leave them there.
    if (!next.host->counter_limits.empty()) {
      for (const auto& target : live_.targets)
        target->DisableRetiring(!pmu::Contains(next.targets, target));
    }
    for (const auto& target : prepared) target->Commit(own_groups);
    const Deadline deadline = In(packet_waits_.in_commit);
    for (const auto& target : prepared) {
      target->FinishCommit(deadline, is_interim);
      if (next.config != live_.config) target->DropRemovedBundles();
      if (has_new_specs) target->ForgetReadings();
    }
    live_ = next;
  }
  for (const auto& target : prepared) target->CloseRetired();
  committed_ = next;  // This closes the groups of the targets that were removed.
}

std::shared_ptr<const Snapshot> Collector::Read(TimeRange range, pmu::Nanos asked_at,
                                                const Selection& selection) {
  const absl::MutexLock lock(&scrape_mutex);
  // A reading that began while this caller waited its turn is new enough for any min_interval.
  const pmu::Nanos too_old = asked_at - live_.config->min_interval;
  for (const auto& target : live_.targets) {
    const std::optional<BundleChoice> bundles = target->Choose(selection);
    if (!bundles || target->WasReadAfter(*bundles, too_old)) continue;
    ReadTargets(selection);
    break;
  }
  if (!selection.empty()) return std::make_shared<const Snapshot>(MakeSnapshot(range, selection));
  std::shared_ptr<const Snapshot>& snapshot = snapshots_.at(static_cast<std::size_t>(range));
  if (snapshot == nullptr) snapshot = std::make_shared<const Snapshot>(MakeSnapshot(range));
  return snapshot;
}

absl::Status Collector::CheckSelection(const Selection& selection) const {
  const absl::MutexLock lock(&scrape_mutex);
  std::set<std::string> known;
  for (const auto& target : live_.targets) {
    known.insert(target->name());
    for (const auto& bundle : target->config().bundles) known.insert(bundle->name);
  }
  for (const std::string& name : selection) {
    if (known.contains(name)) continue;
    return absl::NotFoundError(
        absl::StrCat("no target or bundle in use is named ", pmu::Quoted(name),
                     pmu::DidYouMeanOneOf(name, {known.begin(), known.end()})));
  }
  return absl::OkStatus();
}

void Collector::ReadTargets(const Selection& selection) {
  const pmu::WatchedWork work("reading the counters");
  const pmu::Nanos now = Now();
  snapshots_ = {};
  std::vector<Target*> chosen;
  for (const auto& target : live_.targets) {
    if (std::optional<BundleChoice> bundles = target->Choose(selection))
      chosen.emplace_back(target.get())->BeginReading(*std::move(bundles), now);
  }
  const Deadline deadline = In(packet_waits_.in_scrape);
  for (Target* target : chosen) target->ReadCounters();
  for (Target* target : chosen) target->FinishReading(deadline, live_.config->window);
}

Snapshot Collector::MakeSnapshot(std::optional<TimeRange> range, const Selection& selection) {
  Snapshot snapshot{.host = live_.host, .window = live_.config->window};
  for (const auto& target : live_.targets) {
    const std::optional<BundleChoice> bundles = target->Choose(selection);
    if (!bundles) continue;
    TargetReport& report = snapshot.targets.emplace_back(target->Report(range, *bundles));
    if (!range || range == TimeRange::kWindow) continue;
    for (BundleReport& bundle : report.bundles) {
      const auto kept = stopped_tables_.find({report.name, bundle.bundle->name});
      if (bundle.status == pmu::BundleStatus::kStopped && kept != stopped_tables_.end())
        bundle.tables = kept->second;
    }
  }
  return snapshot;
}

Snapshot Collector::Describe() {
  const absl::MutexLock lock(&scrape_mutex);
  return MakeSnapshot(std::nullopt);
}

absl::Status Collector::SetStopped(const std::vector<std::string>& names, bool is_stopped) {
  absl::ReleasableMutexLock change_lock(&change_mutex);
  PMU_RETURN_IF_ERROR(overrides_.SetStopped(names, is_stopped));
  if (is_stopped) {
    const absl::MutexLock scrape_lock(&scrape_mutex);
    ReadTargets();
    for (TargetReport& target : MakeSnapshot(TimeRange::kSinceReset).targets) {
      for (BundleReport& report : target.bundles)
        stopped_tables_[{target.name, report.bundle->name}] = std::move(report.tables);
    }
  }
  ApplySpecs(committed_.config, committed_.host);
  change_lock.Release();
  // `stop` returns only once the PMU is free. Discovery and reloads need not wait for that.
  if (is_stopped) budgeted_kernel_.AwaitClosed();
  return absl::OkStatus();
}

absl::Status Collector::Reset(const std::vector<std::string>& names) {
  const absl::StatusOr<std::set<std::string>> bundles = BundlesInUse(names);
  PMU_RETURN_IF_ERROR(bundles.status());
  const absl::MutexLock lock(&scrape_mutex);
  ReadTargets();
  for (const auto& target : live_.targets) {
    target->Reset(*bundles);
    target->ForgetReadings();
  }
  std::erase_if(stopped_tables_,
                [&](const auto& table) { return bundles->contains(table.first.second); });
  return absl::OkStatus();
}

absl::Status Collector::SetBundles(const std::vector<std::string>& names,
                                   const std::string& target) {
  const absl::MutexLock lock(&change_mutex);
  PMU_RETURN_IF_ERROR(overrides_.SetBundles(*committed_.config, names, target));
  ApplySpecs(committed_.config, committed_.host);
  return absl::OkStatus();
}

absl::StatusOr<std::set<std::string>> Collector::BundlesInUse(
    const std::vector<std::string>& names) {
  const absl::MutexLock lock(&change_mutex);
  return overrides_.InUse(names);
}

}  // namespace exporter
