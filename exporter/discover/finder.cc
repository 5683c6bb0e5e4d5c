#include "exporter/discover/finder.h"

#include "absl/strings/str_cat.h"
#include "exporter/discover/cgroups/cgroup_finder.h"
#include "exporter/discover/tasks/thread_finder.h"

namespace exporter {
namespace {

// For `stat`: a process with all that it will start, as one series. One that is running has an
// instance for each of its present threads. They are listed only once, as their groups follow the
// later ones.
FoundInstances FindCommand(const TargetConfig& target, const Host& host,
                           const GroupLayout& layout) {
  using Start = pmu::Site::Start;
  const int pid = target.threads.pid;
  const bool is_running = target.kind->selector == TargetKind::Selector::kRunning;
  const Start start = target.is_held ? Start::kHeld : is_running ? Start::kAtOnce : Start::kAtExec;
  const auto labels = MakeLabels({{"process", target.command_name}});
  FoundInstances found;
  for (const TaskEntry& thread : is_running
                                     ? ListTasks(absl::StrCat(host.roots().proc, "/", pid, "/task"))
                                     : std::vector<TaskEntry>{{pid}}) {
    Instance& instance = found.instances.emplace_back(
        Instance{.id = {thread.id, 0}, .labels = labels, .process = pid});
    for (std::size_t domain = 0; domain < layout.domains.size(); ++domain)
      instance.placements.push_back({domain, {.pid = thread.id, .inherits = true, .start = start}});
  }
  return found;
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

std::vector<Instance::Placement> PlacementsOf(const FoundInstances& found) {
  std::vector<Instance::Placement> placements;
  for (const Instance& instance : found.instances)
    std::ranges::copy(instance.placements, std::back_inserter(placements));
  return placements;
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
    case TargetKind::Selector::kRunning:
      return std::bind_front(FindCommand, target);
    default:
      return ThreadFinder(target);
  }
}

FoundInstances FindCpus(const TargetConfig& target, const Host& host) {
  const pmu::Topology& topology = host.topology;
  FoundInstances found;
  for (const int cpu : SelectCpus(target, topology)) {
    const std::string name = absl::StrCat(cpu);
    found.instances.push_back({.id = {cpu, 0},
                               .labels = MakeLabels({{"cpu", name}}),
                               .key = name,
                               .placements = {{topology.cpus.at(cpu).kind, {.cpu = cpu}}}});
  }
  pmu::CpuList absent = target.cpus.listed;
  std::erase_if(absent, [&](int cpu) {
    return topology.online.contains(cpu) || Selects(target.exclude_cpus, cpu, topology);
  });
  if (absent.empty() && !found.instances.empty()) return found;
  const auto listed = [](const pmu::CpuList& cpus) {
    return cpus.empty() ? "none" : pmu::FormatCpuList(cpus);
  };
  found.left_out.Add(
      Reason(absent.empty() ? Cause::kNothingSelected : Cause::kCpuOffline,
             absent.empty() ? "no CPU is selected" : "CPU " + listed(absent) + " is not online",
             " (online: ", listed(topology.online), "; isolated: ", listed(topology.isolated),
             "). Check cpus and exclude_cpus"),
      absent.size());
  return found;
}

}  // namespace exporter
