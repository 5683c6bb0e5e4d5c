#pragma once

#include <linux/perf_event.h>

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "pmu/base/cpu_list.h"
#include "pmu/perf/kernel.h"

namespace testing_support {

struct FakePmu {
  int general = 0;
  std::multiset<std::uint64_t> fixed;  // The code that each fixed counter takes.
  pmu::CpuList cpus;
  std::map<std::uint64_t, std::uint64_t> generic;  // From PERF_COUNT_HW_* to the native code.
  int held = 0;                                    // General counters that another user has pinned.
  bool has_watchdog = false;
};

struct FakeEvent {
  std::uint32_t type = 0;    // For a generic event, that of its PMU.
  std::uint64_t config = 0;  // For a generic event, the native code.
  int cpu = 0;               // Where it is counting now.
  int tid = -1;
};

// The perf system calls over made-up PMUs, in the kernel's byte format. It has the kernel's rules
// on capacity, rotation, the order of CPU and thread groups, privilege and hotplug.
class FakeKernel final : public pmu::Kernel {
 public:
  enum class Access { kAll, kOwnUserMode, kNone };

  int Open(const perf_event_attr& attributes, int pid, int cpu, int leader,
           unsigned long flags) override;
  int Ioctl(int fd, unsigned long request) override;
  ssize_t Read(int fd, std::span<std::uint64_t> buffer) override;
  bool HasEnded(int fd) override { return groups_.at(fd).is_dissolved; }
  void Close(int fd) override;
  pmu::Nanos Now() override { return now_; }

  // Lets time pass, in ticks of a millisecond.
  void Sleep(pmu::Nanos time) override;

  void TakeOffline(int cpu);
  std::size_t open_count() const { return leaders_.size(); }
  std::vector<std::vector<FakeEvent>> GroupsOn(int cpu) const;

  std::map<std::uint32_t, FakePmu> pmus;  // The cores', by type.
  pmu::CpuList online;
  std::map<int, int> threads;  // The CPU that each runs on, or -1 while it sleeps.
  Access access = Access::kAll;
  std::function<std::uint64_t(const FakeEvent&)> per_tick = [](const FakeEvent&) { return 1; };
  // For a test that acts in the middle of the collector's work.
  std::function<void()> before_open = [] {};
  std::function<void()> before_read = [] {};
  std::function<void(const FakeEvent& leader)> before_close = [](const FakeEvent&) {};
  int reads = 0;
  int opens = 0;

 private:
  struct Group {
    int pid = -1;
    int cpu = -1;
    bool is_enabled = false;
    bool is_dissolved = false;
    std::uint64_t enabled = 0;
    std::uint64_t running = 0;
    std::vector<FakeEvent> events;
    std::vector<std::uint64_t> counts;
  };

  int Translate(const perf_event_attr& attributes, int cpu, FakeEvent& event) const;
  bool Place(const Group& group, int cpu, FakePmu& free) const;
  FakePmu FreeCounters(int cpu) const;
  void Tick(int cpu);

  pmu::Nanos now_ = std::chrono::seconds(1000);
  std::map<int, Group> groups_;
  std::map<int, int> leaders_;  // For each descriptor.
  int next_fd_ = 1000;
  std::size_t ticks_ = 0;
};

}  // namespace testing_support
