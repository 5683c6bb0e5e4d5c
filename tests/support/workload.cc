#include "tests/support/workload.h"

#include <netinet/in.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <fstream>
#include <sstream>
#include <stdexcept>

#include "pmu/base/unique_fd.h"

namespace testing_support {

Worker::Worker(const std::string& name, int cpu) : thread_([this] { Serve(); }) {
  Do([&] {
    if (cpu >= 0) PinTo(cpu);
    TouchNewPages(1);  // So that the code's own pages are in.
    tid_ = ::gettid();
    ::prctl(PR_SET_NAME, name.c_str());
  });
}

Worker::~Worker() {
  Do([this] { is_ending_ = true; });
  thread_.join();
}

void Worker::Begin(std::function<void()> job) {
  Wait();
  const std::lock_guard lock(mutex_);
  job_ = std::move(job);
  changed_.notify_all();
}

void Worker::Wait() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return job_ == nullptr; });
}

void Worker::Serve() {
  std::unique_lock lock(mutex_);
  while (!is_ending_) {
    changed_.wait(lock, [this] { return job_ != nullptr; });
    lock.unlock();
    job_();
    lock.lock();
    job_ = nullptr;
    changed_.notify_all();
  }
}

void PinTo(int cpu) {
  cpu_set_t set;
  CPU_ZERO(&set);
  CPU_SET(cpu, &set);
  if (::sched_setaffinity(0, sizeof set, &set) != 0) throw std::runtime_error("cannot pin");
}

int LastCpu() {
  cpu_set_t set;
  ::sched_getaffinity(0, sizeof set, &set);
  int cpu = CPU_SETSIZE - 1;
  while (!CPU_ISSET(cpu, &set)) --cpu;
  return cpu;
}

// A sanitizer would fault its shadow pages in as well.
__attribute__((no_sanitize("address", "thread"))) void TouchNewPages(std::size_t pages) {
  const std::size_t page = ::getpagesize();
  void* memory =
      ::mmap(nullptr, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ::madvise(memory, pages * page, MADV_NOHUGEPAGE);
  for (std::size_t i = 0; i < pages; ++i) static_cast<volatile char*>(memory)[i * page] = 1;
  ::munmap(memory, pages * page);
}

void SendDatagrams(int count) {
  const pmu::UniqueFd fd(::socket(AF_INET, SOCK_DGRAM, 0));
  sockaddr_in self{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* address = reinterpret_cast<sockaddr*>(&self);
  socklen_t size = sizeof self;
  if (::bind(fd.get(), address, size) != 0) throw std::runtime_error("cannot bind");
  ::getsockname(fd.get(), address, &size);
  for (char byte = 0; count > 0; --count) {
    ::sendto(fd.get(), &byte, 1, 0, address, size);
    ::recv(fd.get(), &byte, 1, 0);
  }
}

void Spin(std::uint64_t rounds) {
#ifdef __aarch64__
  asm volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(rounds) : : "cc");
#else
  asm volatile("1: dec %0; jnz 1b" : "+r"(rounds) : : "cc");
#endif
}

double FunctionCallInterrupts(int cpu) {
  std::ifstream file("/proc/interrupts");
  for (std::string line; std::getline(file, line);) {
    if (line.find("Function call interrupts") == std::string::npos) continue;
    std::istringstream columns(line.substr(line.find(':') + 1));
    double count = 0;
    for (int i = 0; i <= cpu; ++i) columns >> count;
    return count;
  }
  throw std::runtime_error("/proc/interrupts does not count function calls");
}

}  // namespace testing_support
