#pragma once

#include <memory>
#include <vector>

#include "exporter/plan/bundle_choice.h"
#include "exporter/series/metric_evaluator.h"
#include "exporter/series/series_store.h"
#include "exporter/series/snapshot.h"

namespace exporter {

// Works out a target's figures, for a Snapshot, from its series.
class TableBuilder {
 public:
  TableBuilder(std::shared_ptr<const GroupLayout> layout, bool raw_counts);

  // `report` must already have its bundles and their statuses.
  void AddTables(const SeriesStore& store, TimeRange range, const BundleChoice& bundles,
                 TargetReport& report);

 private:
  std::optional<std::size_t> EntryThatFits(const BundleTotals& totals) const;
  void AddRow(const Series& series, const BundleTotals& totals, std::size_t entry, TimeRange range,
              bool is_partial, Table& table);
  void AddDataplaneFigures(const DataplaneTotals& dataplane, std::size_t entry, TimeRange range,
                           bool is_lingering, double kernel_seconds, Table& table);
  MetricEvaluator& EvaluatorOf(std::size_t entry);

  const std::shared_ptr<const GroupLayout> layout_;
  const bool raw_counts_;
  // One for each of the layout's entries, made when it is first needed.
  std::vector<std::unique_ptr<MetricEvaluator>> evaluators_;
  std::vector<std::uint64_t> deltas_;  // Kept to spare an allocation for each row.
};

}  // namespace exporter
