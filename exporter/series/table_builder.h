#pragma once

#include "exporter/plan/group_layout.h"
#include "exporter/series/metric_evaluator.h"
#include "exporter/series/series_store.h"
#include "exporter/series/snapshot.h"

namespace exporter {

// Works out a target's figures from its series, and the cause of each that is absent.
class TableBuilder {
 public:
  struct Request {
    TimeRange range;
    const BundleChoice& bundles;
    std::uint64_t snapshot;  // Its number.
    std::uint64_t released;  // No scraper has had the total of a count with a later birth.

    // A count that goes away before then is born anew, as a scraper may have missed its zero.
    std::uint64_t Stamp(std::uint64_t& birth, bool is_shown) const {
      if (birth == 0 || (!is_shown && birth > released)) birth = is_shown ? snapshot : 0;
      return birth;
    }
  };

  TableBuilder(std::shared_ptr<const GroupLayout> layout, bool raw_counts);

  // `report` must already have its bundles and their statuses.
  void AddTables(SeriesStore& store, const Request& request, TargetReport& report);

 private:
  // What one metric needs, directly or through terms.
  struct Needs {
    std::vector<std::size_t> counters;  // Indices into BundlePlan::counters.
    bool packets = false;
    bool calls = false;
    bool unknown_input = false;
  };

  struct Formulas {
    explicit Formulas(const BundlePlan& plan);
    MetricEvaluator evaluator;
    std::vector<Needs> needs;      // For each metric.
    std::set<std::size_t> clocks;  // Those of the metrics.
  };

  // What one clock of a row has gained over the range.
  struct Gain {
    Record latest;
    Record baseline;
    Cause why_no_ratios = Cause::kNone;
    Cause why_no_packets = Cause::kNone;
    Cause why_not_whole = Cause::kNone;  // Its counts cover only a part of the row's work.

    std::uint64_t Of(std::size_t field) const { return latest[field] - baseline[field]; }
    double Seconds() const { return static_cast<double>(Of(kTime)) / 1e9; }
    double IfPacketsAreKnown(RecordField field) const;
  };

  std::optional<std::size_t> EntryThatFits(const BundleTotals& totals) const;
  void FindGains(const Series& series, const BundleTotals& totals, TimeRange range,
                 Cause why_not_whole);
  void AddCounts(const Series& series, BundleTotals& totals, const Request& request, Table& table);
  void AddMetrics(Formulas& formulas, Table& table);
  Cause WhyAbsent(const Table& table, std::size_t clock, const Needs& needs) const;

  const std::shared_ptr<const GroupLayout> layout_;
  const bool raw_counts_;
  // One for each of the layout's entries, made when it is first needed.
  std::vector<std::unique_ptr<Formulas>> formulas_;
  // These are of the row that is being made. They are kept to spare allocations.
  std::vector<Gain> gains_;  // By clock.
  std::vector<double> inputs_;
  std::vector<double> values_;
};

}  // namespace exporter
