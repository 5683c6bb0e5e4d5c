#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

#include "absl/synchronization/notification.h"
#include "pmu/base/thread.h"

namespace exporter {

// Calls a function at once and then at an interval, on a thread of its own, for as long as it
// exists.
class Ticker {
 public:
  template <typename Function>
  Ticker(const char* name, std::chrono::nanoseconds interval, Function function)
      : thread_(pmu::StartThread(name, [this, interval, function]() mutable {
          using Clock = std::chrono::steady_clock;
          Clock::time_point due = Clock::now();
          do {
            due = std::max(due + interval, Clock::now());
            function();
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
