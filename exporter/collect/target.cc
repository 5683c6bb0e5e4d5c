#include "exporter/collect/target.h"

#include "exporter/series/attribution.h"
#include "pmu/base/text.h"

namespace exporter {

Target::Target(const TargetConfig& config, pmu::Kernel& clock, const Scrapers& scrapers)
    : name_(config.name),
      clock_(clock),
      scrapers_(scrapers),
      store_([this](const std::string& bundle, std::uint64_t first, std::uint64_t final) {
        return scrapers_.HaveHad(name_, bundle, first, final, clock_.Now());
      }) {}

Sink Target::MakeSink(Deadline deadline, bool is_reading) {
  const pmu::Nanos now = clock_.Now();
  return {live_,
          store_,
          {now, deadline, is_reading, is_reading ? being_read_ : BundleChoice(),
           scrapers_.LongestInterval(now)}};
}

void Target::FreeCounters(TargetChange& change) {
  Sink sink = MakeSink({});
  for (const std::unique_ptr<Change>& one : change.changes) one->FreeCounters(sink);
}

void Target::End() {
  Sink sink = MakeSink({});
  for (const TargetSource& one : sources_) one.source->End(sink);
}

void Target::Commit(TargetChange& change, const OwnGroups& own_groups, Deadline deadline) {
  for (const TargetSource& old : sources_) {
    if (std::ranges::find(change.sources, old.source, &TargetSource::source) !=
        change.sources.end())
      continue;
    Sink sink = MakeSink(deadline);
    old.source->End(sink);
    store_.BreakReports(Cause::kNoPacketSource);
    store_.NoteChange();
  }
  if (change.sources.size() != sources_.size()) store_.NoteChange();
  sources_.swap(change.sources);
  if (change.round.target.layout != live_.layout) SwitchSpec(change.round.target);
  store_.set_turns(own_groups.TurnsOf(*live_.layout->kind));
  has_committed_ = !change.changes.empty();
  Sink sink = MakeSink(deadline);
  for (const std::unique_ptr<Change>& one : change.changes) one->Commit(sink);
  NotePacketSource(sink);
  counted_at_ = clock_.Now();
  // New series need a baseline of what the other sources count. FinishCommit reads their answers.
  if (!store_.has_changed()) return;
  for (const TargetSource& one : sources_) one.source->Request();
}

void Target::SwitchSpec(const SpecAndLayout& next) {
  const TargetSpec& spec = *next.spec;
  const TargetKind& kind = *spec.config.kind;
  if (live_.spec != nullptr) {
    if (spec.config.max_instances > config().max_instances)
      store_.gaps().Forget(Cause::kMaxInstances);
    if (spec.config.max_series > config().max_series) store_.gaps().Forget(Cause::kMaxSeries);
  }
  live_ = next;
  broken_bounds_.clear();
  tables_.emplace(next.layout, spec.raw_counts);
  store_.admission().SetLimits(spec.config, next.MaxLabelSets());
  // A program can have any number of regions, so those that linger are held to max_instances too.
  const std::size_t most =
      std::min(kind.has_calls ? spec.config.max_instances : SIZE_MAX, next.MaxLabelSets());
  store_.set_retention(kind.is_hardware ? Retention() : Retention{true, spec.linger, most});
  // A gap shows for as long as a series that has ended, which is time enough for every scraper.
  store_.gaps().set_shown_for(
      kind.is_command
          ? pmu::Nanos::max()
          : std::clamp<pmu::Nanos>(spec.linger, std::chrono::seconds(2), std::chrono::minutes(2)));
}

void Target::FinishCommit(Deadline deadline, bool is_interim) {
  const bool has_changed = store_.has_changed();
  if (has_changed) {
    ReadReports(deadline, /*is_reading=*/false);
    store_.EndChange(counted_at_);
  }
  if (has_changed || has_committed_) AddUpHealth(is_interim);
  UpdateStatus();
}

std::optional<BundleChoice> Target::Choose(const Selection& selection) const {
  const bool is_whole = selection.empty() || selection.contains(name_);
  std::vector is_chosen = pmu::Mapped(config().bundles, [&](const auto& bundle) {
    return (is_whole && !IsBorrowed(bundle->name)) || selection.contains(bundle->name);
  });
  if (is_whole && !pmu::Contains(is_chosen, false)) return BundleChoice();
  if (!pmu::Contains(is_chosen, true)) return std::nullopt;
  return BundleChoice(std::move(is_chosen));
}

bool Target::WasReadAfter(const BundleChoice& bundles, pmu::Nanos time) const {
  for (std::size_t i = 0; i < read_at_.size(); ++i) {
    if (bundles.Has(i) && read_at_[i] <= time) return false;
  }
  return !read_at_.empty();
}

void Target::BeginReading(BundleChoice bundles, pmu::Nanos now) {
  being_read_ = std::move(bundles);
  being_read_.AddSharers(*live_.layout);
  read_at_.resize(config().bundles.size());
  for (std::size_t i = 0; i < read_at_.size(); ++i) {
    if (being_read_.Has(i)) read_at_[i] = now;
  }
  for (const TargetSource& one : sources_) one.source->Request();
}

void Target::ReadLead(Deadline deadline) {
  Sink sink = MakeSink(deadline, /*is_reading=*/true);
  sources_[0].source->Read(sink);
  NotePacketSource(sink);
  counted_at_ = clock_.Now();
  if (store_.has_changed()) store_.EndChange(sink.at.now);
}

void Target::FinishReading(Deadline deadline, pmu::Nanos window, std::uint64_t snapshot) {
  ReadReports(deadline, /*is_reading=*/true);
  std::set<std::string> unread;
  const auto& bundles = config().bundles;
  for (std::size_t i = 0; i < bundles.size(); ++i) {
    if (!being_read_.Has(i)) unread.insert(bundles[i]->name);
  }
  store_.EndReading(counted_at_, window, snapshot, unread);
  const std::size_t starved_before = starved_instances_;
  AddUpHealth(/*is_interim=*/false);
  // When counters get scarce, smaller groups may run where a shared one does not.
  if (starved_instances_ > starved_before) needs_retest_ = true;
}

// They were asked when the lead source was read, so that is the time of their answers.
void Target::ReadReports(Deadline deadline, bool is_reading) {
  Sink sink(live_, store_,
            {counted_at_, deadline, is_reading, is_reading ? being_read_ : BundleChoice()});
  for (const TargetSource& one : std::span(sources_).subspan(1)) one.source->Read(sink);
  NotePacketSource(sink);
}

void Target::NotePacketSource(const Sink& sink) {
  if (sink.packet_source()) status_.UpdatePacketSource(name_, *sink.packet_source());
}

void Target::AddUpHealth(bool is_interim) {
  const auto& bundles = config().bundles;
  health_ = TargetHealth(bundles.size());
  for (const TargetSource& one : sources_) one.source->AddHealth(live_, health_);
  bundle_health_.clear();
  for (std::size_t i = 0; i < bundles.size(); ++i)
    bundle_health_.push_back(health_.Of(i, *live_.layout));
  std::map<std::string, const BundleHealth*> by_name;
  starved_instances_ = 0;
  for (std::size_t i = 0; i < bundles.size(); ++i) {
    // What a borrowed bundle misses is no loss to the target's own readers.
    if (!IsBorrowed(bundles[i]->name)) by_name[bundles[i]->name] = &bundle_health_[i];
    for (const auto& [reason, instances] : bundle_health_[i].problems)
      starved_instances_ += reason.cause() == Cause::kCountersTaken ? instances : 0;
  }
  const LostTurns lost = std::exchange(store_.lost_turns(), {});
  store_.gaps().Add({live_.spec->starvation.lost_turns, lost.instances}, counted_at_, lost.bundles);
  if (!is_interim) store_.gaps().Follow(by_name, counted_at_);
  AddHealthOfReports(store_, *live_.layout, bundle_health_);
}

void Target::UpdateStatus(const Reason& overdue) {
  std::vector<BundleHealth> bundles = bundle_health_;
  for (std::size_t i = 0; i < bundles.size(); ++i) {
    bundles[i].flaws.Add(store_.gaps().Recent(config().bundles[i]->name, clock_.Now()));
    bundles[i].flaws.Add(store_.uncounted().Flaws());
    if (!config().kind->is_hardware) bundles[i].flaws.Add(overdue);
    const auto broken = broken_bounds_.find(config().bundles[i]->name);
    if (broken != broken_bounds_.end()) bundles[i].flaws.Add(broken->second);
  }
  status_.UpdateBundles(live_, std::move(bundles));
}

// A bundle's own bounds are checked with its metrics. Returns whether a status is to change.
bool Target::NoteBrokenBounds(const TargetReport& report, const BundleChoice& bundles) {
  bool has_changed = false;
  for (std::size_t i = 0; i < report.bundles.size(); ++i) {
    if (!bundles.Has(i)) continue;
    const std::string& name = report.bundles[i].bundle->name;
    has_changed |= broken_bounds_.erase(name) > 0;
    for (const Table& table : report.bundles[i].tables) {
      if (table.broken_bound == nullptr) continue;
      broken_bounds_[name] = {
          Cause::kImpossible, "some metrics are withheld, because their counts break the bound ",
          pmu::Quoted(*table.broken_bound),
          ". If that lasts under a steady load, check the bound and the events"};
      has_changed = true;
    }
  }
  return has_changed;
}

TargetReport Target::Report(std::optional<TimeRange> range, const BundleChoice& bundles,
                            std::uint64_t snapshot, const Reason& overdue) {
  UpdateStatus(overdue);
  if (birth_ == 0) birth_ = snapshot;
  TargetReport report{.name = name_,
                      .kind = config().kind,
                      .labels = config().labels,
                      .label_text = LabelText("target", name_) + MakeLabels(config().labels)->text,
                      .bundles = status_.bundles(),
                      .max_overhead = config().max_overhead,
                      .gaps = {store_.gaps().total(), birth_},
                      .method = health_.method,
                      .received_packets = health_.received_packets};
  if (config().packets.kind != PacketConfig::Kind::kNone)
    report.packet_source = status_.packet_source();
  if (config().kind->HasLateInstances())
    report.uncounted_time = {store_.uncounted().total(), birth_};
  if (health_.missed_switches) report.missed_switches = {*health_.missed_switches, birth_};
  if (range) {
    tables_->AddTables(store_, {*range, bundles, snapshot, scrapers_.most_released()}, report);
    if (NoteBrokenBounds(report, bundles)) {
      UpdateStatus(overdue);
      std::vector<BundleReport> before = std::exchange(report.bundles, status_.bundles());
      for (std::size_t i = 0; i < before.size(); ++i)
        report.bundles[i].tables = std::move(before[i].tables);
    }
  } else {
    for (const GroupLayout::Entry& entry : live_.layout->entries)
      report.bundles[entry.bundle].tables.push_back({entry.plan});
  }
  for (std::size_t i = report.bundles.size(); i-- > 0;) {
    if (!bundles.Has(i)) report.bundles.erase(report.bundles.begin() + std::ptrdiff_t(i));
  }
  return report;
}

void Target::DropRemovedBundles(bool is_reload) {
  const std::vector names = pmu::Mapped(config().bundles, &Bundle::name);
  const auto is_removed = [&](const std::string& name) {
    return (is_reload || IsBorrowed(name)) && !pmu::Contains(names, name);
  };
  store_.DropBundles(is_removed);
  status_.ForgetBundles(is_removed);
}

}  // namespace exporter
