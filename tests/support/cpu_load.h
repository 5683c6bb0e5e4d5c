#pragma once

#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

#include "exporter/discover/cpu_times.h"
#include "tests/support/cgroup.h"
#include "tests/support/workload.h"

namespace testing_support {

// A cgroup that is under the cpu controller too, in whichever hierarchy that is.
class CpuCgroup : public Cgroup {
 public:
  explicit CpuCgroup(const std::string& suffix) : Cgroup(suffix) { Join(); }
  CpuCgroup(const CpuCgroup& parent, const std::string& child) : Cgroup(parent, child) { Join(); }
  ~CpuCgroup() { ::rmdir(folder_.c_str()); }

  void TakeCaller() const {
    std::ofstream(folder_ + "/cgroup.procs") << 0;
    Take(0);
  }

  const std::string& cpu_folder() const { return folder_; }

  void LimitTo(double cpus) const {
    std::ofstream(folder_ + (is_version_1_ ? "/cpu.cfs_quota_us" : "/cpu.max"))
        << static_cast<int>(cpus * 100'000);
  }

  // Relative to the default.
  void SetWeight(int times) const {
    std::ofstream(folder_ + (is_version_1_ ? "/cpu.shares" : "/cpu.weight"))
        << times * (is_version_1_ ? 1024 : 100);
  }

  double ThrottledSeconds() const {
    const std::string stat = pmu::ReadValue(folder_ + "/cpu.stat");
    const auto time =
        exporter::NumberAfter(stat, is_version_1_ ? "throttled_time" : "throttled_usec");
    return static_cast<double>(time.value()) / (is_version_1_ ? 1e9 : 1e6);
  }

 private:
  void Join() const {
    if (is_version_1_) {
      ::mkdir(folder_.c_str(), 0755);
    } else {
      std::ofstream(path + "/../cgroup.subtree_control") << "+cpu";
    }
  }

  const bool is_version_1_ = ::access("/sys/fs/cgroup/cpu/cpu.shares", F_OK) == 0;
  const std::string folder_ = is_version_1_ ? "/sys/fs/cgroup/cpu/" + name : path;
};

// A named process on one CPU that repeats a step. It does so only between Begin and Pause.
class CpuLoad {
 public:
  CpuLoad(
      const CpuCgroup& cgroup, const char* name, int cpu,
      const std::function<void()>& step = [] { Spin(100'000); })
      : process_({"true"}, [&] {
          ::prctl(PR_SET_PDEATHSIG, SIGKILL);
          PinTo(cpu);
          cgroup.TakeCaller();
          ::prctl(PR_SET_NAME, name);
          ::raise(SIGSTOP);
          while (true) step();
        }) {
    AwaitStop();
  }

  void Begin() const { process_.Signal(SIGCONT); }
  void Pause() const {
    process_.Signal(SIGSTOP);
    AwaitStop();
  }

  double UsedSeconds() const { return static_cast<double>(Times().used) / 1e9; }
  double DelayedSeconds() const { return static_cast<double>(Times().delayed) / 1e9; }

 private:
  exporter::Schedstat Times() const {
    return exporter::ReadSchedstat("/proc/" + std::to_string(process_.pid())).value();
  }
  void AwaitStop() const {
    siginfo_t info{};
    ::waitid(P_PID, process_.pid(), &info, WSTOPPED);
  }

  Process process_;
};

inline void SpinFor(double seconds) {
  const double end = SecondsOf(CLOCK_MONOTONIC) + seconds;
  while (SecondsOf(CLOCK_MONOTONIC) < end) Spin(1000);
}

}  // namespace testing_support
