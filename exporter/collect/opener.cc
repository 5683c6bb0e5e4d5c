#include "exporter/collect/opener.h"

#include <cerrno>

#include "pmu/privileges.h"

namespace exporter {

absl::StatusOr<pmu::Group> Opener::Open(const Layout::Group& group, const pmu::Site& site) {
  // Descriptors that ran out do not come back within the round.
  if (const auto known = problems_.find({&group, EMFILE}); known != problems_.end()) {
    return known->second;
  }
  auto opened = pmu::Group::Open(kernel_, group.events, site);
  const auto* failure = std::get_if<pmu::OpenFailure>(&opened);
  if (failure == nullptr) return std::get<pmu::Group>(std::move(opened));
  absl::Status& problem = problems_[{&group, failure->error}];
  if (problem.ok()) {
    problem = pmu::ExplainFailure(failure->error, group.events[failure->event], site, roots_);
  }
  return problem;
}

}  // namespace exporter
