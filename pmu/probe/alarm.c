#include "pmu/probe/alarm.h"

#include <pthread.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "pmu/probe/state.h"

// A socket pair is used, not an eventfd, because each socket has an inode to recognise it by.
static atomic_int bell = -1;
static int ear = -1;
static ino_t bell_inode;
static atomic_bool has_main_ended;
static pthread_key_t main_key;

static ino_t inode_of(int descriptor) {
  struct stat status;
  return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

void probe_alarm_open(void) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) != 0) return;
  ear = probe_move_aside(ends[0]);
  const int moved = probe_move_aside(ends[1]);
  bell_inode = ear >= 0 ? inode_of(moved) : 0;
  atomic_store(&bell, moved);
}

bool probe_alarm_is_intact(void) {
  const int descriptor = atomic_load(&bell);
  return descriptor >= 0 && bell_inode != 0 && inode_of(descriptor) == bell_inode;
}

// This avoids send(), which is a cancellation point.
void probe_alarm_ring(void) {
  if (probe_alarm_is_intact())
    syscall(SYS_sendto, atomic_load(&bell), "", 1, MSG_NOSIGNAL, NULL, 0);
}

void probe_alarm_clear(void) {
  for (char ring; recv(ear, &ring, 1, 0) > 0;) {
  }
}

int probe_alarm_descriptor(void) { return ear; }

void probe_alarm_forget(void) {
  if (probe_alarm_is_intact()) {
    close(ear);
    close(atomic_load(&bell));
  }
  atomic_store(&bell, -1);
  atomic_store(&has_main_ended, false);
  pthread_setspecific(main_key, &main_key);  // The thread that forked is the main one now.
}

static void end_main(void* unused) {
  (void)unused;
  atomic_store(&has_main_ended, true);
  probe_alarm_ring();
}

__attribute__((constructor)) static void watch_main(void) {
  pthread_key_create(&main_key, end_main);
  if (syscall(SYS_gettid) == getpid()) pthread_setspecific(main_key, &main_key);
}

bool probe_main_has_ended(void) { return atomic_load(&has_main_ended); }

// The task folder has two links of its own, and one for each thread, even an ended main thread.
bool probe_is_last_thread(void) {
  struct stat tasks;
  return probe_main_has_ended() && stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink <= 4;
}
