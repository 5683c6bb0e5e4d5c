#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "exporter/base/reasons.h"
#include "exporter/config/target_config.h"
#include "exporter/discover/labels.h"
#include "exporter/plan/group_layout.h"
#include "exporter/plan/host.h"
#include "pmu/perf/group.h"

namespace exporter {

// One CPU, thread, cgroup or unit of a target.
struct Instance {
  // A new instance under an old name, such as a thread that reuses an id, has another Id.
  using Id = std::pair<std::uint64_t, std::uint64_t>;

  struct Placement {
    std::size_t domain = 0;
    pmu::Site site;

    bool operator==(const Placement&) const = default;
  };

  Id id;
  std::shared_ptr<const Labels> labels;  // Instances with equal labels share their series.
  std::shared_ptr<const Labels> info;    // For Series::info. Most instances have none.
  std::string key;                       // Its name in a Report.
  pid_t process = 0;                     // For a thread.
  uid_t user = 0;                        // Whose program it is. Users share the limits fairly.
  std::shared_ptr<const void> pin;       // While that exists, its series outlasts `linger`.
  std::vector<Placement> placements;
  std::string cgroup_directory;  // For a cgroup, whose inode is the first half of `id`.
  std::string cgroup_path;       // The same from the root of its hierarchy, as in CgroupPlace.
  // For a process's main thread, the only one that can come out of an exec: a number that an exec
  // is sure to change.
  std::uint64_t exec_hint = 0;
  Reason refusal;  // If set, its groups stay closed for this reason.
  std::vector<std::pair<std::size_t, Reason>> refused_domains;  // The same for some domains.
};

std::size_t DescriptorsFor(const Instance& instance, const GroupLayout& layout);

struct FoundInstances {
  std::vector<Instance> instances;
  // Those that the target asks for and that are not among `instances`, or else why there are none.
  Reasons left_out;
  Reasons gaps;  // Those that came and went since the last round, if the finder can tell.
  // A finder that has found just what it did last time may set this, and leave `instances` empty.
  // It makes that list, for a caller that needs it before the next round.
  std::function<std::vector<Instance>()> same_as_before;
};

std::set<pid_t> ProcessesOf(const FoundInstances& found);
std::vector<Instance::Placement> PlacementsOf(const FoundInstances& found);

// Looks for the instances that a target selects. A finder may remember what earlier rounds saw.
using Finder = std::function<FoundInstances(const Host& host, const GroupLayout& layout)>;

// For a target whose instances have groups of their own, which the exporter reads.
Finder MakeFinder(const TargetConfig& target);

FoundInstances FindCpus(const TargetConfig& target, const Host& host);

// One instance for each unit that a bundle counts on, and each CPU of that unit's cpumask. For the
// bundles with `sum: socket`, one for each socket, with a placement on each of its units.
FoundInstances FindUncoreUnits(const TargetConfig& target, const Host& host,
                               const GroupLayout& layout);

// What sysfs says that an uncore unit leads to, as labels: `pci_bus`, `nics` and `interfaces` for
// a PCIe stack, and `peer` for a link between sockets. Empty if it says nothing. `cpu` is one of
// `cpumask`, which has a CPU for each die.
Labels::Pairs ReadWiring(const Host& host, const std::string& unit, const pmu::CpuList& cpumask,
                         int cpu);

}  // namespace exporter
