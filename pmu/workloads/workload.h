#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "pmu/base/cpu_list.h"

// Small pieces of work whose counts are known, or can be reasoned out.
namespace pmu {

struct Workload {
  std::uint64_t steps = 0;  // In one run.
  std::function<void()> run;
  std::function<void()> prepare = [] {};  // It comes before each run, and is not to be counted.
};

struct WorkloadKind {
  const char* name;
  const char* step;  // What it does in one step.
  // To be called on the thread that will run it, which may move among `cpus` if that is its work.
  // Fails with the reason if this machine cannot run it.
  absl::StatusOr<Workload> (*make)(const CpuList& cpus);
};

std::span<const WorkloadKind> WorkloadKinds();

// Where workloads run. This is the seam for tests, which have a fake kernel count them.
class Workbench {
 public:
  virtual ~Workbench() = default;

  // Calls `work` on a thread of its own that stays on `cpu`, and waits for it.
  virtual absl::Status RunOn(int cpu, const std::function<void()>& work) = 0;
  virtual absl::StatusOr<Workload> Make(const std::string& name, const CpuList& cpus) = 0;
};

Workbench& RealWorkbench();

// Keeps the calling thread on one CPU. False, with errno set, if it may not run there.
bool StayOn(int cpu);

}  // namespace pmu
