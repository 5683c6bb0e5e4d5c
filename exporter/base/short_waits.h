#pragma once

#include <unistd.h>

#include <csignal>
#include <ctime>

namespace exporter {

// While it exists, a signal ends each of this thread's waits in the kernel after two milliseconds.
//
// Any client can send descriptors over a Unix socket, and the kernel closes those in the thread
// that receives or discards them. With SO_LINGER, the sender chooses how long that close waits.
class ShortWaits {
 public:
  ShortWaits() {
    struct sigaction action {};
    action.sa_handler = [](int) {};
    action.sa_flags = SA_RESTART;
    ::sigaction(SIGURG, &action, nullptr);
    sigevent event{.sigev_signo = SIGURG, .sigev_notify = SIGEV_THREAD_ID};
    event._sigev_un._tid = ::gettid();
    has_timer_ = ::timer_create(CLOCK_MONOTONIC, &event, &timer_) == 0;
    constexpr timespec kPeriod{.tv_nsec = 2'000'000};
    const itimerspec schedule{kPeriod, kPeriod};
    if (has_timer_) ::timer_settime(timer_, 0, &schedule, nullptr);
  }
  ShortWaits(const ShortWaits&) = delete;
  ShortWaits& operator=(const ShortWaits&) = delete;
  ~ShortWaits() {
    if (has_timer_) ::timer_delete(timer_);
  }

 private:
  timer_t timer_{};
  bool has_timer_ = false;
};

}  // namespace exporter
