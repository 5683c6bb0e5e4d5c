#include "exporter/series/table_builder.h"

#include <cmath>

namespace exporter {
namespace {

// A thread's counts on one kind of core cover only part of its work, and so do those of a sum that
// lacks some instances. They must not be set against all of the packets, or of another source's
// counts.
Cause WhyNotWhole(const BundlePlan& plan, const TargetKind& kind, bool lacks_instances) {
  if (lacks_instances && plan.extent != BundlePlan::Extent::kDomain)
    return Cause::kInstancesMissing;
  return plan.core_type.empty() || kind.is_hardware ? Cause::kNone : Cause::kOneCoreType;
}

// A row is left out where a counter that it needs is absent, or where no source has given it any.
bool HasRow(const Series& series, const BundlePlan& plan, Cause why_not_whole) {
  const bool takes_events = !plan.reporters.empty() && why_not_whole != Cause::kOneCoreType;
  if (takes_events && !series.ProblemOfEvents(plan).ok()) return false;
  if (takes_events && series.HasAnyEventOf(plan)) return true;
  return plan.UsesOwnClock() &&
         (plan.extent != BundlePlan::Extent::kTarget || series.packets.is_known());
}

void Hide(BundleTotals& totals, const TableBuilder::Request& request) {
  request.Stamp(totals.birth(), /*is_shown=*/false);
  for (std::size_t clock = 0; clock <= totals.plan().reporters.size(); ++clock) {
    for (std::uint64_t& birth : totals.on(clock).births()) request.Stamp(birth, /*is_shown=*/false);
  }
}

void AddPackets(Series& series, bool is_shown, const TableBuilder::Request& request,
                TargetReport& report) {
  const Count packets{series.packets.total(), request.Stamp(series.birth_of_packets, is_shown)};
  if (!is_shown) return;
  if (series.labels->pairs.empty()) {
    report.total_packets = packets;
  } else {
    report.packets.push_back({series.labels, packets, {series.calls.total(), packets.birth}});
  }
}

// For the table's last row.
void AddParts(Breakdown& breakdown, std::size_t counter, const TableBuilder::Request& request,
              Table& table) {
  const bool shows_totals = request.range == TimeRange::kWindow;
  const std::size_t first = table.parts.size();
  double all = 0;
  double unshown = 0;
  for (auto& [name, part] : breakdown.parts()) {
    const std::uint64_t count = part.total - (shows_totals ? 0 : part.total_at_reset);
    const auto gain = static_cast<double>(shows_totals ? part.recent() : count);
    all += gain;
    if (part.is_shown) {
      table.parts.push_back({table.rows.size() - 1,
                             counter,
                             name,
                             {count, request.Stamp(part.birth, /*is_shown=*/true)},
                             gain});
    } else {
      unshown += gain;
    }
  }
  for (Table::Part& part : std::span(table.parts).subspan(first))
    part.share = (part.share + (part.name == kOtherCulprits ? unshown : 0)) / all;
}

}  // namespace

TableBuilder::Formulas::Formulas(const BundlePlan& plan) : evaluator(plan) {
  for (const PlannedMetric& planned : plan.metrics) {
    std::set<std::string> names;
    AddInputs(planned.metric->formula, plan.terms, names);
    Needs& of_metric = needs.emplace_back(
        Needs{.packets = names.erase("packets") > 0, .calls = names.erase("calls") > 0});
    names.erase("seconds");
    for (std::size_t i = 0; i < plan.counters.size(); ++i) {
      if (names.erase(plan.Definition(plan.counters[i]).name) > 0) of_metric.counters.push_back(i);
    }
    of_metric.unknown_input = std::ranges::any_of(names, [&](const std::string& name) {
      const auto value = plan.host_values.find(name);
      return !plan.terms.contains(name) &&
             (value == plan.host_values.end() || std::isnan(value->second));
    });
    clocks.insert(planned.clock);
  }
}

double TableBuilder::Gain::IfPacketsAreKnown(RecordField field) const {
  const bool are_known = why_no_packets == Cause::kNone || why_no_packets == Cause::kNoPackets;
  return are_known ? static_cast<double>(Of(field)) : NAN;
}

TableBuilder::TableBuilder(std::shared_ptr<const GroupLayout> layout, bool raw_counts)
    : layout_(std::move(layout)), raw_counts_(raw_counts), formulas_(layout_->entries.size()) {}

void TableBuilder::AddTables(SeriesStore& store, const Request& request, TargetReport& report) {
  std::vector<Table> tables;
  for (const GroupLayout::Entry& entry : layout_->entries) tables.push_back({entry.plan});
  std::map<const BundlePlan*, std::optional<std::size_t>> successors;
  const auto place_of = [&](const Series::Entry& entry) -> std::optional<std::size_t> {
    if (entry.totals.is_fed() && entry.totals.was_read()) return entry.layout_entry;
    if (!entry.totals.is_lingering()) return std::nullopt;
    const auto [known, is_new] = successors.try_emplace(&entry.totals.plan());
    return is_new ? known->second = EntryThatFits(entry.totals) : known->second;
  };
  // Its lead source counts packets only while some bundle counts, so a stopped target has none.
  const bool counts_packets =
      !layout_->kind->has_calls || !layout_->groups.empty() || !layout_->reported.empty();
  store.ForEachSeries([&](Series& series) {
    for (Series::Entry& entry : series.entries) {
      const std::optional<std::size_t> place = place_of(entry);
      if (!place) Hide(entry.totals, request);
      if (!place || !request.bundles.Has(layout_->entries[*place].bundle)) continue;
      Table& table = tables[*place];
      const pmu::Nanos window_start(
          entry.totals.on(0).history().Baseline(TimeRange::kWindow)[kTime]);
      const Cause why_not_whole =
          WhyNotWhole(*table.plan, *layout_->kind,
                      report.bundles[layout_->entries[*place].bundle].health.missing > 0 ||
                          store.gaps().HasAfter(window_start));
      if (!HasRow(series, *table.plan, why_not_whole)) {
        Hide(entry.totals, request);
        continue;
      }
      FindGains(series, entry.totals, request.range, why_not_whole);
      AddCounts(series, entry.totals, request, table);
      if (formulas_[*place] == nullptr) formulas_[*place] = std::make_unique<Formulas>(*table.plan);
      AddMetrics(*formulas_[*place], table);
    }
    if (series.info != nullptr) report.infos.push_back(series.info);
    const bool has_packets =
        store.Lingers(series) ? series.packets.was_ever_known() : series.packets.is_known();
    AddPackets(series, counts_packets && has_packets, request, report);
  });
  for (std::size_t i = 0; i < tables.size(); ++i)
    report.bundles[layout_->entries[i].bundle].tables.push_back(std::move(tables[i]));
}

// Totals that linger may be of an earlier layout. They show while their bundle counts the same.
std::optional<std::size_t> TableBuilder::EntryThatFits(const BundleTotals& totals) const {
  for (std::size_t i = 0; i < layout_->entries.size(); ++i) {
    const BundlePlan& plan = *layout_->entries[i].plan;
    if (plan.problem.ok() && plan.Succeeds(totals.plan()) && totals.Fit(plan)) return i;
  }
  return std::nullopt;
}

void TableBuilder::FindGains(const Series& series, const BundleTotals& totals, TimeRange range,
                             Cause why_not_whole) {
  const BundlePlan& plan = totals.plan();
  gains_.clear();
  for (std::size_t clock = 0; clock <= plan.reporters.size(); ++clock) {
    const ReadingHistory& history = totals.on(clock).history();
    // The window of a series that lingers is empty, so it has no gauges.
    const bool is_empty = totals.is_lingering() && range == TimeRange::kWindow;
    Gain& gain = gains_.emplace_back(
        Gain{history.latest(), is_empty ? history.latest() : history.Baseline(range)});
    if (clock == 0 || why_not_whole == Cause::kOneCoreType) gain.why_not_whole = why_not_whole;
    const bool only_waited = gain.Of(kEnabled) > 0 && gain.Of(kRunning) == 0;
    if (clock == 0 && totals.is_too_short()) {
      gain.why_no_ratios = Cause::kTooShort;
    } else if (clock == 0 && (totals.is_starved() || only_waited)) {
      gain.why_no_ratios = Cause::kNotScheduled;
    } else if (totals.on(clock).had_gap()) {
      gain.why_no_ratios = Cause::kGap;
    } else if (gain.Of(kTime) == 0) {
      gain.why_no_ratios = clock == 0 ? Cause::kJustStarted : Cause::kAwaitsDataplane;
    }
    const ReportedCount& packets =
        clock == 0 ? series.packets
                   : series.Reported(plan.reporters[clock - 1]->source, kPacketCount);
    if (packets.why_unknown() == Cause::kNoPacketSource || gain.why_not_whole != Cause::kNone) {
      gain.why_no_packets = packets.why_unknown() == Cause::kNoPacketSource ? Cause::kNoPacketSource
                                                                            : gain.why_not_whole;
    } else if (gain.latest[kEpoch] == 0) {
      gain.why_no_packets = packets.is_known() ? Cause::kPacketsRestarted : packets.why_unknown();
    } else if (gain.Of(kEpoch) != 0) {
      gain.why_no_packets = Cause::kPacketsRestarted;
    } else if (gain.Of(kPackets) == 0) {
      gain.why_no_packets = Cause::kNoPackets;
    }
  }
}

void TableBuilder::AddCounts(const Series& series, BundleTotals& totals, const Request& request,
                             Table& table) {
  const BundlePlan& plan = *table.plan;
  const bool shows_totals = request.range == TimeRange::kWindow;
  const auto shown = [&](const Gain& gain, std::size_t field) {
    return shows_totals ? gain.latest[field] : gain.Of(field);
  };
  const Gain& first = gains_[plan.FirstClock()];
  const std::uint64_t birth = request.Stamp(totals.birth(), /*is_shown=*/true);
  const auto enabled = static_cast<float>(first.Of(kEnabled));
  table.rows.push_back(
      {.labels = series.labels,
       .enabled = {shown(first, kEnabled), birth},
       .running = {shown(first, kRunning), birth},
       .seconds = first.Seconds(),
       .packets = first.IfPacketsAreKnown(kPackets),
       .calls = layout_->kind->has_calls ? first.IfPacketsAreKnown(kCalls) : NAN,
       .enabled_lately = enabled / 1e9F,
       .coverage = enabled > 0 ? static_cast<float>(first.Of(kRunning)) / enabled : NAN,
       .instances = series.instances,
       .why_no_packets = first.why_no_packets});
  // A gap has just restarted the other ranges, whose counts would be false zeros.
  const bool groups_have_counts =
      !totals.is_starved() && !totals.is_too_short() && (shows_totals || !totals.on(0).had_gap());
  for (const PlannedCounter& counter : plan.counters) {
    Cause cause = groups_have_counts ? Cause::kNone : gains_[0].why_no_ratios;
    if (counter.clock > 0) {
      const ReportedCount& count = series.Reported(counter.event.source, counter.reported->name);
      cause = totals.is_lingering() && count.was_ever_known() ? Cause::kNone : count.why_unknown();
      if (gains_[counter.clock].why_not_whole != Cause::kNone)
        cause = gains_[counter.clock].why_not_whole;
    } else if (counter.reported != nullptr) {
      const bool is_for_one_core_type = gains_[0].why_not_whole == Cause::kOneCoreType;
      cause = is_for_one_core_type ? Cause::kOneCoreType : totals.LackOf(counter.index);
      if (cause == Cause::kNone && counter.reported->HasParts())
        AddParts(totals.BreakdownOf(counter), &counter - plan.counters.data(), request, table);
    }
    Totals& own = totals.on(counter.clock);
    table.counts.push_back({shown(gains_[counter.clock], kCounts + counter.index),
                            request.Stamp(own.births()[counter.index], cause == Cause::kNone)});
    table.count_causes.push_back(cause);
    if (raw_counts_) table.raw_counts.push_back(own.raw_count(counter.index));
  }
}

// A metric covers the time of its own clock. Counts by another clock are brought to that length.
void TableBuilder::AddMetrics(Formulas& formulas, Table& table) {
  const BundlePlan& plan = *table.plan;
  const std::size_t first_count = table.counts.size() - plan.counters.size();
  const std::size_t first = table.metrics.size();
  table.metrics.resize(first + plan.metrics.size(), NAN);
  table.metric_causes.resize(table.metrics.size());
  for (const std::size_t clock : formulas.clocks) {
    const Gain& own = gains_[clock];
    const auto input = [&](const Gain& gain, std::size_t slot) -> double {
      const auto count = static_cast<double>(gain.Of(kCounts + slot));
      if (&gain == &own) return count;
      if (gain.why_no_ratios != Cause::kNone || gain.why_not_whole != Cause::kNone) return NAN;
      return count * own.Seconds() / gain.Seconds();
    };
    inputs_.resize(plan.slots);
    for (std::size_t slot = 0; slot < plan.slots; ++slot) inputs_[slot] = input(gains_[0], slot);
    for (std::size_t i = 0; i < plan.counters.size(); ++i) {
      const PlannedCounter& counter = plan.counters[i];
      if (counter.reported == nullptr) continue;
      const bool is_known = table.count_causes[first_count + i] == Cause::kNone;
      inputs_[counter.index] = is_known ? input(gains_[counter.clock], counter.index) : NAN;
    }
    values_.clear();
    const double calls = layout_->kind->has_calls ? own.IfPacketsAreKnown(kCalls) : NAN;
    formulas.evaluator.Evaluate({inputs_, own.Seconds(), own.IfPacketsAreKnown(kPackets), calls},
                                values_);
    for (std::size_t i = 0; i < values_.size(); ++i) {
      if (plan.metrics[i].clock != clock) continue;
      if (own.why_no_ratios == Cause::kNone && !std::isnan(values_[i])) {
        table.metrics[first + i] = values_[i];
      } else if (own.why_no_ratios == Cause::kNone &&
                 formulas.evaluator.BrokenBound(i) != nullptr) {
        table.metric_causes[first + i] = Cause::kImpossible;
        table.broken_bound = formulas.evaluator.BrokenBound(i);
      } else {
        table.metric_causes[first + i] = WhyAbsent(table, clock, formulas.needs[i]);
      }
    }
  }
}

// For the table's last row. The causes that last come first, since waiting would not mend them.
Cause TableBuilder::WhyAbsent(const Table& table, std::size_t clock, const Needs& needs) const {
  const BundlePlan& plan = *table.plan;
  const Table::Row& row = table.rows.back();
  const Gain& own = gains_[clock];
  if (needs.calls && !layout_->kind->has_calls) return Cause::kNoCalls;
  if (needs.packets && own.why_no_packets == Cause::kNoPacketSource) return Cause::kNoPacketSource;
  if (row.instances == 0 && row.seconds == 0) return Cause::kEnded;
  Cause passing = own.why_no_ratios;
  for (const std::size_t counter : needs.counters) {
    const Cause of_count = table.count_causes[table.counts.size() - plan.counters.size() + counter];
    const Gain& gain = gains_[plan.counters[counter].clock];
    if (&gain != &own && gain.why_not_whole != Cause::kNone) return gain.why_not_whole;
    if (of_count != Cause::kNone) return of_count;
    if (passing == Cause::kNone) passing = gain.why_no_ratios;
  }
  if (passing != Cause::kNone) return passing;
  if ((needs.packets || needs.calls) && own.why_no_packets != Cause::kNone)
    return own.why_no_packets;
  if (needs.unknown_input) return Cause::kUnknownInput;
  return std::isnan(row.coverage) ? Cause::kIdle : Cause::kZeroDivisor;
}

}  // namespace exporter
