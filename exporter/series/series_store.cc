#include "exporter/series/series_store.h"

#include <algorithm>

namespace exporter {

BundleTotals& Series::TotalsFor(std::size_t layout_entry,
                                const std::shared_ptr<const BundlePlan>& plan) {
  for (Entry& entry : entries) {
    if (!plan->Succeeds(entry.totals.plan())) continue;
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
  series.ended_at.reset();
  series.final_reading.reset();
  return series;
}

void SeriesStore::Drop(const Series& series, pmu::Nanos now) {
  gaps_.AddWhereUnscraped(
      series.final_reading,
      {1, pmu::Problem(pmu::BundleStatus::kFdLimit,
                       "a series that had ended made room for another before a scrape got "
                       "its last counts. Raise max_series and max_instances")},
      now);
  by_labels_.erase(by_labels_.find(series.labels->text));
}

bool SeriesStore::MakeRoom(std::size_t wanted, pmu::Nanos now) {
  const auto has_room = [&] { return by_labels_.size() + wanted <= retention_.max_label_sets; };
  if (has_room() || !may_have_ended_series_) return has_room();
  std::vector<const Series*> ended;
  for (const auto& [text, series] : by_labels_) {
    if (series.ended_at) ended.push_back(&series);
  }
  std::stable_sort(ended.begin(), ended.end(),
                   [](const Series* a, const Series* b) { return a->ended_at < b->ended_at; });
  for (const Series* series : ended) {
    if (has_room()) return true;
    Drop(*series, now);
  }
  may_have_ended_series_ = false;
  return has_room();
}

void SeriesStore::DropExpired(pmu::Nanos now) {
  if (!may_have_ended_series_) return;
  may_have_ended_series_ = false;
  std::erase_if(by_labels_, [&](const auto& labelled) {
    const std::optional<pmu::Nanos>& ended_at = labelled.second.ended_at;
    const bool has_expired = ended_at && now - *ended_at >= retention_.linger;
    may_have_ended_series_ |= ended_at && !has_expired;
    if (has_expired && retention_.linger > pmu::Nanos{}) {
      gaps_.AddWhereUnscraped(
          labelled.second.final_reading,
          {1, pmu::Problem(pmu::BundleStatus::kNoMatch,
                           "a series ended, and no scrape came in time for its last counts. "
                           "Make linger longer than the scrape interval")},
          now);
    }
    return has_expired;
  });
}

void SeriesStore::EndChange(pmu::Nanos now) {
  ForEachSeries([&](Series& series) {
    if (series.instances == 0 && !series.is_pinned && !series.ended_at) {
      series.ended_at = now;
      may_have_ended_series_ = true;
    }
    if (Lingers(series) && series.dataplane != nullptr) series.dataplane->Linger();
    for (auto& [layout_entry, totals] : series.entries) {
      if (Lingers(series)) {
        totals.Linger();
      } else {
        totals.EndChange(now, series.packets.counts());
      }
    }
  });
  DropExpired(now);
  MakeRoom(0, now);
}

void SeriesStore::EndReading(pmu::Nanos now, pmu::Nanos window,
                             const std::set<std::string>& unread) {
  DropExpired(now);
  turns_ = next_turns_;
  const std::uint64_t reading = gaps_.NoteReading(unread);
  ForEachSeries([&](Series& series) {
    series.was_read = true;
    if (series.instances > 0) {
      series.final_reading.reset();
    } else if (!series.final_reading) {
      series.final_reading = reading;
    }
    bool reads_dataplane = unread.empty();
    for (auto& [layout_entry, totals] : series.entries) {
      if (!unread.empty() && unread.contains(totals.plan().bundle->name)) continue;
      totals.EndReading(now, series.packets.counts(), window);
      reads_dataplane |= totals.plan().has_dataplane_events;
    }
    if (series.dataplane != nullptr && reads_dataplane) series.dataplane->EndReading(window);
  });
}

void SeriesStore::Reset(const std::set<std::string>& bundles) {
  ForEachSeries([&](Series& series) {
    for (auto& [layout_entry, totals] : series.entries) {
      if (!bundles.contains(totals.plan().bundle->name)) continue;
      totals.Reset();
      if (totals.plan().has_dataplane_events && series.dataplane != nullptr)
        series.dataplane->Reset();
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
