#include "exporter/http/connection_threads.h"

#include <pthread.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "pmu/base/thread.h"

namespace exporter {
namespace {

// Below Podman's default limit of 2,048 threads.
constexpr std::size_t kMostConnections = 1500;
constexpr std::size_t kSpareThreads = 8;

// Unlike std::thread, it has a small stack: the kernel may back one of 2 MB or more with a huge
// page.
bool StartSmallThread(pthread_t& thread, void* (*run)(void*), void* argument) {
  pthread_attr_t attributes;
  ::pthread_attr_init(&attributes);
  ::pthread_attr_setstacksize(&attributes, 1 << 20);
  const bool has_started = ::pthread_create(&thread, &attributes, run, argument) == 0;
  ::pthread_attr_destroy(&attributes);
  return has_started;
}

std::size_t CountFreeThreads(std::size_t most) {
  absl::Mutex counting;
  const auto await_count = [](void* mutex) -> void* {
    const absl::MutexLock lock(static_cast<absl::Mutex*>(mutex));
    return nullptr;
  };
  std::vector<pthread_t> threads;
  counting.Lock();
  for (pthread_t thread{}; threads.size() < most; threads.push_back(thread)) {
    if (!StartSmallThread(thread, await_count, &counting)) break;
  }
  counting.Unlock();
  for (const pthread_t thread : threads) ::pthread_join(thread, nullptr);
  return threads.size();
}

std::size_t LessTheSpare(std::size_t threads) {
  return std::max(threads, kSpareThreads + 1) - kSpareThreads;
}

}  // namespace

bool ConnectionThreads::Start(std::function<void()> serve) {
  auto owned = std::make_unique<std::function<void()>>(std::move(serve));
  const auto run = [](void* function) -> void* {
    ::pthread_setname_np(::pthread_self(), "pmu-http");
    (*std::unique_ptr<std::function<void()>>(static_cast<std::function<void()>*>(function)))();
    return nullptr;
  };
  pthread_t thread{};
  if (!pmu::StartWithSparedThreads([&] { return StartSmallThread(thread, run, owned.get()); }))
    return false;
  std::ignore = owned.release();
  ::pthread_detach(thread);
  return true;
}

std::size_t ConnectionThreads::Most(std::size_t open, bool more_wait) {
  if (more_wait && !has_met_limit_) return kMostConnections;
  const auto now = std::chrono::steady_clock::now();
  if (open >= most_ && most_ < kMostConnections && now >= next_trial_) {
    constexpr std::size_t kTrialThreads = 2 * kSpareThreads;
    const std::size_t free = CountFreeThreads(kTrialThreads);
    most_ = std::clamp(LessTheSpare(open + free), kUntried, kMostConnections);
    has_met_limit_ = free < kTrialThreads;
    // A trial that meets the limit takes the spare threads for a moment, so it must be rare.
    if (has_met_limit_) next_trial_ = now + std::chrono::seconds(1);
  }
  return most_;
}

std::size_t ConnectionThreads::Lower(std::size_t open) {
  has_met_limit_ = true;
  return most_ = LessTheSpare(open);
}

}  // namespace exporter
