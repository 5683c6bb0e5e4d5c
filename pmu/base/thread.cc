#include "pmu/base/thread.h"

#include <pthread.h>

#include <cstdlib>
#include <iostream>
#include <memory>

namespace pmu {
namespace {

absl::Mutex sparer_mutex(absl::kConstInit);
std::function<void()> thread_sparer ABSL_GUARDED_BY(sparer_mutex);

void SpareThreads() {
  const absl::MutexLock lock(&sparer_mutex);
  if (thread_sparer) thread_sparer();
}

}  // namespace

void SetThreadSparer(std::function<void()> spare) {
  const absl::MutexLock lock(&sparer_mutex);
  thread_sparer = std::move(spare);
}

bool StartWithSparedThreads(const std::function<bool()>& start) {
  // A thread that has ended counts against the limits for a moment longer, even after a join.
  constexpr std::chrono::milliseconds kPause(5);
  constexpr int kTriesBeforeSparing = 4;
  constexpr int kTries = 24;
  for (int tries = 1; !start(); ++tries) {
    if (tries == kTries) return false;
    if (tries == kTriesBeforeSparing) SpareThreads();
    std::this_thread::sleep_for(kPause);
  }
  return true;
}

absl::StatusOr<std::thread> TryStartThread(const char* name, std::function<void()> function) {
  // A failed start destroys what it was given.
  const auto shared = std::make_shared<std::function<void()>>(std::move(function));
  std::thread thread;
  const auto start = [&] {
    try {
      thread = std::thread([name, shared] {
        ::pthread_setname_np(::pthread_self(), name);
        (*shared)();
      });
    } catch (const std::system_error&) {
      return false;
    }
    return true;
  };
  if (StartWithSparedThreads(start)) return thread;
  return absl::AbortedError(
      "no thread could be started; raise the limit on tasks (TasksMax, pids.max or ulimit -u)");
}

std::thread StartThread(const char* name, std::function<void()> function) {
  absl::StatusOr<std::thread> thread = TryStartThread(name, std::move(function));
  if (thread.ok()) return *std::move(thread);
  std::cerr << thread.status().message() << "\n";  // The log needs a thread too.
  std::_Exit(1);
}

}  // namespace pmu
