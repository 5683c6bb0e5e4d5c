#include "exporter/packets/packet_source.h"

#include "absl/strings/str_cat.h"
#include "pmu/base/status.h"

namespace exporter {

SourceKind DataplaneEvents() {
  // VPP books a call's ticks when it ends, and its clock is known only from its refreshes.
  const Bound work_within_loop{
      "dataplane/work-ticks/",
      [](const Increases& increases) { return 1.25 * increases.of("dataplane/loop-ticks/") + 1e6; },
      "the dataplane reported more work than there was time for. If that goes on, check that its "
      "ticks have the rate of the CPU's time-stamp counter"};
  return {.serves =
              [](const TargetConfig& target) {
                return target.packets.IsDataplane() && target.kind->worker_key != WorkerKey::kNone;
              },
          .events = {
              .source = kDataplane,
              .description = "Counted by VPP, DPDK or Open vSwitch, for a target that has the key "
                             "packets or nodes.",
              .events = {{kWorkTicks,
                          "Ticks that a worker spent on packets, by the dataplane's own count."},
                         {kLoopTicks, "All ticks of a worker's loop, including idle polling."},
                         {kDrops, "Packets that were dropped before a worker could receive them."}},
              .advice = "is counted by a dataplane; put its bundle on a target with nodes, or on a "
                        "cpus or threads target that has packets: dpdk, vpp or ovs",
              .bounds = {work_within_loop}}};
}

absl::StatusOr<std::vector<bool>> SelectInterfaces(const std::vector<pmu::Pattern>& patterns,
                                                   const std::vector<std::string>& names) {
  std::vector<bool> selected(names.size(), patterns.empty());
  for (const pmu::Pattern& pattern : patterns) {
    bool is_used = false;
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (!names[i].empty() && pattern.Matches(names[i])) selected[i] = is_used = true;
    }
    if (is_used) continue;
    return pmu::NotFound(
        "no interface matches ", pmu::Quoted(pattern.text()),
        pmu::DidYouMean(pattern.text(), names, "; check the setting \"interfaces\""));
  }
  return selected;
}

std::vector<WorkerThread> ReadWorkerThreads(const pmu::Roots& roots, pid_t pid) {
  const std::string tasks = absl::StrCat(roots.proc, "/", pid, "/task/");
  std::vector<WorkerThread> threads;
  for (const std::string& tid : pmu::ListDirectory(tasks)) {
    const std::string cpus =
        pmu::FieldOf(pmu::ReadValue(tasks + tid + "/status"), "Cpus_allowed_list");
    threads.push_back({.name = pmu::ReadValue(tasks + tid + "/comm"),
                       .cpus = pmu::ParseCpuList(cpus).value_or(pmu::CpuList{}),
                       .is_main = tid == absl::StrCat(pid)});
  }
  return threads;
}

}  // namespace exporter
