#pragma once

#include <memory>
#include <string>
#include <vector>

#include "exporter/series/snapshot.h"
#include "exporter/verdict/verdict.h"

namespace exporter {

// The verdict on one series, on one kind of core. It points into the report that it was made from.
struct Finding {
  std::shared_ptr<const Labels> labels;
  std::string core_type;
  double cpus = 0;  // How many it kept busy.
  Verdict verdict;
  double cost_per_packet = NAN;
  const char* cost_unit = "";
  double work_share = NAN;  // As in Evidence.
};

// One for each series that has a row of a bundle with categories, the busiest first. All of the
// target's bundles give evidence. Where two have a category of one name, the first counts.
std::vector<Finding> FindingsOf(const TargetReport& target);

// That of the busiest one's verdict. More time helps only an instance that runs.
inline double PatienceFor(const std::vector<Finding>& findings) {
  return !findings.empty() && findings[0].cpus > 0.01 ? findings[0].verdict.patience : 0;
}

// The status of the first bundle with categories of level 1, for a series that has no row of it.
std::string WhyNoTree(const TargetReport& target);

}  // namespace exporter
