#pragma once

#include <memory>
#include <vector>

#include "exporter/plan/group_layout.h"
#include "exporter/series/metric_evaluator.h"
#include "exporter/series/series_store.h"
#include "exporter/series/snapshot.h"

namespace exporter {

// Works out the figures of a Snapshot from a target's tallies.
class TableBuilder {
 public:
  TableBuilder(std::shared_ptr<const GroupLayout> layout, bool raw_counts);

  // `report` must have its bundles and their statuses.
  void Fill(const SeriesStore& ledger, TimeRange span, TargetReport& report);

 private:
  void AddLine(const Series& row, const Series::Cell& cell, TimeRange span, bool is_whole,
               Table& table);

  const std::shared_ptr<const GroupLayout> layout_;
  const bool raw_counts_;
  std::vector<std::unique_ptr<MetricEvaluator>> derivations_;  // By entry, made when first needed.
  std::vector<std::uint64_t> increases_;
};

}  // namespace exporter
