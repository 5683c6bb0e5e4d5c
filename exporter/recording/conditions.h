#pragma once

#include <string>
#include <vector>

#include "exporter/recording/recording.h"

// A warning for each thing, other than the code, that could explain a difference between
// recordings.
namespace exporter {

void CompareHosts(const Recording::Host& before, const Recording::Host& after,
                  std::vector<std::string>& warnings);

struct RecordedTarget {
  const Recording& recording;
  const Recording::Target& target;
};

// The new batch over the old one. It is 1 unless the batch is known to have grown notably.
double GrowthOfBatch(const RecordedTarget& before, const RecordedTarget& after);

void CompareConditions(const RecordedTarget& before, const RecordedTarget& after,
                       std::vector<std::string>& warnings);

}  // namespace exporter
