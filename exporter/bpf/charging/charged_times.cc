#include "exporter/bpf/charging/charged_times.h"

#include "exporter/scheduler/scheduler_events.h"

namespace exporter {

void AddChargedTimes(Words gain, const CulpritTimes& culprits, const AccountSpec& spec,
                     DeltaAccumulator& counts) {
  static const Reason kMissed(Cause::kMissedSwitch,
                              "some recent CPU time is not counted, because the kernel "
                              "did not show some context switches to the BPF program. "
                              "For cgroups, method: events needs no such program");
  counts.uncounted().Add(gain[kUncounted], kMissed);
  if ((spec.features & kChargesTimes) == 0) return;
  AddUsedTime(gain[kUsed], counts);
  counts.AddReported(kWaitTime, gain[kWaited]);
  // The first is too high where several tasks share a CPU, and the second under a parent's limit.
  counts.AddReported(kThrottledTime, std::min(gain[kHeldBack], gain[kLimited]));
  if ((spec.features & kChargesCulprits) == 0) return;
  static const std::map<std::string, ChargeRowWord> kFixed = {
      {"self", kWaitedForSelf}, {kOtherCulprits, kWaitedForOthers}, {"unknown", kWaitedForUnknown}};
  const auto add = [&](const std::string& culprit, std::uint64_t time, bool is_fixed) {
    counts.AddReported(kWaitByCulprit, time);
    counts.AddPart(kWaitByCulprit, culprit, time, is_fixed);
  };
  for (const auto& [culprit, word] : kFixed) add(culprit, gain[word], /*is_fixed=*/true);
  for (const auto& [labels, time] : culprits) {
    const std::string path = labels->ValueOf("cgroup");
    add(kFixed.contains(path) ? "/" + path : path, time, /*is_fixed=*/false);
  }
}

void MarkLacksOfTimes(const ChargeProgram& program, bool is_charging, DeltaAccumulator& counts) {
  static const Reason kOtherScheduler(Cause::kNoSchedulerTimes,
                                      "the kernel keeps no such times for BPF. It must be built "
                                      "with CONFIG_SCHED_INFO and CONFIG_FAIR_GROUP_SCHED");
  static const Reason kNotCharging(Cause::kNoSchedulerTimes, "the BPF program counts on no CPU");
  Reason why = program.object().failure();
  if (!program.has_times()) why.Update(kOtherScheduler);
  if (!is_charging) why.Update(kNotCharging);
  if (why.ok()) return;
  for (const char* event : {kUsedTime, kWaitTime, kThrottledTime, kWaitByCulprit})
    counts.MarkLack(event, why);
}

}  // namespace exporter
