#include "exporter/discover/finder.h"

#include "exporter/discover/cgroups/cgroup_finder.h"
#include "exporter/discover/tasks/thread_finder.h"

namespace exporter {
namespace {

// For `stat`: a process that has yet to exec, with all that it will start, as one instance.
FoundInstances FindCommand(const TargetConfig& target, const GroupLayout& layout) {
  const int pid = target.threads.pid;
  Instance instance{.id = {pid, 0}, .labels = MakeLabels({{"process", target.name}})};
  for (std::size_t domain = 0; domain < layout.domains.size(); ++domain)
    instance.placements.push_back({domain, {.pid = pid, .is_command = true}});
  return {.instances = {instance}};
}

}  // namespace

std::size_t DescriptorsFor(const Instance& instance, const GroupLayout& layout) {
  std::size_t descriptors = 0;
  for (const Instance::Placement& placement : instance.placements) {
    for (const GroupSpec& group : layout.groups)
      descriptors += group.domain == placement.domain ? group.events.size() : 0;
  }
  return descriptors;
}

std::set<pid_t> ProcessesOf(const FoundInstances& found) {
  std::set<pid_t> processes;
  for (const Instance& instance : found.instances) {
    if (instance.process != 0) processes.insert(instance.process);
  }
  return processes;
}

Finder MakeFinder(const TargetConfig& target) {
  switch (target.kind->selector) {
    case TargetKind::Selector::kCpus:
      return [target](const Host& host, auto&) { return FindCpus(target, host); };
    case TargetKind::Selector::kUnits:
      return std::bind_front(FindUncoreUnits, target);
    case TargetKind::Selector::kCgroups:
      return CgroupFinder(target);
    case TargetKind::Selector::kCommand:
      return [target](auto&, const GroupLayout& layout) { return FindCommand(target, layout); };
    default:
      return ThreadFinder(target);
  }
}

}  // namespace exporter
