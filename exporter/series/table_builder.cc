#include "exporter/series/table_builder.h"

#include <map>
#include <utility>

namespace exporter {
namespace {

// What a history has gained over one TimeRange.
class Gain {
 public:
  // The window of a series that lingers is empty, so it has no gauges.
  Gain(const ReadingHistory& history, TimeRange range, bool is_lingering)
      : latest_(history.latest()),
        baseline_(is_lingering && range == TimeRange::kWindow ? latest_ : history.Baseline(range)),
        shows_totals_(range == TimeRange::kWindow) {}

  std::uint64_t Delta(std::size_t field) const { return latest_[field] - baseline_[field]; }
  std::uint64_t Shown(std::size_t field) const {
    return shows_totals_ ? latest_[field] : Delta(field);
  }
  double Seconds() const { return static_cast<double>(Delta(kTime)) / 1e9; }

  // A row without counts. `why_not_whole` says why they do not cover the work for all of the
  // packets, if they do not.
  Table::Row Row(Scope scope, Absence why_not_whole = Absence::kNone) const {
    const Absence why_no_packets = why_not_whole != Absence::kNone ? why_not_whole : WhyNoPackets();
    const bool has_packets =
        why_no_packets == Absence::kNone || why_no_packets == Absence::kNoPackets;
    const bool has_calls = has_packets && scope == Scope::kRegion;
    const auto enabled = static_cast<float>(Delta(kEnabled));
    return {.enabled = Shown(kEnabled),
            .running = Shown(kRunning),
            .seconds = Seconds(),
            .packets = has_packets ? static_cast<double>(Delta(kPackets)) : NAN,
            .calls = has_calls ? static_cast<double>(Delta(kCalls)) : NAN,
            .coverage = enabled > 0 ? static_cast<float>(Delta(kRunning)) / enabled : NAN,
            .why_no_packets = why_no_packets};
  }

 private:
  Absence WhyNoPackets() const {
    if (latest_[kEpoch] == 0) return Absence::kPacketsUnknown;
    if (latest_[kEpoch] != baseline_[kEpoch]) return Absence::kPacketsRestarted;
    return Delta(kPackets) == 0 ? Absence::kNoPackets : Absence::kNone;
  }

  const Record latest_;
  const Record baseline_;
  const bool shows_totals_;
};

Absence WhyNoRatios(const BundleTotals& totals, const Gain& gain) {
  if (totals.is_too_short()) return Absence::kTooShort;
  const bool only_waited = gain.Delta(kEnabled) > 0 && gain.Delta(kRunning) == 0;
  if (totals.is_starved() || only_waited) return Absence::kNotScheduled;
  if (totals.had_gap()) return Absence::kGap;
  return gain.Seconds() > 0 ? Absence::kNone : Absence::kJustStarted;
}

}  // namespace

TableBuilder::TableBuilder(std::shared_ptr<const GroupLayout> layout, bool raw_counts)
    : layout_(std::move(layout)), raw_counts_(raw_counts), evaluators_(layout_->entries.size()) {}

void TableBuilder::AddTables(const SeriesStore& store, TimeRange range, const BundleChoice& bundles,
                             TargetReport& report) {
  std::vector<Table> tables(layout_->entries.size());
  std::map<const BundlePlan*, std::optional<std::size_t>> successors;
  const auto place_of = [&](const Series::Entry& entry) -> std::optional<std::size_t> {
    if (entry.totals.is_fed() && entry.totals.was_read()) return entry.layout_entry;
    if (!entry.totals.is_lingering()) return std::nullopt;
    const auto [known, is_new] = successors.try_emplace(&entry.totals.plan());
    return is_new ? known->second = EntryThatFits(entry.totals) : known->second;
  };
  const auto add_rows = [&](const Series& series) {
    for (const Series::Entry& entry : series.entries) {
      const std::optional<std::size_t> place = place_of(entry);
      if (!place || !bundles.Has(layout_->entries[*place].bundle)) continue;
      const BundleReport& bundle = report.bundles[layout_->entries[*place].bundle];
      AddRow(series, entry.totals, *place, range, bundle.missing > 0, tables[*place]);
    }
  };
  // A probe counts packets only while it has groups, so a stopped target reports none.
  const bool counts_packets =
      layout_->scope != Scope::kRegion || !layout_->groups.empty() || !layout_->groupless.empty();
  for (const auto& [text, series] : store.by_labels()) {
    add_rows(series);
    if (series.info != nullptr) report.infos.push_back(series.info);
    const PacketCounts counts =
        store.Lingers(series) ? series.packets.last_counts() : series.packets.counts();
    if (counts.epoch != 0 && counts_packets) report.packets.push_back({series.labels, counts});
  }
  add_rows(store.whole_target());
  if (const PacketCounts counts = store.whole_target().packets.counts(); counts.epoch != 0)
    report.total_packets = counts.packets;
  for (std::size_t i = 0; i < tables.size(); ++i) {
    tables[i].plan = layout_->entries[i].plan;
    report.bundles[layout_->entries[i].bundle].tables.push_back(std::move(tables[i]));
  }
}

// Totals that linger may be of an earlier layout. They show while their bundle counts the same.
std::optional<std::size_t> TableBuilder::EntryThatFits(const BundleTotals& totals) const {
  for (std::size_t i = 0; i < layout_->entries.size(); ++i) {
    const BundlePlan& plan = *layout_->entries[i].plan;
    if (plan.problem.ok() && plan.Succeeds(totals.plan()) && totals.Fit(plan)) return i;
  }
  return std::nullopt;
}

void TableBuilder::AddRow(const Series& series, const BundleTotals& totals, std::size_t entry,
                          TimeRange range, bool is_partial, Table& table) {
  const BundlePlan& plan = *layout_->entries[entry].plan;
  // A thread's counts on one kind of core cover only part of its work, and so do those of a sum
  // that lacks some instances. They must not be set against all of the packets or of the
  // dataplane's ticks.
  const bool is_one_kind_of_core = !plan.core_type.empty() && layout_->scope != Scope::kCpu;
  Absence why_not_whole = is_one_kind_of_core ? Absence::kOneCoreType : Absence::kNone;
  if (is_partial && plan.extent != BundlePlan::Extent::kDomain)
    why_not_whole = Absence::kInstancesMissing;
  const DataplaneTotals* dataplane =
      plan.has_dataplane_events && !is_one_kind_of_core ? series.dataplane.get() : nullptr;
  if (dataplane != nullptr && !dataplane->ProblemFor(plan).ok()) return;
  const bool has_source = (dataplane != nullptr && dataplane->HasAnyOf(plan)) ||
                          (plan.has_kernel_events && series.packets.counts().epoch != 0);
  if (!has_source && (plan.extent == BundlePlan::Extent::kTarget || !plan.has_kernel_events))
    return;

  const Gain gain(totals.history(), range, totals.is_lingering());
  Table::Row& row = table.rows.emplace_back(gain.Row(layout_->scope, why_not_whole));
  row.labels = series.labels;
  row.instances = series.instances;
  row.why_no_ratios = WhyNoRatios(totals, gain);
  // A gap has just restarted the other ranges, whose counts would be false zeros.
  row.has_kernel_counts = !totals.is_starved() && !totals.is_too_short() &&
                          (range == TimeRange::kWindow || !totals.had_gap());
  for (const PlannedCounter& counter : plan.counters) {
    table.counts.push_back(gain.Shown(kCounts + counter.index));
    if (raw_counts_) table.raw_counts.push_back(totals.raw_count(counter.index));
  }
  deltas_.clear();
  for (std::size_t slot = 0; slot < plan.slots; ++slot)
    deltas_.push_back(gain.Delta(kCounts + slot));
  const bool has_ratios = row.why_no_ratios == Absence::kNone;
  if (has_ratios && !plan.metrics.empty()) {
    EvaluatorOf(entry).Evaluate(
        {deltas_, row.seconds, row.packets, row.calls, 1, {true, true, true}}, table.metrics);
  } else {
    table.metrics.insert(table.metrics.end(), plan.metrics.size(), NAN);
  }
  if (dataplane == nullptr) return;
  AddDataplaneFigures(*dataplane, entry, range, totals.is_lingering(),
                      has_ratios && why_not_whole == Absence::kNone ? row.seconds : NAN, table);
}

// Completes the table's last row. `deltas_` has the kernel's counts, which cover `kernel_seconds`.
void TableBuilder::AddDataplaneFigures(const DataplaneTotals& dataplane, std::size_t entry,
                                       TimeRange range, bool is_lingering, double kernel_seconds,
                                       Table& table) {
  const BundlePlan& plan = *layout_->entries[entry].plan;
  const Gain gain(dataplane.history(), range, is_lingering);
  const Table::Row own = gain.Row(layout_->scope);
  Table::Row& row = table.rows.back();
  if (!plan.has_kernel_events) {
    Table::Row of_kernel = std::exchange(row, own);
    row.labels = std::move(of_kernel.labels);
    row.instances = of_kernel.instances;
  }
  row.why_no_dataplane_ratios = own.seconds > 0 ? own.why_no_packets : Absence::kAwaitsDataplane;
  FormulaInputs inputs{deltas_, own.seconds, own.packets, own.calls, own.seconds / kernel_seconds};
  for (std::size_t event = 0; event < pmu::kDataplaneEvents; ++event) {
    row.has_dataplane_count[event] = dataplane.Has(event);
    inputs.lacks_event[event] = !dataplane.Has(event);
  }
  const std::size_t first_cell = table.counts.size() - plan.counters.size();
  for (const std::vector<PlannedCount>& part : plan.parts) {
    for (const PlannedCount& count : part) {
      const pmu::Event& event = plan.counters[count.counter].event;
      if (!event.IsOfDataplane()) continue;
      const std::size_t field = kCounts + event.code[0];
      deltas_[count.slot] = gain.Delta(field);
      table.counts[first_cell + count.counter] = gain.Shown(field);
      if (raw_counts_)
        table.raw_counts[first_cell + count.counter] = dataplane.history().latest()[field];
    }
  }
  std::vector<double> values;
  EvaluatorOf(entry).Evaluate(inputs, values);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (plan.metrics[i].uses_dataplane)
      table.metrics[table.metrics.size() - values.size() + i] = own.seconds > 0 ? values[i] : NAN;
  }
}

MetricEvaluator& TableBuilder::EvaluatorOf(std::size_t entry) {
  std::unique_ptr<MetricEvaluator>& evaluator = evaluators_[entry];
  if (evaluator == nullptr)
    evaluator = std::make_unique<MetricEvaluator>(*layout_->entries[entry].plan);
  return *evaluator;
}

}  // namespace exporter
