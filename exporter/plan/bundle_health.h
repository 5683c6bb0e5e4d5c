#pragma once

#include <string>

#include "exporter/base/reasons.h"

namespace exporter {

// On how many instances a bundle counts, and all that is amiss with it. Its status and its message
// follow from this. On a hybrid CPU an instance can be in both numbers.
struct BundleHealth {
  std::size_t counting = 0;
  std::size_t missing = 0;
  Reasons problems;  // Why instances are missing, or why there are none.
  Reasons flaws;     // What the counts of the others lack.

  // For the health of a single instance, which is missing only once however many reasons there are.
  void MarkMissing(const Reason& reason) {
    missing = 1;
    problems.Add(reason);
  }

  void Add(const BundleHealth& other);

  pmu::BundleStatus Status() const;
  Reasons Causes() const;  // Those that users are told of.
  std::string Message() const;
};

}  // namespace exporter
