#include "exporter/packets/load_meter.h"

#include <algorithm>
#include <utility>

namespace exporter {
namespace {

// The share of a dataplane's own ticks for which its worker had the CPU. A sleeper waits mostly as
// it wakes, so where those ticks lack its sleep, they lack these waits too.
double ShareOnCpu(double own_ticks, double elapsed, const CpuShare& share) {
  if (!share.has_slept || own_ticks <= 0 || own_ticks >= elapsed) return 1 - share.waited;
  return 1 - std::clamp(own_ticks - share.ran * elapsed, 0.0, share.waited * elapsed) / own_ticks;
}

}  // namespace

void LoadMeter::Add(double work, double elapsed, const CpuShare& share) {
  double loop = elapsed;
  // More than this is no matter of timing. It is left as it is, for the event's bound to withhold.
  if (work <= MostWorkIn(elapsed)) {
    const double ran = share.ran * elapsed;
    work = std::min(work, ran + unspent_run_);
    unspent_run_ = std::min(unspent_run_ + ran - work, share.has_slept ? ran : ran / 20);
    loop = std::max(elapsed - early_loop_, work);
    early_loop_ = std::min(early_loop_ + loop - elapsed, elapsed);
  }
  work_ += work;
  loop_ += loop;
  waited_ += std::min(share.waited * elapsed, std::max(loop - work, 0.0));
}

void LoadMeter::AddTo(Report::Counts& counts) const {
  counts[kWorkTicks] = RoundedCount(work_);
  counts[kLoopTicks] = RoundedCount(loop_);
  counts[kWaitTicks] = RoundedCount(waited_);
}

Reason WorkerIsHidden() {
  return {Cause::kPidNamespace,
          "the worker's thread is not in /proc, so the time that it was off its CPU is not known. "
          "Run the exporter in the host's PID namespace"};
}

void WorkerLoads::Correct(Report& report, const std::map<std::string, std::string>& folders) {
  const pmu::Nanos now = clock_.Now();
  const double elapsed = pmu::Seconds(now - std::exchange(read_at_, now)) * tick_hertz_;
  const bool follows = generation_ == report.events.generation;
  generation_ = report.events.generation;
  std::erase_if(workers_,
                [&](const auto& old) { return !report.events.by_key.contains(old.first); });
  for (auto& [key, row] : report.events.by_key) {
    if (!row.counts.contains(kWorkTicks)) continue;
    const auto [place, is_new] = workers_.try_emplace(key);
    Worker& worker = place->second;
    const std::uint64_t busy_before = std::exchange(worker.busy, row.counts[kWorkTicks]);
    const std::uint64_t total_before = std::exchange(worker.total, row.counts[kLoopTicks]);
    const std::optional<CpuShare> share =
        worker.clock.Advance(folders.contains(key) ? folders.at(key) : "", now);
    if (worker.busy < busy_before || worker.total < total_before) {
      ++clears_;
    } else if (follows && !is_new) {
      const bool may_lack_sleep = (!share || share->has_slept) && tick_hertz_ > 0;
      const CpuShare known = share.value_or(CpuShare{});
      auto loop = static_cast<double>(worker.total - total_before);
      const double on_cpu = ShareOnCpu(loop, elapsed, known);
      // A long iteration is booked at its end, so the dataplane's total can exceed one sample's
      // time. Later samples give that lead back.
      if (may_lack_sleep) loop = std::max(loop, elapsed - std::max(worker.lead, 0.0));
      worker.lead =
          std::clamp(worker.lead + loop - elapsed, -tick_hertz_, may_lack_sleep ? tick_hertz_ : 0);
      worker.meter.Add(static_cast<double>(worker.busy - busy_before) * on_cpu, loop, known);
    }
    worker.meter.AddTo(row.counts);
    if (worker.clock.sees_thread()) continue;
    row.counts.erase(kWaitTicks);
    row.flaws[kWorkTicks] = report.why_absent[kWaitTicks] = WorkerIsHidden();
  }
  report.events.generation += clears_;
}

}  // namespace exporter
