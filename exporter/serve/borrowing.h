#pragma once

#include <string>
#include <vector>

#include "exporter/collect/collector.h"

// The daemon's side of `explain` and `record`. A borrower's first request starts its counting.
namespace exporter {

// The verdicts since then, as ExplanationJson gives them. It also starts to count the children of
// what stands out.
absl::StatusOr<std::string> AnswerExplain(Collector& collector, Loans::Borrower borrower,
                                          const std::string& target);

// The status JSON for the time since the borrower's last request. Without `bundles` it covers those
// that each target has, and without `target` all targets.
absl::StatusOr<std::string> AnswerSlice(Collector& collector, Loans::Borrower borrower,
                                        const std::vector<std::string>& bundles,
                                        const std::string& target);

}  // namespace exporter
