#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <set>
#include <string>

#include "pmu/base/files.h"

namespace exporter {

std::set<int> ChildrenOf(const std::string& process_folder);

// A process that `stat` counts, with those that it starts. It knows their CPU time in nanoseconds,
// which includes the tasks that ended unseen.
class ProcessFamily {
 public:
  virtual ~ProcessFamily() = default;

  // These come before and after each reading of the tasks. The first adds the members that the
  // process no longer leads to.
  virtual void AddStrays(std::set<int>& /*processes*/) {}
  virtual void AfterReading() = 0;

  virtual bool IsMember(int /*child*/) const { return true; }
  virtual std::uint64_t Used() const = 0;
  virtual std::uint64_t Precision() const = 0;  // Of Used.
};

// For a child of ours that has yet to exec, and for any other process.
std::unique_ptr<ProcessFamily> FamilyOfCommand(const pmu::Roots& roots, pid_t pid);
std::unique_ptr<ProcessFamily> FamilyOfRunning(const pmu::Roots& roots, pid_t pid);

}  // namespace exporter
