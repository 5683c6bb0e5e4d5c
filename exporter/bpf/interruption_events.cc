#include "exporter/bpf/interruption_events.h"

#include "exporter/bpf/kernel/interruptions_protocol.h"

namespace exporter {
namespace {

struct Refused final : Meter, InstanceMeter {
  explicit Refused(Reason why) : refusal(std::move(why)) {}

  void Refresh(pmu::Nanos /*now*/) override {}
  std::unique_ptr<InstanceMeter> Start(const Instance& /*thread*/,
                                       DeltaAccumulator& counts) override {
    Read(counts);
    return std::make_unique<Refused>(refusal);
  }
  void Read(DeltaAccumulator& counts) override {
    counts.MarkLack(kInterruptedTime, refusal);
    counts.MarkLack(kGapLengths, refusal);
  }
  bool has_failed() const override { return true; }

  const Reason refusal;
};

}  // namespace

SourceKind InterruptionEvents() {
  std::vector<std::uint64_t> bounds = {kFirstGapBound};
  while (bounds.size() + 1 < kGapBuckets) bounds.push_back(4 * bounds.back());
  return {
      .serves = [](const TargetConfig& target) { return target.kind == &kinds::kThreads; },
      .events = {.source = "interruptions",
                 .description =
                     "Timed by BPF, for a target that has the key threads. They need no PMU.",
                 .events = {{.name = kInterruptedTime,
                             .description = "Nanoseconds for which each other task, interrupt and "
                                            "softirq held the CPU of a thread that was running.",
                             .most_culprits = 24},
                            {.name = kGapLengths,
                             .description = "A histogram of the nanoseconds for which such a "
                                            "thread was stopped at a time.",
                             .buckets = bounds}},
                 .advice = "is counted for single threads by the daemon; put its bundle on a "
                           "target with threads",
                 .are_by_instance = true},
      .make_meter = MakeInterruptionMeter};
}

std::unique_ptr<Meter> MakeRefusedInterruptionMeter(Reason refusal) {
  return std::make_unique<Refused>(std::move(refusal));
}

}  // namespace exporter
