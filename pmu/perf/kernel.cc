#include "pmu/perf/kernel.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <thread>

#include "pmu/base/watchdog.h"

namespace pmu {
namespace {

template <typename Result>
Result OrErrno(Result result) {
  NoteProgress();
  return result < 0 ? -errno : result;
}

class Linux final : public Kernel {
 public:
  int Open(const perf_event_attr& attributes, int pid, int cpu, int leader,
           unsigned long flags) override {
    return static_cast<int>(
        OrErrno(::syscall(SYS_perf_event_open, &attributes, pid, cpu, leader, flags)));
  }
  int Ioctl(int fd, unsigned long request) override { return OrErrno(::ioctl(fd, request, 0)); }
  ssize_t Read(int fd, std::span<std::uint64_t> buffer) override {
    return OrErrno(::read(fd, buffer.data(), buffer.size_bytes()));
  }
  // An event reports POLLHUP once it has ended, but also whenever it has no mapping.
  bool HasEnded(int fd) override {
    const auto size = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
    void* const page = ::mmap(nullptr, size, PROT_READ, MAP_SHARED, fd, 0);
    if (page == MAP_FAILED) return errno == ENODEV;
    pollfd event{.fd = fd};
    const bool has_ended = ::poll(&event, 1, 0) > 0;
    ::munmap(page, size);
    return has_ended;
  }
  void Close(int fd) override { OrErrno(::close(fd)); }
  Nanos Now() override { return std::chrono::steady_clock::now().time_since_epoch(); }
  void Sleep(Nanos time) override { std::this_thread::sleep_for(time); }
};

}  // namespace

Kernel& RealKernel() {
  static Linux kernel;
  return kernel;
}

}  // namespace pmu
