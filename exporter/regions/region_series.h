#pragma once

#include <sys/types.h>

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

  // The series for one region of one of `user`'s threads. Null if the target is at its limit.
  Series* Acquire(SeriesStore& store, const Labels& thread, std::string region, uid_t user,
                  pmu::Nanos now);
  void Release(std::size_t regions) { acquired_ -= regions; }

  // A region's series lasts as long as any thread with its labels, which may yet enter the region.
  void UnpinExceptFor(const std::set<std::string>& thread_labels);

 private:
  std::size_t limit_ = 0;
  std::size_t acquired_ = 0;
  std::map<std::string, std::set<Series*>> pinned_;  // By the text of the thread's labels.
};

// Whether a reading has had the series of some region of a thread with these labels.
bool HasPublishedRegion(const SeriesStore& store, const Labels& thread);

}  // namespace exporter
