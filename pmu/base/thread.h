#pragma once

#include <functional>
#include <thread>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"

// Mark a function whose caller must hold these mutexes, or must not. clang checks both.
#define PMU_REQUIRES ABSL_EXCLUSIVE_LOCKS_REQUIRED
#define PMU_EXCLUDES ABSL_LOCKS_EXCLUDED

namespace pmu {

// Starts a thread that `ps -L` and `top -H` show by `name`, which may have 15 bytes.
absl::StatusOr<std::thread> TryStartThread(const char* name, std::function<void()> function);

// The same, for a thread that the program cannot do without. If none is to be had, the program
// says so and exits.
std::thread StartThread(const char* name, std::function<void()> function);

// Calls `start`, which returns whether it got a thread. If it did not, has the threads ended that
// can be spared, and calls it again. Returns whether it succeeded.
bool StartWithSparedThreads(const std::function<bool()>& start);

// Names the function that ends threads which can be spared. Any thread may come to call it.
void SetThreadSparer(std::function<void()> spare);

}  // namespace pmu
