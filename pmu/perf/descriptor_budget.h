#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <thread>
#include <unordered_set>
#include <vector>

#include "pmu/base/thread.h"
#include "pmu/perf/kernel.h"

namespace pmu {

// A Kernel that keeps the number of perf descriptors within a budget, so that sockets and files can
// still be opened. It closes tracepoints on a thread of its own, because the last descriptor of
// each takes tens of milliseconds to close.
class DescriptorBudget final : public Kernel {
 public:
  DescriptorBudget(Kernel& kernel, std::size_t budget) : kernel_(kernel), budget_(budget) {}
  ~DescriptorBudget() override;

  int Open(const perf_event_attr& attributes, int pid, int cpu, int leader,
           unsigned long flags) override;
  int Ioctl(int fd, unsigned long request) override { return kernel_.Ioctl(fd, request); }
  ssize_t Read(int fd, std::span<std::uint64_t> buffer) override {
    return kernel_.Read(fd, buffer);
  }
  bool HasEnded(int fd) override { return kernel_.HasEnded(fd); }
  void Close(int fd) override;
  Nanos Now() override { return kernel_.Now(); }
  void Sleep(Nanos time) override { kernel_.Sleep(time); }

  // Returns once all that was handed to Close is closed.
  void AwaitClosed();

  // Counts a probe's socket against the budget, as any user can open one. False if none is left.
  bool Borrow();
  void Return() { --borrowed_; }

  // Counts those of a BPF program against the budget. False if the programs would take more than a
  // quarter of it, which could leave none for the events that they read.
  bool TakeForBpf(std::size_t count);
  void ReturnFromBpf(std::size_t count);

  // How much of the budget to keep for probes' sockets, of which `waiting` were turned away.
  std::size_t RoomForSockets(std::size_t waiting) const;

  // How many HTTP connections may be open now. They get a part of the reserve, and half of what the
  // events leave, so that events can always grow.
  std::size_t RoomForConnections() const;

  // The same kernel for groups that are opened only to try them, which the budget does not refuse.
  // Otherwise a target that has used it up would keep the others from being planned.
  Kernel& overdraft() { return overdraft_; }

  std::size_t refusals() const { return refusals_; }  // How often Open has met the budget.
  std::size_t open_count() const { return open_count_; }
  std::size_t budget() const { return budget_; }

 private:
  class Overdraft final : public Kernel {
   public:
    explicit Overdraft(DescriptorBudget& budget) : budget_(budget) {}

    int Open(const perf_event_attr& attributes, int pid, int cpu, int leader,
             unsigned long flags) override {
      return budget_.OpenAndCount(attributes, pid, cpu, leader, flags);
    }
    int Ioctl(int fd, unsigned long request) override { return budget_.Ioctl(fd, request); }
    ssize_t Read(int fd, std::span<std::uint64_t> buffer) override {
      return budget_.Read(fd, buffer);
    }
    bool HasEnded(int fd) override { return budget_.HasEnded(fd); }
    void Close(int fd) override { budget_.Close(fd); }
    Nanos Now() override { return budget_.Now(); }
    void Sleep(Nanos time) override { budget_.Sleep(time); }

   private:
    DescriptorBudget& budget_;
  };

  int OpenAndCount(const perf_event_attr& attributes, int pid, int cpu, int leader,
                   unsigned long flags);
  void CloseQueued();
  bool HasWork() const PMU_REQUIRES(mutex_) { return is_ending_ || !queue_.empty(); }
  bool IsIdle() const PMU_REQUIRES(mutex_) { return queue_.empty(); }

  Kernel& kernel_;
  const std::size_t budget_;
  std::atomic<std::size_t> open_count_ = 0;
  std::atomic<std::size_t> borrowed_ = 0;
  std::atomic<std::size_t> for_bpf_ = 0;  // They are part of open_count_.
  std::atomic<std::size_t> refusals_ = 0;
  Overdraft overdraft_{*this};
  absl::Mutex mutex_;
  std::unordered_set<int> tracepoints_ ABSL_GUARDED_BY(mutex_);
  std::deque<int> queue_ ABSL_GUARDED_BY(mutex_);  // Its first descriptor is being closed.
  bool is_ending_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread closer_ ABSL_GUARDED_BY(mutex_);  // Started when the first tracepoint is closed.
};

// Gives each what it wants, or an equal part of what those who want less have left.
std::vector<std::size_t> ShareFairly(std::size_t total, const std::vector<std::size_t>& wants);

// Raises the soft limit on descriptors to the hard one, and returns how many perf events may use.
std::size_t RaiseDescriptorLimit();

}  // namespace pmu
