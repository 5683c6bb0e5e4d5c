#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "pmu/base/cpu_list.h"
#include "pmu/base/files.h"

namespace exporter {

// A thread of a dataplane, as /proc shows it.
struct WorkerThread {
  std::string name;
  pmu::CpuList cpus;  // Where it may run.
  bool is_main = false;
};

// Empty if the process is hidden from us, as in another PID namespace.
std::vector<WorkerThread> ReadWorkerThreads(const pmu::Roots& roots, pid_t pid);

}  // namespace exporter
