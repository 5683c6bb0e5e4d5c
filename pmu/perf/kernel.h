#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <span>

struct perf_event_attr;

namespace pmu {

// A length of time, or a moment on the monotonic clock.
using Nanos = std::chrono::nanoseconds;

inline double Seconds(Nanos time) { return std::chrono::duration<double>(time).count(); }

inline Nanos TimeOn(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + Nanos(time.tv_nsec);
}

// The perf system calls, and the clock that their results are set against. This is the seam for
// tests. A negative result is an errno.
class Kernel {
 public:
  virtual ~Kernel() = default;

  virtual int Open(const perf_event_attr& attributes, int pid, int cpu, int leader,
                   unsigned long flags) = 0;
  virtual int Ioctl(int fd, unsigned long request) = 0;
  virtual ssize_t Read(int fd, std::span<std::uint64_t> buffer) = 0;
  // Whether the kernel has taken a thread's event away for good. It interrupts no CPU.
  virtual bool HasEnded(int fd) = 0;
  virtual void Close(int fd) = 0;
  virtual Nanos Now() = 0;
  virtual void Sleep(Nanos time) = 0;
};

Kernel& RealKernel();

}  // namespace pmu
