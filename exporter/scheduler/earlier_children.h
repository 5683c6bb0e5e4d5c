#pragma once

#include <map>
#include <optional>
#include <set>

#include "exporter/base/reasons.h"
#include "exporter/base/ticker.h"
#include "pmu/base/files.h"
#include "pmu/perf/kernel.h"

namespace exporter {

// Groups follow only the children that start after they are opened. This watches the CPU time of
// those that a process has already, with their descendants.
class EarlierChildren {
 public:
  // The processes in `counted_apart`, and their descendants, are not missed.
  EarlierChildren(pmu::Roots roots, int pid, std::set<int> counted_apart);

  // To be called once. What the counts lack, if these children did a notable part of the work.
  Reason Finish();

 private:
  struct Times {
    pmu::Nanos first{};
    pmu::Nanos latest{};
  };

  void Read();
  pmu::Nanos UsedWithDescendants(int pid) const;

  const pmu::Roots roots_;
  const int pid_;
  std::set<int> skipped_;
  // These two are the ticker's while it exists.
  Times family_;  // The process with all its descendants.
  std::map<int, Times> children_;
  std::optional<Ticker> ticker_;
};

}  // namespace exporter
