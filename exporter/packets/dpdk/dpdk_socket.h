#pragma once

#include <map>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "pmu/base/files.h"
#include "pmu/base/unique_fd.h"

namespace exporter {

// Finds the telemetry socket of a DPDK program. Its path depends on the program's user, its
// environment, its --file-prefix and on who came first, so the kernel's list of sockets is asked.
class DpdkSocketFinder {
 public:
  struct Found {
    std::string path;
    pmu::UniqueFd socket;
  };

  explicit DpdkSocketFinder(pmu::Roots roots) : roots_(std::move(roots)) {}

  // The socket that one of `processes` listens on. An error lists the places that were tried.
  absl::StatusOr<Found> OfProcesses(const std::set<pid_t>& processes);

  // The same or, failing that, the first that answers at one of DPDK's default places. A secondary
  // process has no socket of its own. Without `processes`, the host's only DPDK serves too.
  absl::StatusOr<Found> Anywhere(const std::set<pid_t>& processes);

  // Whether one of `processes` is a secondary process of the program that listens at `path`.
  bool HasSecondary(const std::string& path, const std::set<pid_t>& processes) const;

 private:
  const pmu::Roots roots_;
  // By a socket's inode. Each connection makes DPDK start a thread, so others are asked only once.
  std::map<std::uint64_t, pid_t> owners_;
};

// What to do about a failure to connect.
absl::string_view AdviceForDpdk(const absl::Status& failure);

}  // namespace exporter
