#include "exporter/collect/target.h"

#include <algorithm>

#include "exporter/series/dataplane_attribution.h"
#include "pmu/base/text.h"
#include "pmu/base/watchdog.h"

namespace exporter {

void Target::Survey(std::shared_ptr<const TargetSpec> new_spec, const PlanningContext& context,
                    CounterClaims& claims) {
  pmu::NoteProgress();
  const TargetSpec* old_spec = prepared_.target.spec.get();
  if (new_spec != nullptr &&
      (old_spec == nullptr || new_spec->config.packets != old_spec->config.packets)) {
    prepared_.packets = MakePacketSource(new_spec->config.packets, *context.host.machine);
  }
  round_.emplace(replanner_.NextRound(std::move(new_spec), context, claims));
  prepared_.target = round_->target;
  AddClaims(claims, context.host);
  wanted_descriptors_ = backend_->Survey(*round_);
  if (prepared_.packets == nullptr) return;
  prepared_.packets->Maintain(
      {backend_->Processes(), prepared_.target.layout->HasDataplaneEvents()});
}

void Target::Prepare(std::size_t descriptors) {
  pmu::NoteProgress();
  granted_descriptors_ = descriptors;
  changes_instances_ = backend_->Prepare(round_.value(), descriptors);
  round_.reset();
}

void Target::Commit(const OwnGroups& own_groups) {
  const bool is_new_source = prepared_.packets != live_.packets;
  if (is_new_source || prepared_.target.layout != live_.target.layout) {
    // The dataplane goes on counting while no bundle uses its events. That work must be left out.
    const bool breaks_dataplane = is_new_source || !prepared_.target.layout->HasDataplaneEvents();
    store_.ForEachSeries([&](Series& series) {
      if (is_new_source) series.packets.Break();
      if (breaks_dataplane && series.dataplane != nullptr) series.dataplane->Break();
    });
  }
  if (prepared_.target.layout != live_.target.layout)
    tables_.emplace(prepared_.target.layout, prepared_.target.spec->raw_counts);
  retired_ = std::exchange(live_, prepared_);
  store_.gaps().SetBundles(config().bundles);
  store_.set_turns(own_groups.TurnsOf(scope_));
  store_.set_retention(live_.target.RetentionOfSeries());
  // New series need a baseline of packets. FinishCommit reads the answer.
  if (changes_instances_) RequestPackets();
  backend_->Commit(live_.target, store_, clock_.Now());
  counted_at_ = clock_.Now();
}

void Target::FinishCommit(Deadline deadline, bool is_interim) {
  if (changes_instances_) {
    ReadPackets(deadline);
    store_.EndChange(counted_at_);
  }
  UpdateStatus(is_interim);
}

void Target::UpdateStatus(bool is_interim) {
  TargetHealth health = backend_->Health(live_.target);
  starved_instances_ = 0;
  for (const BundleHealth& bundle : health.bundles) {
    if (pmu::StatusOf(bundle.problem) == pmu::BundleStatus::kNotScheduled)
      starved_instances_ += bundle.missing - bundle.awaiting;
  }
  const LostTurns lost = std::exchange(store_.lost_turns(), {});
  store_.gaps().AddToBundles(
      lost.bundles,
      {lost.instances, live_.target.spec->starvation.lost_turns, /*still_count=*/true},
      counted_at_);
  if (!is_interim) store_.gaps().Follow(health.bundles, counted_at_);
  health.instances += store_.gaps().AddTo(health.bundles, counted_at_);
  // This is no gap, since a dataplane that answers again has counted all along.
  AddDataplaneHealth(store_, health.bundles, *live_.target.layout);
  status_.UpdateBundles(live_.target, health);
  method_ = health.method;
  missed_switches_ = health.missed_switches;
}

void Target::CloseRetired() {
  backend_->CloseRetired();
  retired_ = {};
}

std::optional<BundleChoice> Target::Choose(const Selection& selection) const {
  if (selection.empty() || selection.contains(name_)) return BundleChoice();
  std::vector<bool> is_chosen;
  for (const auto& bundle : config().bundles) is_chosen.push_back(selection.contains(bundle->name));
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
  being_read_.AddSharers(*live_.target.layout);
  read_at_.resize(config().bundles.size());
  for (std::size_t i = 0; i < read_at_.size(); ++i) {
    if (being_read_.Has(i)) read_at_[i] = now;
  }
  RequestPackets();
}

void Target::ReadCounters() {
  backend_->Read(being_read_, store_, clock_.Now());
  counted_at_ = clock_.Now();
}

void Target::FinishReading(Deadline deadline, pmu::Nanos window) {
  ReadPackets(deadline);
  std::set<std::string> unread;
  const auto& bundles = config().bundles;
  for (std::size_t i = 0; i < bundles.size(); ++i) {
    if (!being_read_.Has(i)) unread.insert(bundles[i]->name);
  }
  store_.EndReading(counted_at_, window, unread);
  const std::size_t starved_before = starved_instances_;
  UpdateStatus(/*is_interim=*/false);
  // When counters get scarce, smaller groups may run where a shared one does not.
  if (starved_instances_ > starved_before) replanner_.RequestRetest();
}

void Target::ReadPackets(Deadline deadline) {
  if (live_.packets == nullptr) return;
  status_.UpdatePacketSource(
      name_, AttributePackets(live_.packets->Read(deadline), live_.target.spec->config,
                              *live_.target.layout, counted_at_, store_));
  // Totals can be divided only if the packets stand still while the counters do.
  const TargetSpec& spec = *live_.target.spec;
  if (std::ranges::all_of(spec.config.bundles, [&](const auto& bundle) {
        return spec.stopped_bundles.contains(bundle->name);
      }))
    store_.ForEachSeries([](Series& series) { series.packets.Break(); });
}

TargetReport Target::Report(std::optional<TimeRange> range, const BundleChoice& bundles) {
  TargetReport report{.name = name_,
                      .scope = scope_,
                      .labels = config().labels,
                      .label_text = LabelText("target", name_) + MakeLabels(config().labels)->text,
                      .bundles = status_.bundles()};
  if (live_.packets != nullptr) report.packet_source = status_.packet_source();
  report.max_overhead = live_.target.layout->max_overhead;
  report.method = method_;
  report.missed_switches = missed_switches_;
  report.gaps = store_.gaps().total();
  if (range == TimeRange::kWindow) store_.gaps().MarkScraped(bundles);
  if (range) {
    tables_->AddTables(store_, *range, bundles, report);
  } else {
    for (const GroupLayout::Entry& entry : live_.target.layout->entries)
      report.bundles[entry.bundle].tables.push_back({entry.plan});
  }
  for (std::size_t i = report.bundles.size(); i-- > 0;) {
    if (!bundles.Has(i)) report.bundles.erase(report.bundles.begin() + std::ptrdiff_t(i));
  }
  return report;
}

void Target::DropRemovedBundles() {
  std::set<std::string> names;
  for (const auto& bundle : config().bundles) names.insert(bundle->name);
  store_.DropBundlesOtherThan(names);
  status_.ForgetBundlesOtherThan(names);
}

}  // namespace exporter
