#include "exporter/packets/packet_source.h"

#include "pmu/base/status.h"

namespace exporter {
namespace {

bool IsOfWorkers(const TargetConfig& target) { return !target.kind->has_calls; }

}  // namespace

SourceKind DataplaneEvents() {
  const Bound work_within_loop{
      "dataplane/work-ticks/",
      [](const Increases& increases) { return MostWorkIn(increases.of("dataplane/loop-ticks/")); },
      "the dataplane reported more work than there was time for. If that goes on, check that its "
      "ticks have the rate of the CPU's time-stamp counter"};
  const std::string of_workers =
      "is counted for a worker; put its bundle on a target with threads or cpus";
  std::vector<ReportedEvents::Event> events = {
      {kWorkTicks, "Ticks for which a worker ran and handled packets, their receiving included."},
      {kLoopTicks, "All ticks that have passed for a worker, including empty polls and sleep."},
      {kDrops, "Packets that were dropped before a worker could receive them.", IsOfWorkers,
       of_workers},
      {kWaitTicks, "Ticks for which a worker waited for its CPU.", IsOfWorkers, of_workers},
      {kPolls, "Polls that found packets.",
       [](const TargetConfig& target) { return target.packets.kind != PacketConfig::Kind::kDpdk; },
       "is not counted by DPDK"},
      {kSaturatedTime, "Nanoseconds of the samples in which a worker was at its limit.",
       [](const TargetConfig& target) { return target.packets.sample_interval > pmu::Nanos{}; },
       "is counted only on a target that has the setting \"sample_interval\""}};
  return {.serves =
              [](const TargetConfig& target) {
                return target.packets.IsDataplane() && target.kind->worker_key != WorkerKey::kNone;
              },
          .events = {
              .source = kDataplane,
              .description = "Counted by VPP, DPDK or Open vSwitch, for a target that has the key "
                             "packets or nodes.",
              .events = std::move(events),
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

}  // namespace exporter
