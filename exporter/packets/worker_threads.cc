#include "exporter/packets/worker_threads.h"

#include "absl/strings/str_cat.h"

namespace exporter {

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
