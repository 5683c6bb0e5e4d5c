#include "exporter/count/group_opener.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

#include "exporter/base/reasons.h"
#include "pmu/base/text.h"
#include "pmu/perf/privileges.h"

namespace exporter {

absl::StatusOr<pmu::Group> GroupOpener::Open(const GroupSpec& group, const pmu::Site& site) {
  // Once descriptors have run out, none will be freed within this round, so it is no use trying.
  if (const auto known = problems_.find({&group, EMFILE}); known != problems_.end())
    return known->second;
  auto opened = pmu::Group::Open(kernel_, group.events, site);
  const auto* failure = std::get_if<pmu::OpenFailure>(&opened);
  if (failure == nullptr) return std::get<pmu::Group>(std::move(opened));
  Reason& problem = problems_[{&group, failure->error}];
  if (problem.ok())
    problem = pmu::ExplainFailure(failure->error, group.events[failure->event], site, roots_);
  return problem;
}

absl::StatusOr<pmu::Group> GroupOpener::OpenInCgroup(const GroupSpec& group, int cpu,
                                                     const Instance& instance,
                                                     pmu::UniqueFd& directory) {
  if (!directory)
    directory = pmu::UniqueFd(::open(instance.cgroup_directory.c_str(), O_RDONLY | O_CLOEXEC));
  if (!directory && errno == EACCES) {
    return Reason(Cause::kUnreadableCgroup, "this user cannot read ",
                  pmu::Quoted(instance.cgroup_directory),
                  "; give the exporter's user read access to that cgroup");
  }
  struct stat status {};
  if (::fstat(directory.get(), &status) != 0 || status.st_ino != instance.id.first)
    return Reason(Cause::kEnded, "a cgroup was removed");
  return Open(group, {.pid = directory.get(), .cpu = cpu, .is_cgroup = true});
}

}  // namespace exporter
