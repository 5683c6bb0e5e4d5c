#include "exporter/series/series_store.h"

namespace exporter {

BundleTotals& Series::TotalsFor(std::size_t layout_entry,
                                const std::shared_ptr<const BundlePlan>& plan) {
  for (Entry& entry : entries) {
    const BundlePlan& old = entry.totals.plan();
    if (old.bundle->name != plan->bundle->name || old.core_type != plan->core_type ||
        old.extent != plan->extent) {
      continue;
    }
    entry.layout_entry = layout_entry;
    entry.totals.SwitchPlan(plan);
    return entry.totals;
  }
  return entries.emplace_back(Entry{layout_entry, BundleTotals(plan)}).totals;
}

Series& SeriesStore::SeriesFor(const std::shared_ptr<const Labels>& labels,
                               const std::string& packet_key) {
  Series& series = by_labels_[labels->text];
  if (series.labels == nullptr) series = {.labels = labels, .packet_key = packet_key};
  return series;
}

void SeriesStore::EndChange(pmu::Nanos now) {
  std::erase_if(by_labels_, [](const auto& labelled) {
    return labelled.second.instances == 0 && !labelled.second.is_pinned;
  });
  ForEachSeries([&](Series& series) {
    for (auto& [layout_entry, totals] : series.entries)
      totals.EndChange(now, series.packets.counts());
  });
}

void SeriesStore::EndReading(pmu::Nanos now, pmu::Nanos window) {
  ForEachSeries([&](Series& series) {
    for (auto& [layout_entry, totals] : series.entries)
      totals.EndReading(now, series.packets.counts(), window);
  });
}

void SeriesStore::Reset(const std::set<std::string>& bundles) {
  ForEachSeries([&](Series& series) {
    for (auto& [layout_entry, totals] : series.entries) {
      if (bundles.contains(totals.plan().bundle->name)) totals.Reset();
    }
  });
}

void SeriesStore::DropBundlesOtherThan(const std::set<std::string>& bundles) {
  ForEachSeries([&](Series& series) {
    series.entries.remove_if([&](const Series::Entry& entry) {
      return !entry.totals.is_fed() && !bundles.contains(entry.totals.plan().bundle->name);
    });
  });
}

}  // namespace exporter
