#pragma once

#include <map>
#include <set>
#include <string>

#include "exporter/series/series_store.h"

namespace exporter {

// Hands out the series of a target's regions. Regions appear in the middle of a reading, where
// discovery cannot hold them to the target's limits, so this class does.
class RegionSeriesPool {
 public:
  void set_limit(std::size_t limit) { limit_ = limit; }

  // The series for one region of one thread. Null if the target is at its limit.
  Series* Acquire(SeriesStore& store, const Labels& thread, std::string region) {
    Labels::Pairs pairs = thread.pairs;
    pairs.emplace_back("code_region", std::move(region));
    const std::shared_ptr<const Labels> labels = MakeLabels(std::move(pairs));
    const bool has_room =
        store.by_labels().size() < limit_ || store.by_labels().contains(labels->text);
    if (acquired_ >= limit_ || !has_room) return nullptr;
    ++acquired_;
    Series& series = store.SeriesFor(labels, "");
    series.packets.AddDeltas(0, 0);  // Its packets are known from the start.
    series.is_pinned = true;
    pinned_[thread.text].insert(&series);
    return &series;
  }

  void Release(std::size_t regions) { acquired_ -= regions; }

  // A region's series lasts as long as any thread with its labels, which may yet enter the region.
  void UnpinExceptFor(const std::set<std::string>& thread_labels) {
    std::erase_if(pinned_, [&](const auto& of_thread) {
      if (thread_labels.contains(of_thread.first)) return false;
      for (Series* series : of_thread.second) series->is_pinned = false;
      return true;
    });
  }

 private:
  std::size_t limit_ = 0;
  std::size_t acquired_ = 0;
  std::map<std::string, std::set<Series*>> pinned_;  // By the text of the thread's labels.
};

}  // namespace exporter
