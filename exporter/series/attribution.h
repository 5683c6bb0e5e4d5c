#pragma once

#include "absl/status/statusor.h"
#include "exporter/plan/bundle_health.h"
#include "exporter/plan/group_layout.h"
#include "exporter/series/report.h"
#include "exporter/series/series_store.h"

namespace exporter {

// These give each series, and the whole target, what a report has for it. A count that cannot be
// shown to belong to one series, or a total that the target's instances did not make alone, goes to
// nobody. Both return why counts are absent or may mislead.

// The cause is kSourceDown if the packets are of no use. Packets that were lost make a gap.
Reason AttributePackets(const absl::StatusOr<Report>& report, const TargetConfig& target,
                        const GroupLayout& layout, pmu::Nanos now, SeriesStore& store);

// Gives the bundles with per-packet metrics the doubts about the packet count.
void AddFlawOfPackets(const SeriesStore& store, const GroupLayout& layout,
                      std::span<BundleHealth> bundles);

// For the events of `source` that the layout has. The series must have had the report's packets.
Reason AttributeEvents(const std::string& source, const absl::StatusOr<Report>& report,
                       const GroupLayout& layout, pmu::Nanos now, SeriesStore& store);

// Takes the instances on which a bundle lacks a reported event from those that count. That is no
// gap, since a source that answers again has counted all along. Also gives each bundle
// the flaws of the reported counts that it uses.
void AddHealthOfReports(const SeriesStore& store, const GroupLayout& layout,
                        std::span<BundleHealth> bundles);

}  // namespace exporter
