#pragma once

#include <string>

#include "pmu/machine/machine.h"
#include "tests/support/fake_workbench.h"
#include "tests/support/temp_dir.h"

namespace testing_support {

// A machine from tests/hosts: its /proc and /sys, and a kernel that agrees with them. A tree that
// has several lines is taken as the text of one, and not as its name.
class FakeHost {
 public:
  explicit FakeHost(const std::string& tree);

  pmu::Roots roots() const { return {dir / "proc", dir / "sys", dir.path()}; }
  pmu::Machine Machine() const;

  void SetOnline(int cpu, bool is_online);
  void AddThread(int pid, const std::string& process, int tid, const std::string& name, int cpu);
  void RemoveThread(int pid, int tid);
  // Since the last call, the thread has run and waited for these shares of the time, and else
  // slept.
  void SetCpuShare(int pid, int tid, double ran, double waited = 0);
  void SetKernelPackets(const std::vector<std::uint32_t>& by_cpu);
  void SetWatchdog(bool is_on);
  FakePmu& pmu() { return kernel.pmus.begin()->second; }

  TempDir dir;
  FakeKernel kernel;
  FakeWorkbench workbench{kernel};

 private:
  void Load(const std::string& tree);
  void AddCpus(int count, int per_core, int sockets);
  std::vector<std::string> AddUnits(const std::vector<std::string>& words);
  std::vector<std::string> FoldersOf(absl::string_view line) const;
  void AddPmu(const std::vector<std::string>& words);
  void AddRule(const std::vector<std::string>& words);

  std::vector<std::vector<std::string>> pmu_lines_;
  int start_time_ = 0;

  struct Scheduled {
    pmu::Nanos at{};
    double ran = 0;
    double waited = 0;
    int sleeps = 0;
  };
  std::map<int, Scheduled> scheduled_;
};

}  // namespace testing_support
