#pragma once

#include <linux/perf_event.h>

#include <array>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "pmu/base/cpu_list.h"
#include "pmu/perf/kernel.h"
#include "tests/support/fake_pmu.h"

namespace testing_support {

// The perf system calls over made-up PMUs, in the kernel's byte format. It has the rules of
// kernel/events/core.c on rotation, the order of CPU and thread groups, privilege and hotplug.
class FakeKernel final : public pmu::Kernel {
 public:
  enum class Access { kAll, kOwnUserMode, kNone };

  int Open(const perf_event_attr& attributes, int pid, int cpu, int leader,
           unsigned long flags) override;
  int Ioctl(int fd, unsigned long request) override;
  ssize_t Read(int fd, std::span<std::uint64_t> buffer) override;
  bool HasEnded(int fd) override;
  void Close(int fd) override;
  pmu::Nanos Now() override { return now_; }

  // Lets time pass, in ticks of a millisecond.
  void Sleep(pmu::Nanos time) override;

  void SkipAhead(pmu::Nanos time) { now_ += time; }  // Nothing is counted meanwhile.

  void TakeOffline(int cpu);
  std::size_t open_count() const;
  std::vector<std::vector<FakeEvent>> GroupsOn(int cpu) const;

  std::map<std::uint32_t, FakePmu> pmus;   // The cores', by type.
  std::map<std::uint32_t, FakePmu> units;  // The uncore units whose counters are limited, by type.
  pmu::CpuList online;
  std::map<int, int> threads;                  // The CPU that each runs on, or -1 while it sleeps.
  std::map<int, std::string> running_cgroups;  // The folder of the one that each CPU runs.
  int own_cpu = 0;                             // Where the caller runs.
  bool is_own_thread_busy = false;             // Otherwise it sleeps while time passes.
  Access access = Access::kAll;
  bool has_mediated_guest = false;  // Such a guest owns the PMU while it runs.
  int ticks_per_rotation = 1;
  std::function<std::uint64_t(const FakeEvent&)> per_tick = [](const FakeEvent&) { return 1; };
  // For a test that acts in the middle of the collector's work.
  std::function<void()> before_open = [] {};
  std::function<void()> before_read = [] {};
  std::function<void(const FakeEvent& leader)> before_close = [](const FakeEvent&) {};
  int reads = 0;
  int opens = 0;
  std::map<int, int> opens_on;   // By CPU.
  std::map<int, int> rotations;  // By CPU. Each is a timer interrupt.

 private:
  struct Group {
    int pid = -1;
    int cpu = -1;
    std::string cgroup;
    std::uint64_t turn = 0;  // Its place in the queue.
    bool is_enabled = false;
    bool is_dissolved = false;
    std::uint64_t enabled = 0;
    std::uint64_t running = 0;
    std::vector<FakeEvent> events;
    std::vector<std::uint64_t> counts;
  };

  // The groups of a CPU and its cgroups, those of the threads on it, or those of an uncore unit, in
  // the order of their turns.
  struct Queue {
    std::vector<Group*> groups;
    std::vector<Group*> active;  // The hardware groups that have counters.
    bool must_rotate = false;
  };

  int Translate(const perf_event_attr& attributes, int cpu, FakeEvent& event) const;
  int CheckCoreEvent(const perf_event_attr& attributes, int cpu, const Group& group) const;
  bool IsOn(const Group& group, int cpu, bool with_own_thread) const;
  std::vector<Queue> Schedule(int cpu, bool with_own_thread);
  static void Place(Queue& queue, std::uint32_t type, const FakePmu& pmu,
                    std::vector<FakeEvent>& placed);
  std::set<const FakeEvent*> Unbacked(const std::vector<Queue>& queues) const;
  void Tick(int cpu);

  // Tracepoints are closed on a thread of their own. The hooks run without it.
  mutable std::mutex mutex_;
  pmu::Nanos now_ = std::chrono::seconds(1000);
  std::map<int, Group> groups_;
  std::map<int, int> leaders_;  // For each descriptor.
  int next_fd_ = 1000;
  std::uint64_t next_turn_ = 0;
  std::size_t ticks_ = 0;
};

}  // namespace testing_support
