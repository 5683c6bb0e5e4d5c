#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <set>
#include <string>

// Tells a thread that is stuck from one that is merely busy, for the health check.
namespace pmu {

// While it exists, the thread that made it is expected to call NoteProgress now and then. Make it
// after taking a lock, so that waiting behind another thread's long work does not count as stuck.
class WatchedWork {
 public:
  explicit WatchedWork(const char* name);
  WatchedWork(const WatchedWork&) = delete;
  WatchedWork& operator=(const WatchedWork&) = delete;
  ~WatchedWork();

  // The names of all work that has made no progress for `limit`.
  static std::set<std::string> FindStuck(std::chrono::milliseconds limit);

 private:
  const char* const name_;
  const std::atomic<std::int64_t>& last_progress_;  // Its thread's, in milliseconds.
};

// Each perf system call and each wait for a user's path calls this. It takes a few nanoseconds.
void NoteProgress();

}  // namespace pmu
