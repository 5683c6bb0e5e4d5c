#include "exporter/discover/finder.h"

#include "exporter/discover/cgroup_finder.h"
#include "exporter/discover/command_finder.h"
#include "exporter/discover/cpu_finder.h"
#include "exporter/discover/thread_finder.h"
#include "exporter/discover/uncore_finder.h"

namespace exporter {

std::unique_ptr<Finder> MakeFinder(const TargetConfig& target) {
  if (target.is_command) return std::make_unique<CommandFinder>(target);
  if (target.scope == Scope::kCpu) return std::make_unique<CpuFinder>(target);
  if (target.scope == Scope::kCgroup) return std::make_unique<CgroupFinder>(target);
  if (target.scope == Scope::kUncore) return std::make_unique<UncoreFinder>(target);
  return std::make_unique<ThreadFinder>(target.threads, target.by_tid);
}

}  // namespace exporter
