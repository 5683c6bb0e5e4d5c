#include "pmu/perf/exec_watch.h"

#include <linux/perf_event.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include <cstring>

#include "pmu/base/thread.h"
#include "pmu/perf/kernel.h"

namespace pmu {
namespace {

// A user may lock 516 KiB of rings for each CPU, so a few of these can run at once.
std::size_t PageBytes() { return ::sysconf(_SC_PAGESIZE); }
std::size_t RingBytes() { return std::max<std::size_t>(64 << 10, PageBytes()); }

perf_event_attr WatchAttributes() {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_DUMMY;
  attributes.sample_type = PERF_SAMPLE_TIME;  // With sample_id_all, each record ends in its time.
  attributes.sample_id_all = attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC;
  attributes.exclude_kernel = attributes.exclude_hv = attributes.inherit = 1;
  attributes.comm = attributes.comm_exec = attributes.mmap = attributes.task = 1;
  attributes.watermark = 1;
  attributes.wakeup_watermark = RingBytes() / 8;
  return attributes;
}

template <typename Value>
Value ValueAt(std::span<const char> record, std::size_t offset) {
  Value value{};
  std::memcpy(&value, &record[offset], sizeof value);
  return value;
}

}  // namespace

ExecWatch::ExecWatch(int pid, const CpuList& cpus) : ending_(::eventfd(0, EFD_CLOEXEC)) {
  for (const int cpu : cpus) {
    UniqueFd event(
        std::max(RealKernel().Open(WatchAttributes(), pid, cpu, -1, PERF_FLAG_FD_CLOEXEC), -1));
    void* const mapping = ::mmap(nullptr, PageBytes() + RingBytes(), PROT_READ | PROT_WRITE,
                                 MAP_SHARED, event.get(), 0);
    if (mapping == MAP_FAILED) {
      findings_.is_complete = false;
    } else {
      rings_.push_back({std::move(event), mapping});
    }
  }
  thread_ = StartThread("pmu-execs", [this] { Run(); });
}

ExecWatch::~ExecWatch() {
  EndThread();
  for (const Ring& ring : rings_) ::munmap(ring.mapping, PageBytes() + RingBytes());
}

void ExecWatch::EndThread() {
  ::eventfd_write(ending_.get(), 1);
  if (thread_.joinable()) thread_.join();
}

void ExecWatch::Run() {
  std::vector<pollfd> waits = {{ending_.get(), POLLIN, 0}};
  for (const Ring& ring : rings_) waits.push_back({ring.event.get(), POLLIN, 0});
  while (waits[0].revents == 0) {
    ::poll(waits.data(), waits.size(), -1);
    for (pollfd& wait : waits) wait.fd = (wait.revents & POLLHUP) != 0 ? -1 : wait.fd;
    for (const Ring& ring : rings_) Drain(ring);
    Settle();
  }
}

ExecWatch::Findings ExecWatch::Finish() {
  EndThread();
  for (const Ring& ring : rings_) Drain(ring);
  Settle();
  Settle();
  return std::move(findings_);
}

void ExecWatch::Drain(const Ring& ring) {
  auto* const page = static_cast<perf_event_mmap_page*>(ring.mapping);
  const char* const data = static_cast<const char*>(ring.mapping) + PageBytes();
  const std::uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
  const std::size_t start = page->data_tail % RingBytes();
  const std::size_t size = head - page->data_tail;
  // The kernel tells of records that it has dropped only with the next one that fits.
  findings_.is_complete &= size < RingBytes() - 4096;
  std::string bytes(data + start, std::min(size, RingBytes() - start));
  bytes.append(data, size - bytes.size());
  __atomic_store_n(&page->data_tail, head, __ATOMIC_RELEASE);
  for (std::span<const char> rest(bytes); !rest.empty();) {
    const std::size_t length = ValueAt<perf_event_header>(rest, 0).size;
    Take(rest.first(length));
    rest = rest.subspan(length);
  }
}

// Each of these records starts with the id of its process.
void ExecWatch::Take(std::span<const char> record) {
  constexpr std::size_t kBody = sizeof(perf_event_header);
  const auto header = ValueAt<perf_event_header>(record, 0);
  const auto pid = ValueAt<std::uint32_t>(record, kBody);
  const auto time = ValueAt<std::uint64_t>(record, record.size() - sizeof(std::uint64_t));
  if (header.type == PERF_RECORD_COMM && (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) {
    Process& process = processes_[pid];
    if (time > process.exec) process.name = &record[kBody + 8];
    process.exec = std::max(process.exec, time);
  } else if (header.type == PERF_RECORD_MMAP) {
    processes_[pid].mapping = std::max(processes_[pid].mapping, time);
  } else if (header.type == PERF_RECORD_EXIT && ValueAt<std::uint32_t>(record, kBody + 8) == pid) {
    processes_[pid].exit = std::max(processes_[pid].exit, time);
  }
}

// A process is judged one round after its exit was seen, when all of its earlier records are in.
void ExecWatch::Settle() {
  for (auto next = processes_.begin(); next != processes_.end();) {
    Process& process = next->second;
    if (process.exit <= process.exec || !std::exchange(process.is_settled, true)) {
      process.is_settled &= process.exit > process.exec;
      ++next;
      continue;
    }
    if (process.exec > process.mapping) findings_.uncounted.push_back(process.name);
    next = processes_.erase(next);
  }
}

}  // namespace pmu
