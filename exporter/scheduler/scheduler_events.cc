#include "exporter/scheduler/scheduler_events.h"

#include "exporter/scheduler/time_meters.h"

namespace exporter {
namespace {

bool HasTasks(const TargetConfig& target) { return target.kind->scope != Scope::kCpu; }
bool HasCgroups(const TargetConfig& target) { return target.kind->scope == Scope::kCgroup; }

std::unique_ptr<Meter> MakeTimeMeter(const Round& round, pmu::DescriptorBudget& /*kernel*/) {
  const TargetKind& kind = *round.target.layout->kind;
  const pmu::Roots& roots = round.host.roots();
  if (kind.is_command) return MakeCommandTimeMeter(roots);
  if (kind.scope == Scope::kCpu) return MakeCpuTimeMeter(roots);
  return kind.scope == Scope::kCgroup ? MakeCgroupTimeMeter(roots) : MakeThreadTimeMeter(roots);
}

}  // namespace

SourceKind SchedulerEvents() {
  constexpr const char* kForTasks =
      "is counted for tasks; put its bundle on a target with threads, processes or cgroups";
  return {
      .serves =
          [](const TargetConfig& target) {
            return !target.kind->has_calls && !target.kind->CountsOnUnits();
          },
      .events =
          {.source = kScheduler,
           .description =
               "The scheduler's own times, from BPF, /proc or a cgroup's files. They need no PMU.",
           .events =
               {{kUsedTime, "Nanoseconds on a CPU, without idle time."},
                {kWaitTime,
                 "Nanoseconds for which tasks were runnable, and neither running nor throttled.",
                 HasTasks, kForTasks},
                {kThrottledTime, "Nanoseconds of CPU time that a cgroup's CPU limit withheld.",
                 HasTasks, kForTasks},
                {kWaitByCulprit, "The same as wait-time, shared out among those who held the CPU.",
                 HasCgroups, "is counted for a cgroup; put its bundle on a target with cgroups",
                 /*most_culprits=*/5}},
           .advice = "is counted for a CPU, thread, process or cgroup; put its bundle on a target "
                     "with those",
           .are_by_instance = true},
      .make_meter = MakeTimeMeter};
}

void AddUsedTime(std::uint64_t increase, DeltaAccumulator& counts) {
  counts.AddReported(kUsedTime, increase);
  if (!counts.has_groups()) counts.uncounted().AddCounted(increase);
}

}  // namespace exporter
