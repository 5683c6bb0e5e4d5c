#include "exporter/regions/region_series.h"

namespace exporter {

Series* RegionSeriesPool::Acquire(SeriesStore& store, const Labels& thread, std::string region,
                                  uid_t user, pmu::Nanos now) {
  if (acquired_ >= limit_) return nullptr;
  Labels::Pairs pairs = thread.pairs;
  pairs.emplace_back("code_region", std::move(region));
  const std::shared_ptr<const Labels> labels = MakeLabels(std::move(pairs));
  const auto known = store.by_labels().find(labels->text);
  if (known == store.by_labels().end()) {
    if (!store.MakeRoom(1, now)) return nullptr;
  } else if (known->second.owner != user && known->second.instances == 0) {
    // Another user has the name now, and must not add to the totals of the one before.
    pinned_[thread.text].erase(&known->second);
    store.Drop(known->second, now);
  }
  ++acquired_;
  Series& series = store.SeriesFor(labels, "");
  series.owner = user;
  series.packets.AddDeltas(0, 0);  // Its packets are known from the start.
  series.is_pinned = true;
  pinned_[thread.text].insert(&series);
  return &series;
}

void RegionSeriesPool::UnpinExceptFor(const std::set<std::string>& thread_labels) {
  std::erase_if(pinned_, [&](const auto& of_thread) {
    if (thread_labels.contains(of_thread.first)) return false;
    for (Series* series : of_thread.second) series->is_pinned = false;
    return true;
  });
}

bool HasPublishedRegion(const SeriesStore& store, const Labels& thread) {
  const std::string prefix = thread.text + ",code_region=\"";
  for (auto next = store.by_labels().lower_bound(prefix);
       next != store.by_labels().end() && next->first.starts_with(prefix); ++next) {
    if (next->second.was_read) return true;
  }
  return false;
}

}  // namespace exporter
