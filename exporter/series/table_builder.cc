#include "exporter/series/table_builder.h"

namespace exporter {

TableBuilder::TableBuilder(std::shared_ptr<const GroupLayout> layout, bool raw_counts)
    : layout_(std::move(layout)), raw_counts_(raw_counts), evaluators_(layout_->entries.size()) {}

void TableBuilder::AddTables(const SeriesStore& store, TimeRange range, TargetReport& report) {
  std::vector<Table> tables(layout_->entries.size());
  const auto add_rows = [&](const Series& series) {
    for (const Series::Entry& entry : series.entries) {
      if (!entry.totals.is_fed() || !entry.totals.was_read()) continue;
      const BundleReport& bundle = report.bundles[layout_->entries[entry.layout_entry].bundle];
      AddRow(series, entry, range, bundle.status == pmu::BundleStatus::kPartial,
             tables[entry.layout_entry]);
    }
  };
  // A probe counts packets only while it has groups, so a stopped target reports none.
  const bool counts_packets = layout_->scope != Scope::kRegion || !layout_->groups.empty();
  for (const auto& [text, series] : store.by_labels()) {
    add_rows(series);
    const PacketCounts counts = series.packets.counts();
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

void TableBuilder::AddRow(const Series& series, const Series::Entry& entry, TimeRange range,
                          bool is_partial, Table& table) {
  const BundlePlan& plan = entry.totals.plan();
  const Record latest = entry.totals.history().latest();
  const Record baseline = entry.totals.history().Baseline(range);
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
                 .is_starved = entry.totals.is_starved(),
                 .seconds = static_cast<double>(delta(kTime)) / 1e9,
                 .packets = has_packets ? static_cast<double>(delta(kPackets)) : NAN,
                 .calls = has_calls ? static_cast<double>(delta(kCalls)) : NAN});
  for (const PlannedCounter& counter : plan.counters) {
    table.counts.push_back(shown(kCounts + counter.index));
    if (raw_counts_) table.raw_counts.push_back(entry.totals.raw_count(counter.index));
  }

  if (plan.metrics.empty()) return;
  const bool only_waited = delta(kEnabled) > 0 && delta(kRunning) == 0;
  if (row.is_starved || only_waited || row.seconds == 0) {
    table.metrics.insert(table.metrics.end(), plan.metrics.size(), NAN);
    return;
  }
  deltas_.clear();
  for (const PlannedCounter& counter : plan.counters)
    deltas_.push_back(delta(kCounts + counter.index));
  std::unique_ptr<MetricEvaluator>& evaluator = evaluators_[entry.layout_entry];
  if (evaluator == nullptr) evaluator = std::make_unique<MetricEvaluator>(plan);
  evaluator->Evaluate({deltas_, row.seconds, row.packets, row.calls}, table.metrics);
}

}  // namespace exporter
