#include "pmu/probe/descriptors.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

// The probe marks its files by their signal for O_ASYNC, which does nothing without that flag.
// Inodes would not serve, as all perf events and eventfds share one. The C library keeps this
// signal for itself, so no program has it on a file.
enum { kMark = 33 };

int probe_copy_aside(int descriptor) {
  enum { kFarEnough = 4096 };
  struct rlimit limit = {0};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || fcntl(descriptor, F_SETSIG, kMark) != 0) return -1;
  return fcntl(descriptor, F_DUPFD_CLOEXEC,
               limit.rlim_cur / 2 < kFarEnough ? (int)(limit.rlim_cur / 2) : kFarEnough);
}

int probe_move_aside(int descriptor) {
  if (descriptor < 0) return -1;
  const int moved = probe_copy_aside(descriptor);
  close(descriptor);
  return moved;
}

bool probe_owns_descriptor(int descriptor) {
  return descriptor >= 0 && fcntl(descriptor, F_GETSIG) == kMark;
}

void probe_close_if_owned(int descriptor) {
  if (probe_owns_descriptor(descriptor)) close(descriptor);
}
