// Linked into the program of the preset `tsan`. Debian's abseil is built without ThreadSanitizer,
// which therefore sees no absl::Mutex, and takes every guarded access for a race. These definitions
// replace the functions that the exporter calls. Each tells ThreadSanitizer what happens, and
// calls the library's own function.

#include <dlfcn.h>
#include <sanitizer/tsan_interface.h>

#include "absl/synchronization/mutex.h"

namespace {

// The library's definition of the function that calls this one.
template <typename Function>
[[gnu::noinline]] Function* LibraryFunction() {
  Dl_info caller{};
  ::dladdr(__builtin_return_address(0), &caller);
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, caller.dli_sname));
}

// For as long as a wait has let go of the mutex.
class Waiting {
 public:
  explicit Waiting(absl::Mutex* mutex) : mutex_(mutex) {
    __tsan_mutex_pre_unlock(mutex_, 0);
    __tsan_mutex_post_unlock(mutex_, 0);
    __tsan_mutex_pre_lock(mutex_, 0);
  }
  Waiting(const Waiting&) = delete;
  Waiting& operator=(const Waiting&) = delete;
  ~Waiting() { __tsan_mutex_post_lock(mutex_, 0, 0); }

 private:
  absl::Mutex* mutex_;
};

}  // namespace

void absl::Mutex::Lock() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  static const auto kLock = LibraryFunction<void(Mutex*)>();
  __tsan_mutex_pre_lock(this, 0);
  kLock(this);
  __tsan_mutex_post_lock(this, 0, 0);
}

void absl::Mutex::Unlock() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  static const auto kUnlock = LibraryFunction<void(Mutex*)>();
  __tsan_mutex_pre_unlock(this, 0);
  kUnlock(this);
  __tsan_mutex_post_unlock(this, 0);
}

void absl::Mutex::Await(const Condition& condition) {
  static const auto kAwait = LibraryFunction<void(Mutex*, const Condition&)>();
  const Waiting waiting(this);
  kAwait(this, condition);
}

bool absl::Mutex::AwaitWithTimeout(const Condition& condition, Duration timeout) {
  static const auto kAwait = LibraryFunction<bool(Mutex*, const Condition&, Duration)>();
  const Waiting waiting(this);
  return kAwait(this, condition, timeout);
}

bool absl::CondVar::WaitWithTimeout(Mutex* mutex, Duration timeout) {
  static const auto kWait = LibraryFunction<bool(CondVar*, Mutex*, Duration)>();
  const Waiting waiting(mutex);
  return kWait(this, mutex, timeout);
}
