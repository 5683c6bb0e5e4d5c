#include "pmu/perf/descriptor_budget.h"

#include <linux/perf_event.h>
#include <sys/resource.h>

#include <algorithm>
#include <cerrno>
#include <numeric>

#include "pmu/base/watchdog.h"

namespace pmu {
namespace {

// The descriptors outside the budget: for HTTP connections, other sockets, and files being read.
constexpr std::size_t kReserve = 192;

}  // namespace

DescriptorBudget::~DescriptorBudget() {
  mutex_.Lock();
  is_ending_ = true;
  mutex_.Unlock();
  if (closer_.joinable()) closer_.join();
}

int DescriptorBudget::Open(const perf_event_attr& attributes, int pid, int cpu, int leader,
                           unsigned long flags) {
  if (open_count_ + borrowed_ < budget_) return OpenAndCount(attributes, pid, cpu, leader, flags);
  ++refusals_;
  return -EMFILE;
}

int DescriptorBudget::OpenAndCount(const perf_event_attr& attributes, int pid, int cpu, int leader,
                                   unsigned long flags) {
  const int fd = kernel_.Open(attributes, pid, cpu, leader, flags);
  if (fd < 0) return fd;
  ++open_count_;
  const absl::MutexLock lock(&mutex_);
  if (attributes.type == PERF_TYPE_TRACEPOINT) tracepoints_.insert(fd);
  return fd;
}

void DescriptorBudget::Close(int fd) {
  absl::ReleasableMutexLock lock(&mutex_);
  if (tracepoints_.erase(fd) > 0) {
    if (!closer_.joinable())
      closer_ = TryStartThread("pmu-closer", [this] { CloseQueued(); }).value_or(std::thread());
    if (closer_.joinable()) return queue_.push_back(fd);
  }
  lock.Release();
  --open_count_;
  kernel_.Close(fd);
}

void DescriptorBudget::CloseQueued() {
  const absl::MutexLock lock(&mutex_);
  while (true) {
    mutex_.Await(absl::Condition(this, &DescriptorBudget::HasWork));
    if (queue_.empty()) return;
    const int fd = queue_.front();
    mutex_.Unlock();
    const WatchedWork work("closing a tracepoint");
    kernel_.Close(fd);
    --open_count_;
    mutex_.Lock();
    queue_.pop_front();
  }
}

void DescriptorBudget::AwaitClosed() {
  const absl::MutexLock lock(&mutex_);
  mutex_.Await(absl::Condition(this, &DescriptorBudget::IsIdle));
}

bool DescriptorBudget::Borrow() {
  if (borrowed_ >= budget_ / 4 || open_count_ + borrowed_ >= budget_) return false;
  ++borrowed_;
  return true;
}

bool DescriptorBudget::TakeForBpf(std::size_t count) {
  if (for_bpf_ + count > budget_ / 4) return false;
  for_bpf_ += count;
  open_count_ += count;
  return true;
}

void DescriptorBudget::ReturnFromBpf(std::size_t count) {
  for_bpf_ -= count;
  open_count_ -= count;
}

std::size_t DescriptorBudget::RoomForSockets(std::size_t waiting) const {
  constexpr std::size_t kSpare = 8;
  return std::min(borrowed_ + waiting + kSpare, budget_ / 4);
}

std::size_t DescriptorBudget::RoomForConnections() const {
  const std::size_t used = open_count_ + borrowed_;
  return std::min(kReserve, budget_) / 2 + (budget_ - std::min(used, budget_)) / 2;
}

std::vector<std::size_t> ShareFairly(std::size_t total, const std::vector<std::size_t>& wants) {
  std::vector<std::size_t> order(wants.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order,
                           [&](std::size_t a, std::size_t b) { return wants[a] < wants[b]; });
  std::vector<std::size_t> shares(wants.size());
  for (std::size_t served = 0; served < order.size(); ++served) {
    const std::size_t next = order[served];
    shares[next] = std::min(wants[next], total / (order.size() - served));
    total -= shares[next];
  }
  return shares;
}

std::size_t RaiseDescriptorLimit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{limit.rlim_max, limit.rlim_max};
  if (::setrlimit(RLIMIT_NOFILE, &raised) == 0) limit = raised;
  return limit.rlim_cur - std::min<rlim_t>(kReserve, limit.rlim_cur / 2);
}

}  // namespace pmu
