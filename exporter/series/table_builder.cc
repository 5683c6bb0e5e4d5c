#include "exporter/series/table_builder.h"

namespace exporter {

TableBuilder::TableBuilder(std::shared_ptr<const GroupLayout> layout, bool raw_counts)
    : layout_(std::move(layout)), raw_counts_(raw_counts), derivations_(layout_->entries.size()) {}

void TableBuilder::Fill(const SeriesStore& ledger, TimeRange span, TargetReport& report) {
  std::vector<Table> tables(layout_->entries.size());
  const auto add_row = [&](const Series& row) {
    for (const Series::Cell& cell : row.cells) {
      if (!cell.tally.is_fed() || !cell.tally.was_read()) continue;
      const GroupLayout::Entry& entry = layout_->entries[cell.entry];
      // A sum that lacks a part would set too few counts against all of the packets.
      const bool is_whole = report.bundles[entry.bundle].status != pmu::BundleStatus::kPartial;
      AddLine(row, cell, span, is_whole, tables[cell.entry]);
    }
  };
  for (const auto& [text, row] : ledger.rows()) {
    add_row(row);
    const PacketCounts traffic = row.packets.traffic();
    // A region's packets are counted with its groups, and so not while those are stopped.
    const bool is_current = layout_->scope != Scope::kRegion || !layout_->groups.empty();
    if (traffic.epoch != 0 && is_current) report.handled.push_back({row.labels, traffic});
  }
  if (const PacketCounts traffic = ledger.whole().packets.traffic(); traffic.epoch != 0) {
    add_row(ledger.whole());
    report.total_packets = traffic.packets;
  }
  for (std::size_t i = 0; i < tables.size(); ++i) {
    tables[i].plan = layout_->entries[i].plan;
    report.bundles[layout_->entries[i].bundle].tables.push_back(std::move(tables[i]));
  }
}

void TableBuilder::AddLine(const Series& row, const Series::Cell& cell, TimeRange span,
                           bool is_whole, Table& table) {
  const BundlePlan& plan = cell.tally.plan();
  const BundleTotals::Record now = cell.tally.latest();
  const BundleTotals::Record base = cell.tally.Base(span);
  const auto rise = [&](std::size_t field) { return now[field] - base[field]; };
  const auto shown = [&](std::size_t field) {
    return span == TimeRange::kWindow ? now[field] : rise(field);
  };

  const bool is_part = !plan.core_type.empty() && layout_->scope != Scope::kCpu;
  const bool has_packets = now[BundleTotals::kEpoch] != 0 &&
                           now[BundleTotals::kEpoch] == base[BundleTotals::kEpoch] && !is_part &&
                           (is_whole || plan.extent == BundlePlan::Extent::kDomain);
  const Table::Line& line = table.lines.emplace_back(
      Table::Line{.labels = row.labels,
                  .enabled = shown(BundleTotals::kEnabled),
                  .running = shown(BundleTotals::kRunning),
                  .is_starved = cell.tally.is_starved(),
                  .seconds = static_cast<double>(rise(BundleTotals::kTime)) / 1e9,
                  .packets = has_packets ? static_cast<double>(rise(BundleTotals::kPackets)) : NAN,
                  .calls = has_packets && layout_->scope == Scope::kRegion
                               ? static_cast<double>(rise(BundleTotals::kCalls))
                               : NAN});
  for (const PlannedCounter& counter : plan.counters) {
    table.counts.push_back(shown(BundleTotals::kCounts + counter.index));
    if (raw_counts_) table.raw_counts.push_back(cell.tally.raw()[counter.index]);
  }

  if (plan.metrics.empty()) return;
  const bool only_waited = rise(BundleTotals::kEnabled) > 0 && rise(BundleTotals::kRunning) == 0;
  if (line.is_starved || only_waited || line.seconds == 0) {
    table.metrics.insert(table.metrics.end(), plan.metrics.size(), NAN);
    return;
  }
  increases_.clear();
  for (const PlannedCounter& counter : plan.counters) {
    increases_.push_back(rise(BundleTotals::kCounts + counter.index));
  }
  std::unique_ptr<MetricEvaluator>& derivation = derivations_[cell.entry];
  if (derivation == nullptr) derivation = std::make_unique<MetricEvaluator>(plan);
  derivation->Evaluate({increases_, line.seconds, line.packets, line.calls}, table.metrics);
}

}  // namespace exporter
