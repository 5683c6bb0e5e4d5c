#include "pmu/perf/descriptor_budget.h"

#include <linux/perf_event.h>
#include <sys/resource.h>

#include <algorithm>
#include <cerrno>

namespace pmu {

DescriptorBudget::~DescriptorBudget() {
  {
    const std::lock_guard lock(mutex_);
    ending_ = true;
  }
  changed_.notify_all();
  if (closer_.joinable()) closer_.join();
}

int DescriptorBudget::Open(const perf_event_attr& attributes, int pid, int cpu, int leader,
                           unsigned long flags) {
  if (open_count() + borrowed_ >= budget_) return -EMFILE;
  const int fd = kernel_.Open(attributes, pid, cpu, leader, flags);
  if (fd < 0) return fd;
  const std::lock_guard lock(mutex_);
  ++open_count_;
  if (attributes.type == PERF_TYPE_TRACEPOINT) tracepoints_.insert(fd);
  return fd;
}

void DescriptorBudget::Close(int fd) {
  {
    const std::lock_guard lock(mutex_);
    if (tracepoints_.erase(fd) > 0) {
      queue_.push_back(fd);
      if (!closer_.joinable()) closer_ = std::thread([this] { CloseQueued(); });
      changed_.notify_all();
      return;
    }
    --open_count_;
  }
  kernel_.Close(fd);
}

void DescriptorBudget::CloseQueued() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return ending_ || !queue_.empty(); });
    if (queue_.empty()) return;
    const int fd = queue_.front();
    lock.unlock();
    kernel_.Close(fd);
    lock.lock();
    queue_.pop_front();
    --open_count_;
    changed_.notify_all();
  }
}

void DescriptorBudget::AwaitClosed() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return queue_.empty(); });
}

bool DescriptorBudget::Borrow() {
  if (borrowed_ >= budget_ / 4 || open_count() + borrowed_ >= budget_) return false;
  ++borrowed_;
  return true;
}

void DescriptorBudget::Return() { --borrowed_; }

std::size_t DescriptorBudget::open_count() const {
  const std::lock_guard lock(mutex_);
  return open_count_;
}

std::size_t RaiseDescriptorLimit() {
  // Enough for every HTTP worker and its queue, the sockets, and files being read.
  constexpr rlim_t kReserve = 192;
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{limit.rlim_max, limit.rlim_max};
  if (::setrlimit(RLIMIT_NOFILE, &raised) == 0) limit = raised;
  return limit.rlim_cur - std::min(kReserve, limit.rlim_cur / 2);
}

}  // namespace pmu
