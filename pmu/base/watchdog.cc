#include "pmu/base/watchdog.h"

#include <ctime>
#include <vector>

#include "absl/synchronization/mutex.h"

namespace pmu {
namespace {

thread_local std::atomic<std::int64_t> last_progress = 0;
absl::Mutex watched_mutex(absl::kConstInit);
std::vector<const WatchedWork*> watched ABSL_GUARDED_BY(watched_mutex);

std::int64_t CoarseMilliseconds() {
  timespec now{};
  ::clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

}  // namespace

WatchedWork::WatchedWork(const char* name) : name_(name), last_progress_(last_progress) {
  NoteProgress();
  const absl::MutexLock lock(&watched_mutex);
  watched.push_back(this);
}

WatchedWork::~WatchedWork() {
  const absl::MutexLock lock(&watched_mutex);
  std::erase(watched, this);
}

std::set<std::string> WatchedWork::FindStuck(std::chrono::milliseconds limit) {
  std::set<std::string> stuck;
  const absl::MutexLock lock(&watched_mutex);
  for (const WatchedWork* work : watched) {
    if (CoarseMilliseconds() - work->last_progress_ >= limit.count()) stuck.insert(work->name_);
  }
  return stuck;
}

void NoteProgress() { last_progress.store(CoarseMilliseconds(), std::memory_order_relaxed); }

}  // namespace pmu
