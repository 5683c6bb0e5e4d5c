// The life of the link thread, which makes all system calls for the probe that the program's own
// threads can do without: its start and its loop, and what a fork, an exit or a dlclose do to it.

#include "pmu/probe/link_thread.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "pmu/probe/alarm.h"
#include "pmu/probe/connection.h"
#include "pmu/probe/host.h"
#include "pmu/probe/image.h"

enum {
  kTickMilliseconds = 1000,
  kStartMilliseconds = 200,   // The longest wait for a new link thread.
  kUnusedMilliseconds = 200,  // How long the link outlasts the main thread and all that it counts.
  kSwitchMilliseconds = 20,
  kExitMilliseconds = 20,
  // The default would use up a program's limit on locked memory. The link needs far less than this,
  // but as the last thread it runs the program's atexit handlers.
  kStackBytes = 1 << 20,
};

enum LinkState {
  kLinkAbsent,  // The next region that is registered, or the next thread that joins, starts it.
  kLinkRunning,
  kLinkBarred,  // It has ended for good, or could not start.
};

atomic_bool probe_is_wanted;

// Both are held across a fork. The link thread never takes the second, so a program with one thread
// does not wait for it, and needs no futex call to register a region.
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;  // For the link, or whoever starts it.
static pthread_mutex_t names_mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_int link_state;
static pthread_t link_thread;
static pid_t link_process;  // The child of a bare clone has the variables and lacks the thread.
static size_t link_stack_bytes;
static bool is_joinable;
static bool is_loaded;
static bool is_permanent;
static bool is_set_up;
static long wait_milliseconds;
static int64_t next_connect;

static atomic_uint rounds;  // How often the link has done all that was due. It is a futex.
static atomic_bool is_exiting;

// The coarse clock needs neither a system call nor the CPU's counter, which seccomp can forbid.
static int64_t milliseconds_now(void) {
  struct timespec now = {0};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

// Sleeps until the link has moved on from round `seen`, or for `nanoseconds`. False once it is no
// use to wait any longer.
static bool await_round(unsigned seen, long nanoseconds, int64_t deadline) {
  const struct timespec pause = {.tv_nsec = nanoseconds};
  const bool has_slept = syscall(SYS_futex, &rounds, FUTEX_WAIT_PRIVATE, seen, &pause) == 0 ||
                         errno == EAGAIN || errno == ETIMEDOUT || errno == EINTR;
  return has_slept && milliseconds_now() < deadline && atomic_load(&link_state) == kLinkRunning;
}

// For PMU_PROBE_WAIT_MS.
static void await_offer(struct ProbeThread* thread) {
  const int64_t deadline = milliseconds_now() + wait_milliseconds;
  unsigned seen = atomic_load(&rounds);
  while (atomic_load(&probe_is_wanted) && atomic_load(&thread->offered) == NULL &&
         await_round(seen, 10L * 1000 * 1000, deadline)) {
    seen = atomic_load(&rounds);
  }
}

// Counts are of no use without their region's name, so one that was registered just now gets a
// moment to be sent. This spins, because a filter might kill for a sleep.
static void note_exit(void) {
  atomic_store(&is_exiting, true);
  const int64_t deadline = milliseconds_now() + kExitMilliseconds;
  while (atomic_load(&link_state) == kLinkRunning && atomic_load(&probe_is_wanted) &&
         probe_has_unsent_news() && milliseconds_now() < deadline) {
  }
}

// Returns how long to wait before the next round.
static int do_round(void) {
  if (!probe_exporter_is_connected() && milliseconds_now() >= next_connect) {
    next_connect = milliseconds_now() + kTickMilliseconds * 9 / 10;
    probe_exporter_connect();
  }
  const bool has_handed_over = probe_exchange_messages();
  probe_threads_free_retired_plans();
  static int64_t next_gap_check;
  if (milliseconds_now() >= next_gap_check) {
    next_gap_check = milliseconds_now() + kTickMilliseconds * 9 / 10;
    probe_threads_end_long_gaps();
  }
  atomic_store(&probe_is_wanted, probe_exporter_is_connected());
  // A plugin may be loaded before main(). A handler from that time runs too late for unload.
  static bool has_second_handler;
  if (has_handed_over && !has_second_handler) has_second_handler = atexit(note_exit) == 0;
  // A busy thread lets go of its old groups at once, and they should not keep the counters.
  return has_handed_over ? kSwitchMilliseconds : kTickMilliseconds;
}

enum Wake { kWakeEvent, kWakeTimeout, kWakeNever };

// poll fails under a limit of fewer than two descriptors, and a filter may refuse any way to wait.
static enum Wake await_work(struct pollfd exporter, int milliseconds) {
  struct pollfd waits[] = {{probe_alarm_descriptor(), POLLIN, 0}, exporter};
  atomic_fetch_add(&rounds, 1);
  if (wait_milliseconds > 0) syscall(SYS_futex, &rounds, FUTEX_WAKE_PRIVATE, INT32_MAX);
  const int ready = poll(waits, 2, milliseconds);
  if (ready >= 0) return ready > 0 ? kWakeEvent : kWakeTimeout;
  const struct timespec pause = {.tv_nsec = (errno == EINTR ? 10L : 500L) * 1000 * 1000};
  if (probe_host_check() != kHostUnchanged) return kWakeEvent;
  return nanosleep(&pause, NULL) == 0 || errno == EINTR ? kWakeTimeout : kWakeNever;
}

// It makes no system call, since the probe's files or the calls themselves are no longer safe.
static void give_up(enum ProbePlanState reason) {
  atomic_store(&link_state, kLinkBarred);
  atomic_store(&probe_is_wanted, false);
  probe_alarm_mute();
  probe_threads_stop_all(reason);
}

static void close_files(void) {
  probe_exporter_close();
  probe_alarm_close();
  probe_host_close();
}

// After the main thread, the link must not keep the process alive. It cannot always tell whether
// other threads are left, so it leaves once none of them needs it, and a new one starts it again.
static void leave_after_main(void) {
  atomic_store(&link_state, kLinkAbsent);
  probe_exporter_say_goodbye();
  probe_exporter_disconnect();
  close_files();
  atomic_store(&probe_is_wanted, true);
}

static void* run_link(void* unused) {
  pthread_setname_np(pthread_self(), "pmu-probe");
  link_process = getpid();
  probe_host_open();
  for (enum Wake wake = kWakeEvent;;) {
    // This comes before the lock, which a thread that a filter kills would hold for ever.
    const enum ProbeHostState host = probe_host_check();
    if (probe_is_last_thread()) probe_end_as_main_did();
    pthread_mutex_lock(&mutex);
    if (host == kHostHasFilter || wake == kWakeNever) {
      give_up(kProbePlanFiltered);
    } else if (host == kHostClosedFiles || !probe_alarm_clear()) {
      give_up(kProbePlanUnreadable);
    }
    if (atomic_load(&link_state) != kLinkRunning) break;
    const int pause = do_round();
    const bool is_unused = wake == kWakeTimeout && !probe_threads_any_live();
    if (probe_is_last_thread() || (probe_main_has_ended() && is_unused)) {
      leave_after_main();
      break;
    }
    const struct pollfd exporter = probe_connection_wait();
    pthread_mutex_unlock(&mutex);
    wake = await_work(exporter, probe_main_has_ended() ? kUnusedMilliseconds : pause);
  }
  pthread_mutex_unlock(&mutex);
  return unused;
}

static void before_fork(void) {
  pthread_mutex_lock(&names_mutex);
  pthread_mutex_lock(&mutex);
}

static void after_fork(void) {
  pthread_mutex_unlock(&mutex);
  pthread_mutex_unlock(&names_mutex);
}

// The child keeps the regions, and nothing of the parent's groups. Most children exec, so its link
// starts only when it begins a region.
static void start_over_in_child(void) {
  const int callers_errno = errno;
  probe_threads_forget();
  close_files();
  probe_host_adopt_main();
  is_joinable = false;
  atomic_store(&link_state, kLinkAbsent);
  atomic_store(&probe_is_wanted, true);
  errno = callers_errno;
  after_fork();
}

static bool set_up(void) {
  if (is_set_up) return true;
  const char* const wait = secure_getenv("PMU_PROBE_WAIT_MS");
  wait_milliseconds = wait != NULL ? strtol(wait, NULL, 10) : 0;
  return is_set_up = probe_threads_set_up() && atexit(note_exit) == 0 &&
                     pthread_atfork(before_fork, after_fork, start_over_in_child) == 0;
}

static bool create_link_thread(void) {
  if (is_joinable) pthread_join(link_thread, NULL);
  // The program's signals are not for this thread.
  sigset_t all, callers;
  sigfillset(&all);
  if (pthread_sigmask(SIG_SETMASK, &all, &callers) != 0) return is_joinable = false;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, link_stack_bytes);
  is_joinable = pthread_create(&link_thread, &attributes, run_link, NULL) == 0;
  pthread_attr_destroy(&attributes);
  pthread_sigmask(SIG_SETMASK, &callers, NULL);
  return is_joinable;
}

// Returns when the link is at rest. The caller may go on to close all descriptors or to install a
// filter, and the link must not be in the middle of its first system calls then. The link does not
// wake the caller, as that would be one more call.
static void start_link(void) {
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  pthread_mutex_lock(&mutex);
  const unsigned seen = atomic_load(&rounds);
  const bool is_starter = atomic_load(&link_state) == kLinkAbsent;
  const bool is_ready = is_starter && probe_host_allows_start() && set_up() && probe_alarm_open();
  if (is_starter) {
    next_connect = 0;
    atomic_store(&link_state, kLinkRunning);
  }
  pthread_mutex_unlock(&mutex);
  const bool has_started = is_ready && create_link_thread();
  if (is_starter && !has_started) {
    give_up(kProbePlanReleased);
    probe_alarm_close();
  }
  const int64_t deadline = milliseconds_now() + kStartMilliseconds;
  while (has_started && atomic_load(&rounds) == seen && await_round(seen, 50L * 1000, deadline)) {
  }
  pthread_setcancelstate(cancel_state, NULL);
}

struct ProbeThread* probe_link_join(bool is_call) {
  const int callers_errno = errno;
  // The place comes first, so that a new link announces the thread before this returns.
  struct ProbeThread* const thread = probe_threads_claim();
  if (thread == NULL && is_call) probe_note_omission(kProbeTooManyThreads);
  if (thread != NULL) {
    if (atomic_load(&link_state) == kLinkAbsent) start_link();
    probe_alarm_ring();
    if (wait_milliseconds > 0) await_offer(thread);
  }
  errno = callers_errno;
  return thread;
}

// A constructor of the program's may register a region before this one has run.
__attribute__((constructor(101))) static void load(void) {
  if (is_loaded) return;
  const int callers_errno = errno;
  is_loaded = true;
  is_permanent = probe_image_is_permanent();
  link_stack_bytes = kStackBytes + probe_image_thread_local_bytes();
  probe_host_note_load();
  errno = callers_errno;
}

// At a dlclose of a plugin that has the probe in it, the link's code is about to be unmapped. At an
// exit, other threads may still be in the probe. The two differ in that an exit runs the atexit
// handlers before this, and a dlclose after. That does not hold for handlers from before main(),
// but the libraries that start with the program are never unloaded.
__attribute__((destructor)) static void unload(void) {
  if (is_permanent || atomic_load(&is_exiting)) return;
  probe_host_unload();
  atomic_store(&link_state, kLinkBarred);
  if (!is_set_up) return;
  if (is_joinable && link_process == getpid()) {
    probe_alarm_ring();
    pthread_join(link_thread, NULL);
    probe_exporter_say_goodbye();
  }
  is_joinable = false;
  atomic_store(&probe_is_wanted, false);
  probe_threads_unload();
  close_files();
}

pmu_region_t pmu_region_register(const char* name) {
  if (name == NULL || *name == '\0') return 0;
  const int callers_errno = errno;
  bool is_new = false;
  pthread_mutex_lock(&names_mutex);
  load();
  const pmu_region_t region = probe_name_region(name, &is_new);
  pthread_mutex_unlock(&names_mutex);
  if (atomic_load(&link_state) == kLinkAbsent) {
    start_link();
  } else if (is_new) {
    probe_alarm_ring();
  }
  errno = callers_errno;
  return region;
}
