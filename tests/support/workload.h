#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

// Work whose counts are known beforehand.
namespace testing_support {

// A named thread that sleeps until it is given a job.
class Worker {
 public:
  explicit Worker(const std::string& name, int cpu = -1);
  ~Worker();

  void Begin(std::function<void()> job);
  void Wait();
  void Do(std::function<void()> job) {
    Begin(std::move(job));
    Wait();
  }

  int tid() const { return tid_; }

 private:
  void Serve();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::function<void()> job_;
  bool is_ending_ = false;
  int tid_ = 0;
  std::thread thread_;
};

void PinTo(int cpu);

// The last CPU that this process may use.
int LastCpu();

// One minor fault for each.
void TouchNewPages(std::size_t pages);

// On loopback, where the sending CPU also receives them.
void SendDatagrams(int count);

// Two instructions for each round.
void Spin(std::uint64_t rounds);

// How often the CPU has been interrupted to run a function for another, as by a read of its groups.
double FunctionCallInterrupts(int cpu);

}  // namespace testing_support
