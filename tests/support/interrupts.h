#pragma once

#include <atomic>

#include "tests/support/daemon.h"
#include "tests/support/workload.h"

namespace testing_support {

// Keeps the last CPU busy, and counts how often a daemon on CPU 0 interrupts it.
class BusyCpu {
 public:
  BusyCpu() {
    busy_.Begin([this] {
      while (!is_ending_) Spin(10'000);
    });
  }
  ~BusyCpu() {
    is_ending_ = true;
    busy_.Wait();
  }

  static void KeepAway() { PinTo(0); }

  double InterruptsDuring(const std::function<void()>& work) {
    double interrupts = 0;
    other_.Do([&] {
      ::usleep(20'000);  // For the caller to fall asleep, wherever it runs.
      const double before = FunctionCallInterrupts(cpu);
      work();
      interrupts = FunctionCallInterrupts(cpu) - before;
    });
    return interrupts;
  }

  double InterruptsPerScrape(int port, int scrapes) {
    return InterruptsDuring([&] {
             for (int i = 0; i < scrapes; ++i) Get(port, "/metrics");
           }) /
           scrapes;
  }

  const int cpu = LastCpu();

 private:
  std::atomic<bool> is_ending_ = false;
  Worker busy_{"busy-cpu", cpu};
  Worker other_{"other-cpu", 0};
};

}  // namespace testing_support
