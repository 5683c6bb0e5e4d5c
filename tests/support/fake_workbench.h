#pragma once

#include "pmu/workloads/workload.h"
#include "tests/support/fake_kernel.h"

namespace testing_support {

// Each of its workloads takes a tick of the fake kernel, whose per_tick gives the counts.
class FakeWorkbench final : public pmu::Workbench {
 public:
  static constexpr std::uint64_t kSteps = 1000;

  explicit FakeWorkbench(FakeKernel& kernel) : kernel_(kernel) {}

  absl::Status RunOn(int cpu, const std::function<void()>& work) override {
    if (!is_open) return absl::UnavailableError("this test runs no workloads");
    cpus_used.insert(kernel_.own_cpu = cpu);
    work();
    return absl::OkStatus();
  }

  absl::StatusOr<pmu::Workload> Make(const std::string& name,
                                     const pmu::CpuList& /*cpus*/) override {
    return pmu::Workload{kSteps, [this, name] {
                           running = name;
                           kernel_.is_own_thread_busy = true;
                           kernel_.Sleep(std::chrono::milliseconds(1));
                           kernel_.is_own_thread_busy = false;
                         }};
  }

  bool is_open = false;  // Otherwise the check at start is inconclusive.
  std::string running;   // The workload that ran last.
  pmu::CpuList cpus_used;

 private:
  FakeKernel& kernel_;
};

}  // namespace testing_support
