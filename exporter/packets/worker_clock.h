#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pmu/base/cpu_list.h"
#include "pmu/base/files.h"
#include "pmu/base/unique_fd.h"
#include "pmu/perf/kernel.h"

namespace exporter {

// A thread of a dataplane, as /proc shows it.
struct WorkerThread {
  std::string name;
  std::string folder;
  pmu::CpuList cpus;  // Where it may run.
  bool is_main = false;
};

// Empty if the process is hidden from us, as in another PID namespace.
std::vector<WorkerThread> ReadWorkerThreads(const pmu::Roots& roots, pid_t pid);

// How a thread spent some time, in shares of that time. The rest it slept.
struct CpuShare {
  double ran = 1;
  double waited = 0;  // It wanted its CPU, and another task or a hypervisor had it.
  bool has_slept = false;
};

// A dataplane's ticks go on while its worker is off the CPU. This tells how long that was, from the
// scheduler's figures in /proc. Reading those interrupts no CPU.
class WorkerClock {
 public:
  // For the time since the last call. None at the first call for a thread, or if it is hidden.
  std::optional<CpuShare> Advance(const std::string& folder, pmu::Nanos now);

  bool sees_thread() const { return !folder_.empty(); }  // As of the last call.

 private:
  bool HasSlept();

  std::string folder_;
  pmu::UniqueFd schedstat_;  // Opening it takes longer than reading it.
  pmu::Nanos at_{};
  std::int64_t ran_ = 0;  // These two are the nanoseconds that shares have been given for.
  std::int64_t waited_ = 0;
  std::string sleeps_;
  pmu::Nanos sleeper_until_{};
};

}  // namespace exporter
