// The link thread, which talks to the exporter, and the lists of regions and threads that it sends.

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "pmu/probe/alarm.h"
#include "pmu/probe/pmu_probe.h"
#include "pmu/probe/state.h"

enum { kRetryMilliseconds = 1000 };

static struct ProbeThread threads[kProbeMaxThreads];
static struct ProbeThread idle_thread;
static struct ProbePlan stop_plan;
static pthread_key_t exit_key;
static struct sockaddr_un exporter_address = {.sun_family = AF_UNIX};
static int wait_milliseconds;

static atomic_bool is_started;

// Held by the link thread, by pmu_region_register, and across a fork. Begin and end never take it.
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static char names[kProbeMaxRegions][kProbeNameSize];
static uint32_t region_count;
static uint32_t regions_sent;
static uint32_t last_token;
static int exporter = -1;
static struct ProbePlan* plans;

static void offer(struct ProbeThread* thread, struct ProbePlan* plan) {
  struct ProbePlan* const untaken = atomic_exchange(&thread->offered, plan);
  if (untaken != NULL) atomic_store(&untaken->is_retired, true);
}

// Returns whether a thread still holds a plan that has been replaced.
static bool free_retired_plans(void) {
  bool is_any_held = false;
  for (struct ProbePlan** place = &plans; *place != NULL;) {
    struct ProbePlan* const plan = *place;
    if (atomic_load(&plan->is_retired)) {
      *place = plan->next;
      probe_plan_free(plan, true);
    } else {
      is_any_held |= plan->number != plan->thread->handover;
      place = &plan->next;
    }
  }
  return is_any_held;
}

static void connect_to_exporter(void) {
  exporter = probe_move_aside(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (exporter >= 0 &&
      connect(exporter, (struct sockaddr*)&exporter_address, sizeof exporter_address) != 0) {
    close(exporter);
    exporter = -1;
  }
  atomic_store(&probe_is_wanted, exporter >= 0);
}

static void stop_all_threads(void) {
  atomic_store(&probe_is_wanted, false);
  for (struct ProbeThread* thread = threads; thread != threads + kProbeMaxThreads; ++thread) {
    if (thread->token == 0) continue;
    if (thread->handover != 0) offer(thread, &stop_plan);
    thread->token = thread->handover = 0;
  }
}

static void disconnect(void) {
  close(exporter);
  exporter = -1;
  regions_sent = 0;
  // A thread that sleeps would otherwise keep the counters from the next exporter.
  for (struct ProbePlan* plan = plans; plan != NULL; plan = plan->next) {
    for (struct ProbeGroup* group = plan->groups; group != plan->groups_end; ++group)
      ioctl(group->leader, PERF_EVENT_IOC_DISABLE, 0);
  }
  stop_all_threads();
}

// Returns false if the message must be sent again later.
static bool send_message(uint32_t kind, uint32_t token, uint32_t number) {
  struct ProbeMessage message = {
      .version = kProbeVersion, .kind = kind, .thread = token, .number = number};
  if (kind == kProbeRegion) memcpy(message.name, names[number], kProbeNameSize);
  return exporter >= 0 && send(exporter, &message, sizeof message, MSG_NOSIGNAL) == sizeof message;
}

static void release(struct ProbeThread* thread) {
  offer(thread, NULL);
  if (thread->plan != NULL) atomic_store(&thread->plan->is_retired, true);
  thread->plan = NULL;
  thread->token = thread->handover = thread->depth = 0;
  atomic_store(&thread->state, kThreadFree);
}

// Sends new regions, and new and ended threads. Returns whether all of them were sent.
static bool send_updates(void) {
  while (regions_sent < region_count && send_message(kProbeRegion, 0, regions_sent + 1))
    ++regions_sent;
  bool is_done = regions_sent == region_count;
  for (struct ProbeThread* thread = threads; thread != threads + kProbeMaxThreads; ++thread) {
    const int state = atomic_load(&thread->state);
    if (state == kThreadLive && thread->token == 0) {
      if (++last_token != 0 && send_message(kProbeThread, last_token, thread->id))
        thread->token = last_token;
      is_done &= thread->token != 0;
    } else if (state == kThreadEnded) {
      const bool is_told = thread->token == 0 || send_message(kProbeThreadEnd, thread->token, 0);
      if (is_told) release(thread);
      is_done &= is_told;
    }
  }
  return is_done;
}

static void handle_message(const struct ProbeMessage* message, const int* descriptors,
                           size_t count) {
  struct ProbeThread* thread = threads;
  while (thread != threads + kProbeMaxThreads && thread->token != message->thread) ++thread;
  const bool is_for_us = message->version == kProbeVersion && message->thread != 0 &&
                         thread != threads + kProbeMaxThreads;
  if (!is_for_us || message->kind != kProbeCount) {
    for (size_t i = 0; i < count; ++i) close(descriptors[i]);
    if (!is_for_us || message->kind != kProbeStop || message->number != thread->handover) return;
    thread->handover = 0;
    return offer(thread, &stop_plan);
  }
  struct ProbePlan* const plan = probe_plan_make(message, descriptors, count);
  thread->handover = plan != NULL ? message->number : 0;
  if (plan == NULL) return offer(thread, &stop_plan);
  plan->thread = thread;
  plan->number = message->number;
  plan->next = plans;
  offer(thread, plans = plan);
}

static void receive_messages(void) {
  while (exporter >= 0) {
    struct ProbeMessage message = {0};
    int descriptors[1 + kProbeMaxEvents];
    _Alignas(struct cmsghdr) char control[CMSG_LEN(sizeof descriptors)];
    struct iovec body = {&message, sizeof message};
    struct msghdr envelope = {.msg_iov = &body,
                              .msg_iovlen = 1,
                              .msg_control = control,
                              .msg_controllen = sizeof control};
    const ssize_t size = recvmsg(exporter, &envelope, MSG_CMSG_CLOEXEC);
    if (size < 0 && errno == EAGAIN) return;
    if (size <= 0) return disconnect();
    const struct cmsghdr* const header = CMSG_FIRSTHDR(&envelope);
    const size_t bytes =
        header != NULL && header->cmsg_type == SCM_RIGHTS ? header->cmsg_len - CMSG_LEN(0) : 0;
    if (bytes > 0) memcpy(descriptors, CMSG_DATA(header), bytes);
    handle_message(&message, descriptors, bytes / sizeof(int));
  }
}

static void* run_link(void* unused) {
  pthread_setname_np(pthread_self(), "pmu-probe");
  bool may_connect = true;
  pthread_mutex_lock(&mutex);
  while (probe_alarm_is_intact() && !probe_is_last_thread()) {
    probe_alarm_clear();
    if (exporter < 0 && may_connect) connect_to_exporter();
    receive_messages();
    const bool has_backlog = !send_updates();
    const bool must_retry = free_retired_plans() || exporter < 0 || probe_main_has_ended();
    struct pollfd waits[] = {{probe_alarm_descriptor(), POLLIN, 0},
                             {exporter, has_backlog ? POLLIN | POLLOUT : POLLIN, 0}};
    pthread_mutex_unlock(&mutex);
    may_connect =
        poll(waits, 2, must_retry ? kRetryMilliseconds : -1) == 0 || (waits[0].revents & POLLIN);
    pthread_mutex_lock(&mutex);
  }
  stop_all_threads();
  pthread_mutex_unlock(&mutex);
  return unused;
}

static void start_link(void) {
  if (atomic_exchange(&is_started, true)) return;
  probe_alarm_open();
  // The application's signals are not for this thread.
  sigset_t all, callers;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &callers);
  pthread_t link;
  if (pthread_create(&link, NULL, run_link, NULL) == 0) pthread_detach(link);
  pthread_sigmask(SIG_SETMASK, &callers, NULL);
}

static void end_thread(void* thread) {
  probe_self = &idle_thread;
  atomic_store(&((struct ProbeThread*)thread)->state, kThreadEnded);
  probe_alarm_ring();
}

void probe_register_thread(void) {
  const int callers_errno = errno;
  start_link();
  probe_self = &idle_thread;
  for (struct ProbeThread* thread = threads; thread != threads + kProbeMaxThreads; ++thread) {
    int state = kThreadFree;
    if (!atomic_compare_exchange_strong(&thread->state, &state, kThreadClaimed)) continue;
    thread->id = (int)syscall(SYS_gettid);
    pthread_setspecific(exit_key, probe_self = thread);
    atomic_store(&thread->state, kThreadLive);
    probe_alarm_ring();
    for (int i = 0; i < wait_milliseconds && atomic_load(&thread->offered) == NULL; ++i)
      usleep(1000);
    break;
  }
  errno = callers_errno;
}

static void before_fork(void) { pthread_mutex_lock(&mutex); }
static void after_fork(void) { pthread_mutex_unlock(&mutex); }

// The child keeps the regions, and nothing of the parent's groups. Most children exec, so its link
// starts only when it begins a region.
static void start_over_in_child(void) {
  const bool has_descriptors = probe_alarm_is_intact();
  for (struct ProbePlan* plan = plans; plan != NULL; plan = plans) {
    plans = plan->next;
    probe_plan_free(plan, has_descriptors);
  }
  for (struct ProbeThread* thread = threads; thread != threads + kProbeMaxThreads; ++thread) {
    if (atomic_load(&thread->state) != kThreadFree) memset(thread, 0, sizeof *thread);
  }
  if (has_descriptors && exporter >= 0) close(exporter);
  probe_alarm_forget();
  exporter = -1;
  regions_sent = 0;
  pthread_setspecific(exit_key, probe_self = NULL);
  atomic_store(&is_started, false);
  atomic_store(&probe_is_wanted, true);
  after_fork();
}

static void set_up(void) {
  const char* const path = secure_getenv("PMU_PROBE_SOCKET");
  strncpy(exporter_address.sun_path,
          path != NULL && *path != '\0' ? path : PMU_PROBE_DEFAULT_SOCKET,
          sizeof exporter_address.sun_path - 1);
  const char* const wait = secure_getenv("PMU_PROBE_WAIT_MS");
  wait_milliseconds = wait != NULL ? (int)strtol(wait, NULL, 10) : 0;
  pthread_key_create(&exit_key, end_thread);
  pthread_atfork(before_fork, after_fork, start_over_in_child);
}

pmu_region_t pmu_region_register(const char* name) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (name == NULL || *name == '\0') return 0;
  const int callers_errno = errno;
  pthread_once(&once, set_up);
  pthread_mutex_lock(&mutex);
  pmu_region_t region = 1;
  while (region <= region_count && strncmp(names[region], name, kProbeNameSize - 1) != 0) ++region;
  const bool is_new = region > region_count && region < kProbeMaxRegions;
  if (is_new) strncpy(names[++region_count], name, kProbeNameSize - 1);
  // Connecting does not block. Doing it now lets a thread that begins at once know to register.
  if (!atomic_load(&is_started)) connect_to_exporter();
  start_link();
  pthread_mutex_unlock(&mutex);
  if (is_new) probe_alarm_ring();
  errno = callers_errno;
  return region < kProbeMaxRegions ? region : 0;
}
