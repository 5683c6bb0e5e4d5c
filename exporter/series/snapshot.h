#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "exporter/discover/labels.h"
#include "exporter/plan/bundle_plan.h"
#include "exporter/plan/host.h"
#include "exporter/series/absence.h"
#include "exporter/series/packet_attribution.h"
#include "pmu/base/status.h"

namespace exporter {

// The figures of one plan, with a row for each series.
struct Table {
  struct Row {
    std::shared_ptr<const Labels> labels;
    std::uint64_t enabled = 0;  // Nanoseconds.
    std::uint64_t running = 0;
    bool has_kernel_counts = true;  // If not, why_no_ratios says why.
    pmu::ByDataplaneEvent<bool> has_dataplane_count{};
    double seconds = 0;  // What the metrics cover. `packets` and `calls` are NaN if unknown.
    double packets = 0;
    double calls = 0;
    float coverage = 1;  // Running over enabled time in those seconds. NaN if nothing ran.
    int instances = 1;   // How many share the series now.

    // Why formulas lack the kernel's counts, or the packets to set against those. The third is for
    // formulas with the dataplane's events, whose time and packets are the dataplane's own.
    Absence why_no_ratios = Absence::kNone;
    Absence why_no_packets = Absence::kNone;
    Absence why_no_dataplane_ratios = Absence::kNone;

    bool HasCountOf(const pmu::Event& event) const {
      return event.IsOfDataplane() ? has_dataplane_count[event.code[0]] : has_kernel_counts;
    }
  };

  std::shared_ptr<const BundlePlan> plan;
  std::vector<Row> rows;

  // These hold one row after another, each in the order of the plan's counters or metrics.
  std::vector<std::uint64_t> counts;
  std::vector<std::uint64_t> raw_counts;  // Empty unless they are asked for.
  std::vector<double> metrics;            // NaN where one is left out.
};

struct BundleReport {
  std::shared_ptr<const Bundle> bundle;
  pmu::BundleStatus status = pmu::BundleStatus::kOk;
  std::string message;       // Unless the status is ok: what is wrong, and what to do.
  std::size_t counting = 0;  // Instances.
  std::size_t missing = 0;
  std::vector<Table> tables;
};

struct TargetReport {
  struct SeriesPackets {
    std::shared_ptr<const Labels> labels;
    PacketCounts counts;
  };

  std::string name;
  Scope scope = Scope::kCpu;
  Labels::Pairs labels;    // The fixed ones.
  std::string label_text;  // Those and `target`, as Labels::text has them.
  std::vector<BundleReport> bundles;
  std::optional<PacketSourceStatus> packet_source;  // None if the target has none.
  std::vector<SeriesPackets> packets;               // For the series whose packets are known.
  std::optional<std::uint64_t> total_packets;
  std::vector<std::shared_ptr<const Labels>> infos;  // See Series::info.
  double max_overhead = 0;
  std::uint64_t gaps = 0;  // See Gaps.
  // These two are as in TargetHealth.
  std::string method;
  std::optional<std::uint64_t> missed_switches;
};

// One reading of everything. It never changes, so any number of threads may present it.
struct Snapshot {
  std::shared_ptr<const Host> host;
  pmu::Nanos window{};
  std::vector<TargetReport> targets;
};

}  // namespace exporter
