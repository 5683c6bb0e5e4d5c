#pragma once

#include <algorithm>
#include <chrono>

#include "absl/synchronization/mutex.h"

namespace exporter {

// The `rate_limit` of a web.yml: a token bucket, as in Go's x/time/rate.
struct RequestRate {
  std::chrono::nanoseconds interval{};  // Between two requests, on average. Zero for no limit.
  int burst = 0;
};

// For a rate with an interval. Any thread may call it.
class RateLimiter {
 public:
  explicit RateLimiter(RequestRate rate) : rate_(rate) {}

  bool Allows(std::chrono::steady_clock::time_point now) {
    const absl::MutexLock lock(&mutex_);
    const auto refilling = std::max(full_at_, now) - now;
    const auto missing_tokens =
        (refilling + rate_.interval - std::chrono::nanoseconds(1)) / rate_.interval;
    if (missing_tokens >= rate_.burst) return false;
    full_at_ = now + refilling + rate_.interval;
    return true;
  }

 private:
  const RequestRate rate_;
  absl::Mutex mutex_;
  std::chrono::steady_clock::time_point full_at_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace exporter
