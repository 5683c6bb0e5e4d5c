#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

#include "absl/synchronization/notification.h"
#include "pmu/base/thread.h"

namespace exporter {

// Calls a function at once and then at an interval, on a thread of its own, for as long as it
// exists. If the function returns a time, that is the next interval.
class Ticker {
 public:
  template <typename Function>
  Ticker(const char* name, std::chrono::nanoseconds interval, Function function)
      : thread_(pmu::StartThread(name, [this, interval, function]() mutable {
          using Clock = std::chrono::steady_clock;
          Clock::time_point due = Clock::now();
          do {
            const Clock::time_point start = Clock::now();
            if constexpr (std::is_void_v<decltype(function())>) {
              function();
            } else {
              interval = function();
            }
            due = std::max(due + interval, start);
          } while (!stop_.WaitForNotificationWithTimeout(absl::FromChrono(due - Clock::now())));
        })) {}

  ~Ticker() {
    stop_.Notify();
    thread_.join();
  }

 private:
  absl::Notification stop_;
  std::thread thread_;
};

}  // namespace exporter
