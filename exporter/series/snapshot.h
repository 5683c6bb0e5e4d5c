#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "exporter/discover/labels.h"
#include "exporter/plan/bundle_health.h"
#include "exporter/plan/bundle_plan.h"
#include "exporter/plan/host.h"
#include "pmu/perf/kernel.h"

namespace exporter {

// A count, and the number of the first snapshot that had it. Scrapers get zero in its place until
// they have all seen that it exists.
struct Count {
  std::uint64_t value = 0;
  std::uint64_t birth = 0;

  std::uint64_t AsOf(std::uint64_t released) const { return birth <= released ? value : 0; }
};

// The figures of one plan, with a row for each series.
struct Table {
  struct Row {
    std::shared_ptr<const Labels> labels;
    Count enabled;  // Nanoseconds.
    Count running;
    double seconds = 0;  // What the metrics cover. `packets` and `calls` are NaN if unknown.
    double packets = 0;
    double calls = 0;
    float enabled_lately = 0;  // In those seconds, where `enabled` may be a total.
    float coverage = 1;        // Running over enabled time in those seconds. NaN if nothing ran.
    int instances = 1;         // How many share the series now.
    Cause why_no_packets = Cause::kNone;
  };

  // A culprit, or a bucket of a histogram. A bucket's name is a digit, for its place.
  struct Part {
    std::size_t row = 0;
    std::size_t counter = 0;
    std::string name;
    Count count;
    double share = 0;  // Of what the counter has gained lately, or since `reset`. NaN if nothing.
  };

  std::shared_ptr<const BundlePlan> plan;
  std::vector<Row> rows;
  // These hold one row after another, each in the order of the plan's counters or metrics. A figure
  // is absent where it has a cause.
  std::vector<Count> counts;
  std::vector<Cause> count_causes;
  std::vector<std::uint64_t> raw_counts;  // Empty unless they are asked for.
  std::vector<double> metrics;
  std::vector<Cause> metric_causes;
  std::vector<Part> parts;                    // By row, then by counter, then by name.
  const std::string* broken_bound = nullptr;  // One of the bundle's that withholds a metric here.
};

struct BundleReport {
  BundleReport(std::shared_ptr<const Bundle> of, BundleHealth as_found)
      : bundle(std::move(of)),
        health(std::move(as_found)),
        status(health.Status()),
        message(health.Message()) {}

  void AddFlaw(const Reason& flaw) {
    health.flaws.Add(flaw);
    status = health.Status();
    message = health.Message();
  }

  std::shared_ptr<const Bundle> bundle;
  BundleHealth health;
  pmu::BundleStatus status;
  std::string message;  // Unless the status is ok: what is wrong, and what to do.
  std::vector<Table> tables;
};

struct TargetReport {
  struct SeriesPackets {
    std::shared_ptr<const Labels> labels;
    Count packets;
    Count calls;
  };

  std::string name;
  const TargetKind* kind = nullptr;
  Labels::Pairs labels;    // The fixed ones.
  std::string label_text;  // Those and `target`, as Labels::text has them.
  std::vector<BundleReport> bundles;
  // None if the target has no packet source. A cause other than kSourceDown is only a note.
  std::optional<Reason> packet_source;
  std::vector<SeriesPackets> packets;  // For the series whose packets are known.
  std::optional<Count> total_packets;
  std::vector<std::shared_ptr<const Labels>> infos;  // See Series::info.
  double max_overhead = 0;
  Count gaps;
  std::optional<Count> uncounted_time;  // For a target whose instances come and go.
  // These three are as in TargetHealth.
  std::string method;
  std::optional<std::uint64_t> received_packets;
  std::optional<Count> missed_switches;
};

// One reading of everything. It never changes, so any number of threads may present it.
struct Snapshot {
  std::uint64_t number = 0;  // They count up from 1.
  std::shared_ptr<const Host> host;
  pmu::Nanos window{};
  std::vector<TargetReport> targets;
};

}  // namespace exporter
