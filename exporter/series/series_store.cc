#include "exporter/series/series_store.h"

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

const ReportedCount& Series::Reported(const std::string& source, const std::string& event) const {
  static const ReportedCount kNeverReported;
  const auto counts = reported.find(source);
  return counts != reported.end() && counts->second.contains(event) ? counts->second.at(event)
                                                                    : kNeverReported;
}

bool Series::HasAnyEventOf(const BundlePlan& plan) const {
  return std::ranges::any_of(plan.counters, [&](const PlannedCounter& counter) {
    if (counter.clock == 0) return false;
    const ReportedCount& count = Reported(counter.event.source, counter.reported->name);
    return instances > 0 ? count.is_known() : count.was_ever_known();
  });
}

Reason Series::ProblemOfEvents(const BundlePlan& plan) const {
  if (plan.reporters.empty() || instances == 0) return {};
  const bool has_none = !plan.UsesOwnClock() && !HasAnyEventOf(plan);
  Reason problem;
  for (const PlannedCounter& counter : plan.counters) {
    if (counter.clock > 0 && (has_none || !plan.Definition(counter).optional))
      problem.Update(Reported(counter.event.source, counter.reported->name).problem());
  }
  return problem;
}

Series& SeriesStore::SeriesFor(const std::shared_ptr<const Labels>& labels,
                               const std::string& key) {
  Series& series = by_labels_[labels->text];
  if (series.labels == nullptr) series = {.labels = labels, .key = key};
  in_order_.clear();
  series.ended_at.reset();
  series.final_snapshot = kNoSnapshot;
  return series;
}

void SeriesStore::NoteIfUnscraped(const Series& series, const char* message, pmu::Nanos now) {
  std::set<std::string> bundles;
  for (const auto& [layout_entry, totals] : series.entries) {
    if (!is_delivered_(totals.plan().bundle->name, series.first_snapshot, series.final_snapshot))
      bundles.insert(totals.plan().bundle->name);
  }
  if (!bundles.empty()) gaps_.Add({{Cause::kUnscraped, message}, 1}, now, bundles);
}

void SeriesStore::Drop(const Series& series, pmu::Nanos now) {
  NoteIfUnscraped(series,
                  "a series that had ended made room for another before a scrape got its last "
                  "counts. Raise max_series and max_instances",
                  now);
  in_order_.clear();
  by_labels_.erase(by_labels_.find(series.labels->text));
}

// Drops series without an instance, the oldest first, until the others are within the limit.
void SeriesStore::MakeRoom(pmu::Nanos now) {
  if (by_labels_.size() <= retention_.max_label_sets) return;
  std::vector<const Series*> ended;
  for (const auto& [text, series] : by_labels_) {
    if (series.ended_at) ended.push_back(&series);
  }
  std::ranges::stable_sort(ended, {}, &Series::ended_at);
  for (const Series* series : ended) {
    if (by_labels_.size() > retention_.max_label_sets) Drop(*series, now);
  }
}

void SeriesStore::DropExpired(pmu::Nanos now) {
  if (!may_have_ended_series_) return;
  may_have_ended_series_ = false;
  for (auto next = by_labels_.begin(); next != by_labels_.end();) {
    Series& series = next->second;
    const bool is_pinned = !series.pin.expired();
    if (series.ended_at && is_pinned) series.ended_at = now;
    const bool has_expired =
        series.ended_at && !is_pinned && now - *series.ended_at >= retention_.linger;
    may_have_ended_series_ |= series.ended_at && !has_expired;
    if (has_expired && retention_.linger > pmu::Nanos{}) {
      NoteIfUnscraped(series,
                      "a series ended, and no scrape came in time for its last counts. Make linger "
                      "longer than two scrape intervals",
                      now);
    }
    if (has_expired) in_order_.clear();
    next = has_expired ? by_labels_.erase(next) : std::next(next);
  }
}

void SeriesStore::EndChange(pmu::Nanos now) {
  has_changed_ = false;
  ForEachSeries([&](Series& series) {
    if (series.instances == 0 && !series.ended_at) {
      series.ended_at = now;
      may_have_ended_series_ = true;
    }
    for (auto& [layout_entry, totals] : series.entries) {
      if (Lingers(series)) {
        totals.Linger();
      } else {
        totals.EndChange(now, series.packets.epoch());
      }
    }
  });
  DropExpired(now);
  MakeRoom(now);
}

void SeriesStore::EndReading(pmu::Nanos now, pmu::Nanos window, std::uint64_t snapshot,
                             const std::set<std::string>& unread) {
  DropExpired(now);
  turns_ = next_turns_;
  uncounted_.EndReading(now, gaps_.shown_for() / 2);
  ForEachSeries([&](Series& series) {
    series.first_snapshot = std::min(series.first_snapshot, snapshot);
    series.final_snapshot =
        series.instances > 0 ? kNoSnapshot : std::min(series.final_snapshot, snapshot);
    for (auto& [layout_entry, totals] : series.entries) {
      const std::string& bundle = totals.plan().bundle->name;
      if (!unread.empty() && unread.contains(bundle)) continue;
      if (!totals.plan().bounds.empty()) {
        // A sum holds the breach of one of its parts again.
        const bool is_sum = totals.plan().extent != BundlePlan::Extent::kDomain;
        gaps_.Add({totals.CheckBounds(now, series.instances), is_sum ? 0U : 1U}, now, {bundle});
      }
      totals.EndReading(now, series.packets.epoch(), window);
    }
  });
}

void SeriesStore::Reset(const std::set<std::string>& bundles) {
  ForEachSeries([&](Series& series) {
    for (auto& [layout_entry, totals] : series.entries) {
      if (bundles.contains(totals.plan().bundle->name)) totals.Reset();
    }
  });
}

void SeriesStore::BreakReports(Cause why_no_packets) {
  ForEachSeries([&](Series& series) {
    series.packets.Break(why_no_packets);
    for (auto& [source, counts] : series.reported) {
      for (auto& [event, count] : counts) count.Break(Cause::kJustStarted);
    }
  });
}

void SeriesStore::DropBundles(absl::FunctionRef<bool(const std::string&)> is_removed) {
  ForEachSeries([&](Series& series) {
    series.entries.remove_if([&](const Series::Entry& entry) {
      return !entry.totals.is_fed() && is_removed(entry.totals.plan().bundle->name);
    });
  });
}

}  // namespace exporter
