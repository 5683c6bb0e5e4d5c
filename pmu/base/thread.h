#pragma once

#include <pthread.h>

#include <thread>
#include <utility>

#include "absl/synchronization/mutex.h"

// Mark a function whose caller must hold these mutexes, or must not. clang checks both.
#define PMU_REQUIRES ABSL_EXCLUSIVE_LOCKS_REQUIRED
#define PMU_EXCLUDES ABSL_LOCKS_EXCLUDED

namespace pmu {

// Starts a thread that `ps -L` and `top -H` show by `name`, which may have 15 bytes.
template <typename Function>
std::thread StartThread(const char* name, Function function) {
  return std::thread([name, function = std::move(function)]() mutable {
    ::pthread_setname_np(::pthread_self(), name);
    function();
  });
}

}  // namespace pmu
