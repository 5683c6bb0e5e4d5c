#pragma once

#include <map>
#include <optional>
#include <string>

#include "exporter/packets/packet_source.h"
#include "exporter/packets/worker_clock.h"

namespace exporter {

// Adds up one worker's ticks, and keeps its work within the time for which its thread ran.
class LoadMeter {
 public:
  // `work` no longer holds the time for which the thread waited.
  void Add(double work, double elapsed, const CpuShare& share);

  void AddTo(Report::Counts& counts) const;

 private:
  double work_ = 0;
  double loop_ = 0;
  double waited_ = 0;
  // The dataplane and the kernel are not read at the same moment. These two carry the difference.
  double unspent_run_ = 0;
  double early_loop_ = 0;
};

Reason WorkerIsHidden();

// For a dataplane that counts the busy and total ticks of each worker itself.
class WorkerLoads {
 public:
  // `tick_hertz` is for a dataplane whose total leaves sleep out. It is zero for any other.
  explicit WorkerLoads(pmu::Kernel& clock, double tick_hertz = 0)
      : clock_(clock), tick_hertz_(tick_hertz) {}

  // Takes waiting out of the rows' work ticks, and puts sleep into their loop ticks. `folders` has
  // the folder in /proc of each row's thread.
  void Correct(Report& report, const std::map<std::string, std::string>& folders);

 private:
  struct Worker {
    std::uint64_t busy = 0;  // These two are the dataplane's last totals.
    std::uint64_t total = 0;
    double lead = 0;  // The ticks by which the loop's count is ahead of the clock.
    WorkerClock clock;
    LoadMeter meter;
  };

  pmu::Kernel& clock_;
  const double tick_hertz_;
  std::map<std::string, Worker> workers_;
  pmu::Nanos read_at_{};
  std::uint64_t generation_ = 0;
  std::uint64_t clears_ = 0;
};

}  // namespace exporter
