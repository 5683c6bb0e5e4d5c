#include "exporter/collect/collector.h"

#include "pmu/base/status.h"
#include "pmu/base/text.h"
#include "pmu/base/watchdog.h"

namespace exporter {
namespace {

Reason WhyOverdue(pmu::Nanos round_so_far) {
  constexpr std::chrono::seconds kLongestRound(8);
  if (round_so_far < kLongestRound) return {};
  return {Cause::kDiscoveryOverdue, "a round of discovery has been under way for over ",
          kLongestRound.count(),
          " s, so new instances are not being found. To see what it waits for, run: "
          "ps -Lo comm,wchan -C pmu_exporter"};
}

}  // namespace

absl::Status Collector::Configure(std::shared_ptr<const Config> config) {
  // The host is read before the lock is taken, so slow event tables do not hold up discovery.
  PMU_ASSIGN_OR_RETURN(Host host, ReadHost(*config, roots_));
  const absl::MutexLock lock(&change_mutex_);
  if (config->start_check) start_check_.Run(host);
  overrides_.Reload(*config);
  ApplySpecs({std::move(config), std::make_shared<const Host>(std::move(host))});
  return absl::OkStatus();
}

void Collector::Discover(Targets which) {
  const bool is_for_all = which == Targets::kAll;
  if (is_for_all) discovering_since_ = Now();
  const absl::MutexLock lock(&change_mutex_);
  if (committed_.config != nullptr) {
    const pmu::WatchedWork work("discovery");
    PreparedChange change{committed_, planners_};
    std::shared_ptr<const Host>& host = change.setup.host;
    tester_.BeginRound(GroupsOf(planners_, *host));
    if (is_for_all) host = RefreshHost(host, *change.setup.config);
    if (is_for_all && start_check_.IsDueAgain(*host)) {
      auto checked = std::make_shared<Host>(*host);
      start_check_.Run(*checked);
      host = std::move(checked);
    }
    Survey(change, {tester_, *host, shared_, host != committed_.host, Now()}, {}, which);
    Finish(std::move(change));
  }
  if (is_for_all) discovering_since_ = pmu::Nanos::max();
}

// Gives every target a new spec, from the configuration and the commands' overrides.
void Collector::ApplySpecs(const Setup& next) {
  const pmu::WatchedWork work("a change of configuration");
  tester_.ClearCache();
  tester_.BeginRound(GroupsOf(planners_, *next.host));
  PreparedChange change{.setup = next, .has_new_specs = true};
  const auto all_targets = std::make_shared<std::vector<TargetConfig>>(overrides_.targets());
  std::set<std::string> stopped = overrides_.Stopped();
  loans().AddTo(overrides_, *all_targets, stopped);
  std::vector<TargetSpec> specs;
  for (const TargetConfig& target : *all_targets) {
    change.planners.push_back(FindOrMakePlanner(target));
    specs.push_back({.config = target,
                     .all_targets = all_targets,
                     .stopped_bundles = stopped,
                     .raw_counts = next.config->raw_counts,
                     .linger = next.config->linger,
                     .probe_socket = next.config->probe_socket,
                     .starvation = ExplainStarvation(target, *all_targets, *next.host)});
  }
  Survey(change, {tester_, *next.host, shared_, next.host != committed_.host, Now()}, specs,
         Targets::kAll);
  Finish(std::move(change));
  const absl::MutexLock lock(&scrape_mutex_);
  scrapers_.SetStart(Now());
  std::erase_if(stopped_tables_,
                [&](const auto& table) { return !stopped.contains(table.first.second); });
}

// A target that keeps its name and kind keeps its series.
std::shared_ptr<TargetPlanner> Collector::FindOrMakePlanner(const TargetConfig& config) {
  for (const std::shared_ptr<TargetPlanner>& planner : planners_) {
    if (planner->config().name == config.name && planner->config().kind == config.kind)
      return planner;
  }
  return std::make_shared<TargetPlanner>(
      std::make_shared<Target>(config, budgeted_kernel_, scrapers_), budgeted_kernel_, probes_,
      *bpf_);
}

void Collector::Survey(PreparedChange& change, const PlanningContext& context,
                       std::span<const TargetSpec> new_specs, Targets which) {
  CounterClaims claims;
  std::vector<TargetPlanner*> chosen;
  for (std::size_t i = 0; i < change.planners.size(); ++i) {
    TargetPlanner& planner = *change.planners[i];
    auto spec = new_specs.empty() ? nullptr : std::make_shared<const TargetSpec>(new_specs[i]);
    if (which == Targets::kAll || planner.config().kind->UsesProbe())
      change.of_targets.push_back(
          chosen.emplace_back(&planner)->Plan(std::move(spec), context, claims));
    claims.Add(planner.config(), *planner.planned().layout, context.host);
  }
  if (which == Targets::kAll) {
    shared_.ForgetWants();
    bpf_->Plan(pmu::Mapped(change.of_targets, [](const TargetChange& one) { return &one.round; }));
  }
  for (std::size_t i = 0; i < chosen.size(); ++i) chosen[i]->Survey(change.of_targets[i]);
  if (which == Targets::kAll) shared_.Pack(tester_, context.host);
}

OwnGroups Collector::GroupsOf(const Planners& planners, const Host& host) const {
  OwnGroups groups{.on_cpus = shared_.most_hardware_groups(),
                   .rotation = host.machine->cores[0].source.rotation};
  for (const auto& planner : planners) {
    if (!shared_.Serves(planner->config().name)) groups.Add(*planner->planned().layout);
  }
  return groups;
}

// A target's descriptors are freed only after the commit, so those that it gives up go to the other
// targets in a second round.
void Collector::Finish(PreparedChange change) {
  const bool is_short = change.is_interim = Open(change);
  Commit(std::move(change));
  if (is_short) {
    PreparedChange again{committed_, planners_};
    Survey(again, {tester_, *committed_.host, shared_, false, Now(), /*must_retry=*/true}, {},
           Targets::kAll);
    Open(again);
    Commit(std::move(again));
  }
  // What the tester saw before the commit no longer holds.
  tester_.BeginRound(GroupsOf(planners_, *committed_.host));
  for (const auto& planner : planners_)
    planner->WatchCrowdedSites({tester_, *committed_.host, shared_});
}

// Returns whether a target could not get its share of the descriptors, or holds more than that.
bool Collector::Open(PreparedChange& change) {
  std::vector<std::size_t> wants;
  bool has_regions = false;
  for (const auto& planner : change.planners) {
    wants.push_back(planner->wanted_descriptors());
    has_regions |= planner->config().kind->UsesProbe();
  }
  const std::size_t for_sockets =
      has_regions ? budgeted_kernel_.RoomForSockets(probes_.Get().refusals.size()) : 0;
  const std::vector<std::size_t> shares =
      pmu::ShareFairly(budgeted_kernel_.budget() - for_sockets, wants);
  const std::size_t refusals_before = budgeted_kernel_.refusals();
  bool is_short = false;
  auto next = change.of_targets.begin();
  for (std::size_t i = 0; i < shares.size(); ++i) {
    TargetPlanner& planner = *change.planners[i];
    if (next != change.of_targets.end() && next->target == planner.live())
      planner.Open(*next++, shares[i]);
    is_short |= planner.granted_descriptors() > shares[i];
  }
  return is_short || budgeted_kernel_.refusals() != refusals_before;
}

// What the change has retired closes with it, when scrapes no longer wait.
void Collector::Commit(PreparedChange change) {
  tester_.CloseTestGroups();
  const OwnGroups own_groups = GroupsOf(change.planners, *change.setup.host);
  std::vector targets =
      pmu::Mapped(change.planners, [](const auto& planner) { return planner->live(); });
  {
    const absl::MutexLock lock(&scrape_mutex_);
    ++shared_.readings().number;
    // If one target's new groups ran beside another's old ones, even for a moment, the kernel could
    // put them on a counter that does not work, and leave them there.
    if (!change.setup.host->counter_limits.empty()) {
      for (const auto& target : targets_) {
        if (!pmu::Contains(targets, target)) target->End();
      }
      for (TargetChange& one : change.of_targets) one.target->FreeCounters(one);
    }
    const Deadline of_leads = In(packet_waits_.in_commit);
    for (TargetChange& one : change.of_targets) one.target->Commit(one, own_groups, of_leads);
    const Deadline deadline = In(packet_waits_.in_commit);
    for (const TargetChange& one : change.of_targets) {
      one.target->FinishCommit(deadline, change.is_interim);
      if (!change.has_new_specs) continue;
      one.target->DropRemovedBundles(/*is_reload=*/change.setup.config != live_.config);
      one.target->ForgetReadings();
    }
    live_ = change.setup;
    targets_ = std::move(targets);
  }
  change.of_targets.clear();
  committed_ = change.setup;
  planners_ = change.planners;
}

std::shared_ptr<const Snapshot> Collector::Read(TimeRange range, std::optional<pmu::Nanos> asked_at,
                                                const Selection& selection) {
  const pmu::Nanos since = asked_at.value_or(Now());
  const absl::MutexLock lock(&scrape_mutex_);
  return ReadIfDue(range, since, selection);
}

Collector::Scraped Collector::Scrape(const MetricsReader& reader, pmu::Nanos asked_at) {
  const absl::MutexLock lock(&scrape_mutex_);
  std::shared_ptr<const Snapshot> snapshot =
      ReadIfDue(TimeRange::kWindow, asked_at, reader.selection);
  const std::uint64_t released = scrapers_.Note(reader, snapshot->number, Now());
  return {std::move(snapshot), released};
}

std::shared_ptr<const Snapshot> Collector::ReadIfDue(TimeRange range, pmu::Nanos asked_at,
                                                     const Selection& selection) {
  // A reading that began while this caller waited its turn is new enough for any min_interval.
  const pmu::Nanos too_old = asked_at - live_.config->min_interval;
  for (const auto& target : targets_) {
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
  const absl::MutexLock lock(&scrape_mutex_);
  std::set<std::string> known;
  for (const auto& target : targets_) {
    if (target->Choose({})) known.insert(target->config().name);
    for (const auto& bundle : target->config().bundles) {
      if (!IsBorrowed(bundle->name)) known.insert(bundle->name);
    }
  }
  for (const std::string& name : selection) {
    if (known.contains(name)) continue;
    return pmu::NotFound("no target or bundle in use is named ", pmu::Quoted(name),
                         pmu::DidYouMeanOneOf(name, {known.begin(), known.end()}));
  }
  return absl::OkStatus();
}

void Collector::ReadTargets(const Selection& selection) {
  const pmu::WatchedWork work("reading the counters");
  const pmu::Nanos now = Now();
  snapshots_ = {};
  ++shared_.readings().number;
  std::vector<Target*> chosen;
  for (const auto& target : targets_) {
    if (std::optional<BundleChoice> bundles = target->Choose(selection))
      chosen.emplace_back(target.get())->BeginReading(*std::move(bundles), now);
  }
  const Deadline deadline = In(packet_waits_.in_scrape);
  for (Target* target : chosen) target->ReadLead(deadline);
  for (Target* target : chosen)
    target->FinishReading(deadline, live_.config->window, snapshots_made_ + 1);
}

Snapshot Collector::MakeSnapshot(std::optional<TimeRange> range, const Selection& selection) {
  Snapshot snapshot{
      .number = ++snapshots_made_, .host = live_.host, .window = live_.config->window};
  const Reason overdue = WhyOverdue(Now() - std::min(Now(), discovering_since_.load()));
  for (const auto& target : targets_) {
    const std::optional<BundleChoice> bundles = target->Choose(selection);
    if (!bundles) continue;
    TargetReport& report =
        snapshot.targets.emplace_back(target->Report(range, *bundles, snapshot.number, overdue));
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
  const absl::MutexLock lock(&scrape_mutex_);
  return MakeSnapshot(std::nullopt);
}

absl::Status Collector::SetStopped(const std::vector<std::string>& names, bool is_stopped) {
  absl::ReleasableMutexLock change_lock(&change_mutex_);
  PMU_RETURN_IF_ERROR(overrides_.SetStopped(names, is_stopped));
  if (is_stopped) {
    const absl::MutexLock scrape_lock(&scrape_mutex_);
    ReadTargets();
    for (TargetReport& target : MakeSnapshot(TimeRange::kSinceReset).targets) {
      for (BundleReport& report : target.bundles)
        stopped_tables_[{target.name, report.bundle->name}] = std::move(report.tables);
    }
  }
  ApplySpecs(committed_);
  change_lock.Release();
  // `stop` returns only once the PMU is free. Discovery and reloads need not wait for that.
  if (is_stopped) budgeted_kernel_.AwaitClosed();
  return absl::OkStatus();
}

absl::Status Collector::Reset(const std::vector<std::string>& names) {
  PMU_ASSIGN_OR_RETURN(const std::set<std::string> bundles, BundlesInUse(names));
  const absl::MutexLock lock(&scrape_mutex_);
  ReadTargets();
  for (const auto& target : targets_) {
    target->Reset(bundles);
    target->ForgetReadings();
  }
  std::erase_if(stopped_tables_,
                [&](const auto& table) { return bundles.contains(table.first.second); });
  return absl::OkStatus();
}

absl::Status Collector::SetBundles(const std::vector<std::string>& names,
                                   const std::string& target) {
  const absl::MutexLock lock(&change_mutex_);
  PMU_RETURN_IF_ERROR(overrides_.SetBundles(*committed_.config, names, target));
  ApplySpecs(committed_);
  return absl::OkStatus();
}

absl::StatusOr<std::set<std::string>> Collector::BundlesInUse(
    const std::vector<std::string>& names) {
  const absl::MutexLock lock(&change_mutex_);
  return overrides_.InUse(names);
}

absl::StatusOr<std::vector<TargetConfig>> Collector::TargetsNamed(const std::string& name) {
  const absl::MutexLock lock(&change_mutex_);
  return overrides_.TargetsNamed(name);
}

void Collector::SetLoans(Loans next) {
  absl::ReleasableMutexLock lock(&loans_mutex_);
  loans_ = std::move(next);
  lock.Release();
  ApplySpecs(committed_);
}

absl::StatusOr<bool> Collector::Lend(Loans::Borrower borrower, const Loans::ByTarget& bundles) {
  constexpr std::size_t kMostBorrowers = 4;
  const absl::MutexLock lock(&change_mutex_);
  Loans next = loans();
  if (!next.Add(borrower, bundles)) return false;
  if (next.size() > kMostBorrowers) {
    return pmu::Unavailable("the daemon already counts for ", kMostBorrowers,
                            " runs of explain or record; try again when one has ended");
  }
  SetLoans(std::move(next));
  return true;
}

absl::StatusOr<Snapshot> Collector::ReadLoan(Loans::Borrower borrower, bool restarts) {
  const Loans lent = loans();
  if (!lent.Has(borrower)) return pmu::NotFound("the targets have no bundle to count");
  const Selection selection = lent.SelectionOf(borrower);
  absl::ReleasableMutexLock lock(&scrape_mutex_);
  ReadTargets(selection);
  Snapshot snapshot = MakeSnapshot(TimeRange::kSinceReset, selection);
  for (const auto& target : targets_) {
    if (restarts) target->Reset(selection);
  }
  lock.Release();
  lent.RestoreNames(borrower, snapshot);
  if (snapshot.targets.empty()) return pmu::NotFound("a reload has removed the target");
  return snapshot;
}

void Collector::EndLoan(Loans::Borrower borrower) {
  const absl::MutexLock lock(&change_mutex_);
  Loans next = loans();
  if (next.End(borrower)) SetLoans(std::move(next));
}

void Collector::SetHeld(const std::string& target, bool is_held) {
  const absl::MutexLock lock(&scrape_mutex_);
  for (const auto& one : targets_) {
    if (one->config().name == target) one->SetHeld(is_held);
  }
}

}  // namespace exporter
