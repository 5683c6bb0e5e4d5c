#include "pmu/probe/connection.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "pmu/probe/descriptors.h"
#include "pmu/probe/host.h"
#include "pmu/probe/program_threads.h"

static struct sockaddr_un address = {.sun_family = AF_UNIX};
static int exporter = -1;
static bool has_backlog;
static bool has_said_hello;
static char names[kProbeMaxRegions][kProbeNameSize];
static _Atomic uint32_t region_count;
static _Atomic uint32_t regions_sent;
static uint32_t last_token;
static atomic_bool has_refused_region;
static atomic_uint unsent_omissions;  // A bit for each ProbeOmission.

void probe_note_omission(enum ProbeOmission omission) {
  const unsigned bit = 1U << omission;
  if ((atomic_load_explicit(&unsent_omissions, memory_order_relaxed) & bit) == 0)
    atomic_fetch_or(&unsent_omissions, bit);
}

pmu_region_t probe_name_region(const char* name, bool* is_new) {
  // The environment is read here, on a thread of the program's, which setenv does not race with.
  if (region_count == 0) {
    const char* const path = secure_getenv("PMU_PROBE_SOCKET");
    strncpy(address.sun_path, path != NULL && *path != '\0' ? path : PMU_PROBE_DEFAULT_SOCKET,
            sizeof address.sun_path - 1);
  }
  pmu_region_t region = 1;
  while (region <= region_count && strncmp(names[region], name, kProbeNameSize - 1) != 0) ++region;
  if (region == kProbeMaxRegions) {
    *is_new = !has_refused_region;
    has_refused_region = true;
    if (*is_new) probe_note_omission(kProbeTooManyRegions);
    return 0;
  }
  *is_new = region > region_count;
  if (!*is_new) return region;
  strncpy(names[region], name, kProbeNameSize - 1);
  atomic_store(&region_count, region);
  return region;
}

bool probe_has_unsent_news(void) { return regions_sent < region_count || unsent_omissions != 0; }

// A new socket has the lowest free number for a moment, which the program may be counting on. So
// none is made while there is nothing to connect to.
void probe_exporter_connect(void) {
  if (exporter >= 0 || access(address.sun_path, F_OK) != 0) return;
  exporter = probe_move_aside(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (exporter >= 0 && connect(exporter, (struct sockaddr*)&address, sizeof address) != 0)
    probe_exporter_close();
  atomic_store(&unsent_omissions, has_refused_region ? 1U << kProbeTooManyRegions : 0);
}

bool probe_exporter_is_connected(void) { return exporter >= 0; }

void probe_exporter_close(void) {
  probe_close_if_owned(exporter);
  exporter = -1;
  has_said_hello = false;
  atomic_store(&regions_sent, 0);
}

void probe_exporter_disconnect(void) {
  // A thread that sleeps would otherwise keep the counters from the next exporter.
  probe_threads_disable_groups();
  probe_threads_stop_all(kProbePlanReleased);
  probe_exporter_close();
}

// Returns false if the message must be sent again later.
static bool send_message(uint32_t kind, uint32_t token, uint32_t number) {
  if (exporter < 0 || has_backlog) return false;
  struct ProbeMessage message = {
      .version = kProbeVersion, .kind = kind, .thread = token, .number = number};
  if (kind == kProbeRegion) memcpy(message.name, names[number], kProbeNameSize);
  // The process may have ended by the time that the exporter looks.
  if (kind == kProbeHello) probe_host_name(message.name);
  if (send(exporter, &message, sizeof message, MSG_NOSIGNAL) == sizeof message) return true;
  has_backlog = errno == EAGAIN;
  if (!has_backlog) probe_exporter_disconnect();
  return false;
}

void probe_exporter_say_goodbye(void) {
  if (probe_owns_descriptor(exporter)) send_message(kProbeGoodbye, 0, 0);
}

static void send_thread_update(struct ProbeThread* thread) {
  const int state = atomic_load(&thread->state);
  if (state == kThreadLive && thread->token == 0) {
    const uint32_t token = last_token == UINT32_MAX ? 1 : last_token + 1;
    if (send_message(kProbeThread, token, thread->id)) thread->token = last_token = token;
  } else if (state == kThreadEnded) {
    if (thread->token == 0 && atomic_load(&thread->missed_calls) > 0)
      probe_note_omission(kProbeThreadEndedEarly);
    if (thread->token == 0 || send_message(kProbeThreadEnd, thread->token, 0))
      probe_threads_release(thread);
  }
}

static void send_updates(void) {
  has_backlog = false;
  if (!has_said_hello) has_said_hello = send_message(kProbeHello, 0, probe_own_thread_id());
  while (regions_sent < region_count && send_message(kProbeRegion, 0, regions_sent + 1))
    ++regions_sent;
  if (probe_threads_take_late_calls() > 0) probe_note_omission(kProbeThreadEndedEarly);
  for (size_t i = 0; i < kProbeMaxThreads; ++i) send_thread_update(&probe_thread_places[i]);
  for (unsigned omission = kProbeThreadEndedEarly; omission <= kProbeTooManyRegions; ++omission) {
    const unsigned bit = 1U << omission;
    if ((atomic_fetch_and(&unsent_omissions, ~bit) & bit) != 0 &&
        !send_message(kProbeOmission, 0, omission)) {
      probe_note_omission(omission);
    }
  }
}

static struct ProbeThread* addressee(const struct ProbeMessage* message) {
  if (message->version != kProbeVersion || message->thread == 0) return NULL;
  for (size_t i = 0; i < kProbeMaxThreads; ++i) {
    if (probe_thread_places[i].token == message->thread) return &probe_thread_places[i];
  }
  return NULL;
}

// Returns whether it handed groups over.
static bool handle_message(const struct ProbeMessage* message, const int* descriptors,
                           size_t count) {
  struct ProbeThread* const thread = addressee(message);
  if (thread == NULL || message->kind != kProbeCount) {
    for (size_t i = 0; i < count; ++i) close(descriptors[i]);
    if (thread != NULL && message->kind == kProbeStop && message->number == thread->handover)
      probe_threads_stop(thread);
    return false;
  }
  struct ProbePlan* const plan = probe_plan_make(message, descriptors, count);
  if (plan != NULL) {
    probe_threads_hand_over(thread, plan, message->number);
  } else {
    probe_threads_stop(thread);
  }
  return plan != NULL;
}

static bool receive_messages(void) {
  bool has_handed_over = false;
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
    if (size <= 0) {
      if (size == 0 || errno != EAGAIN) probe_exporter_disconnect();
      break;
    }
    const struct cmsghdr* const header = CMSG_FIRSTHDR(&envelope);
    const size_t bytes =
        header != NULL && header->cmsg_type == SCM_RIGHTS ? header->cmsg_len - CMSG_LEN(0) : 0;
    if (bytes > 0) memcpy(descriptors, CMSG_DATA(header), bytes);
    has_handed_over |= handle_message(&message, descriptors, bytes / sizeof(int));
  }
  return has_handed_over;
}

bool probe_exchange_messages(void) {
  if (exporter >= 0 && !probe_owns_descriptor(exporter)) probe_exporter_disconnect();
  const bool has_handed_over = receive_messages();
  send_updates();
  return has_handed_over;
}

struct pollfd probe_connection_wait(void) {
  return (struct pollfd){exporter, has_backlog ? POLLIN | POLLOUT : POLLIN, 0};
}
