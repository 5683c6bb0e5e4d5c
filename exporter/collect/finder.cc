#include "exporter/collect/finder.h"

#include "exporter/collect/cpu_finder.h"
#include "exporter/collect/thread_finder.h"

namespace exporter {

std::unique_ptr<Finder> MakeFinder(const TargetConfig& target) {
  if (target.scope == Scope::kCpu) return std::make_unique<CpuFinder>(target);
  return std::make_unique<ThreadFinder>(target.threads, target.by_tid);
}

}  // namespace exporter
