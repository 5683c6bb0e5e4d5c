#pragma once

#include <span>
#include <string>
#include <vector>

#include "exporter/packets/packet_source.h"
#include "exporter/plan/bundle_health.h"
#include "exporter/series/series_store.h"

namespace exporter {

// Gives each series, and the whole target, the dataplane's events that `reading` has for it. The
// series must have had the same reading's packets. Returns why events that the layout wants are
// absent.
std::vector<std::string> AttributeDataplaneEvents(const absl::StatusOr<PacketReading>& reading,
                                                  const GroupLayout& layout, pmu::Nanos now,
                                                  SeriesStore& store);

// A backend knows nothing of what the dataplane offers. This takes the instances on which a bundle
// lacks one of its events from those that count.
void AddDataplaneHealth(const SeriesStore& store, std::span<BundleHealth> bundles,
                        const GroupLayout& layout);

}  // namespace exporter
