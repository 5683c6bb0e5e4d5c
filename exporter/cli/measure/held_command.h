#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "pmu/base/unique_fd.h"

namespace exporter {

// A child that waits before it runs a command, so that its groups can be opened first. It must be
// made before any thread is, and before anything changes that the command would inherit.
class HeldCommand {
 public:
  HeldCommand(std::vector<std::string> command, const std::string& probe_socket);
  ~HeldCommand();

  // Lets the command run, waits for it, and returns its exit status as a shell would. The child
  // stays in /proc, where its last times can be read.
  int Run(bool counts_regions);

  // After Run: whether the command could be executed at all.
  bool HasRun() const;

  pid_t pid() const { return pid_; }  // Negative, with errno, if there is no child.

 private:
  pid_t pid_ = -1;
  pmu::UniqueFd gate_;
};

}  // namespace exporter
