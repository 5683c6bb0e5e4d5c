#include "pmu/probe/alarm.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "pmu/probe/descriptors.h"

static int bell = -1;
static atomic_int ringing_bell = -1;  // The same, until it is muted.
static atomic_int witness = -1;

bool probe_alarm_open(void) {
  bell = probe_move_aside(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  atomic_store(&ringing_bell, bell);
  return bell >= 0;
}

void probe_alarm_set_witness(int descriptor) { atomic_store(&witness, descriptor); }

void probe_alarm_mute(void) { atomic_store(&ringing_bell, -1); }

void probe_alarm_close(void) {
  probe_alarm_mute();
  probe_close_if_owned(bell);
  probe_alarm_set_witness(bell = -1);
}

// The caller may be under a seccomp filter that kills for fcntl, so files are told by a read of no
// bytes. An eventfd fails it with EINVAL, which no socket, pipe or plain file does. The witness
// gives away a program that has eventfds of its own under the probe's numbers. This avoids read()
// and write(), which are cancellation points.
void probe_alarm_ring(void) {
  const int descriptor = atomic_load(&ringing_bell);
  const int plain_file = atomic_load(&witness);
  const int callers_errno = errno;
  uint64_t one = 1;
  if (descriptor >= 0 && syscall(SYS_read, descriptor, &one, 0) < 0 && errno == EINVAL &&
      (plain_file < 0 || syscall(SYS_read, plain_file, &one, 0) == 0)) {
    syscall(SYS_write, descriptor, &one, sizeof one);
  }
  errno = callers_errno;
}

bool probe_alarm_clear(void) {
  uint64_t rings = 0;
  return probe_owns_descriptor(bell) && (read(bell, &rings, sizeof rings) > 0 || errno == EAGAIN);
}

int probe_alarm_descriptor(void) { return bell; }
