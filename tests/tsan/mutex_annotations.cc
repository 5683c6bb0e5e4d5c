// Linked into the program of the preset `tsan`. Debian's abseil is built without ThreadSanitizer,
// which therefore sees no absl::Mutex, and takes every guarded access for a race. These definitions
// replace the three functions that the exporter calls. Each tells ThreadSanitizer what happens, and
// calls the library's own function.

#include <dlfcn.h>
#include <sanitizer/tsan_interface.h>

#include "absl/synchronization/mutex.h"

namespace {

// The library's definition of the function that calls this one.
template <typename... Arguments>
[[gnu::noinline]] auto LibraryFunction() {
  Dl_info caller{};
  ::dladdr(__builtin_return_address(0), &caller);
  return reinterpret_cast<void (*)(absl::Mutex*, Arguments...)>(
      ::dlsym(RTLD_NEXT, caller.dli_sname));
}

}  // namespace

void absl::Mutex::Lock() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  static const auto kLock = LibraryFunction<>();
  __tsan_mutex_pre_lock(this, 0);
  kLock(this);
  __tsan_mutex_post_lock(this, 0, 0);
}

void absl::Mutex::Unlock() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  static const auto kUnlock = LibraryFunction<>();
  __tsan_mutex_pre_unlock(this, 0);
  kUnlock(this);
  __tsan_mutex_post_unlock(this, 0);
}

void absl::Mutex::Await(const Condition& condition) {
  static const auto kAwait = LibraryFunction<const Condition&>();
  __tsan_mutex_pre_unlock(this, 0);
  __tsan_mutex_post_unlock(this, 0);
  __tsan_mutex_pre_lock(this, 0);
  kAwait(this, condition);
  __tsan_mutex_post_lock(this, 0, 0);
}
