#include "exporter/series/table_builder.h"

#include <map>

namespace exporter {

TableBuilder::TableBuilder(std::shared_ptr<const GroupLayout> layout, bool raw_counts)
    : layout_(std::move(layout)), raw_counts_(raw_counts), evaluators_(layout_->entries.size()) {}

void TableBuilder::AddTables(const SeriesStore& store, TimeRange range, TargetReport& report) {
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
      if (!place) continue;
      const BundleReport& bundle = report.bundles[layout_->entries[*place].bundle];
      AddRow(series, entry.totals, *place, range, bundle.status == pmu::BundleStatus::kPartial,
             tables[*place]);
    }
  };
  // A probe counts packets only while it has groups, so a stopped target reports none.
  const bool counts_packets = layout_->scope != Scope::kRegion || !layout_->groups.empty();
  for (const auto& [text, series] : store.by_labels()) {
    add_rows(series);
    const PacketCounts counts =
        store.Lingers(series) ? series.packets.last_counts() : series.packets.counts();
    if (counts.epoch != 0 && counts_packets) report.packets.push_back({series.labels, counts});
  }
  if (const PacketCounts counts = store.whole_target().packets.counts(); counts.epoch != 0) {
    add_rows(store.whole_target());
    report.total_packets = counts.packets;
  }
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
  const Record latest = totals.history().latest();
  // The window of a series that lingers is empty, so it has no gauges.
  const Record baseline = totals.is_lingering() && range == TimeRange::kWindow
                              ? latest
                              : totals.history().Baseline(range);
  const auto delta = [&](std::size_t field) { return latest[field] - baseline[field]; };
  const auto shown = [&](std::size_t field) {
    return range == TimeRange::kWindow ? latest[field] : delta(field);
  };

  // Counts that cover only part of the work must not be divided by all of the packets. That is so
  // for a thread's counts on one kind of core, and for a sum that lacks some instances.
  const bool covers_part = (!plan.core_type.empty() && layout_->scope != Scope::kCpu) ||
                           (is_partial && plan.extent != BundlePlan::Extent::kDomain);
  const bool has_packets =
      latest[kEpoch] != 0 && latest[kEpoch] == baseline[kEpoch] && !covers_part;
  const bool has_calls = has_packets && layout_->scope == Scope::kRegion;
  const Table::Row& row = table.rows.emplace_back(
      Table::Row{.labels = series.labels,
                 .enabled = shown(kEnabled),
                 .running = shown(kRunning),
                 .is_starved = totals.is_starved(),
                 .seconds = static_cast<double>(delta(kTime)) / 1e9,
                 .packets = has_packets ? static_cast<double>(delta(kPackets)) : NAN,
                 .calls = has_calls ? static_cast<double>(delta(kCalls)) : NAN});
  for (const PlannedCounter& counter : plan.counters) {
    table.counts.push_back(shown(kCounts + counter.index));
    if (raw_counts_) table.raw_counts.push_back(totals.raw_count(counter.index));
  }

  if (plan.metrics.empty()) return;
  const bool only_waited = delta(kEnabled) > 0 && delta(kRunning) == 0;
  if (row.is_starved || only_waited || row.seconds == 0) {
    table.metrics.insert(table.metrics.end(), plan.metrics.size(), NAN);
    return;
  }
  deltas_.clear();
  for (std::size_t slot = 0; slot < plan.slots; ++slot) deltas_.push_back(delta(kCounts + slot));
  std::unique_ptr<MetricEvaluator>& evaluator = evaluators_[entry];
  if (evaluator == nullptr) evaluator = std::make_unique<MetricEvaluator>(plan);
  evaluator->Evaluate({deltas_, row.seconds, row.packets, row.calls}, table.metrics);
}

}  // namespace exporter
