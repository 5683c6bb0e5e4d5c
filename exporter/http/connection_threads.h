#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>

namespace exporter {

// Starts the threads of connections, and finds out how many there may be. A limit on tasks may be
// set by any cgroup above ours or for our user, and others share it, so only trying tells. Some
// threads are always left over, for a reload and for a health check that runs in our cgroup.
class ConnectionThreads {
 public:
  // Starts a detached thread. Returns false if there is none to be had.
  static bool Start(std::function<void()> serve);

  // How many connections there may be, now that one more comes to the `open` ones. Only the
  // accepting thread calls it. While more wait to be accepted, it puts its trial off, which would
  // hold up a scrape that is among them.
  std::size_t Most(std::size_t open, bool more_wait);

  // Lowers that number, because a thread is wanting elsewhere, and returns it. Any thread may call
  // it.
  std::size_t Lower(std::size_t open);

 private:
  // As many as a browser opens need no trial, which saves a quiet daemon the trial's memory.
  static constexpr std::size_t kUntried = 6;

  std::atomic<std::size_t> most_ = kUntried;
  std::atomic<bool> has_met_limit_ = false;  // Otherwise `most_` is only as far as was tried.
  std::chrono::steady_clock::time_point next_trial_;
};

}  // namespace exporter
