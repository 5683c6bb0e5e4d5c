#include "pmu/probe/program_threads.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "pmu/probe/alarm.h"

_Thread_local struct ProbeThread* probe_self __attribute__((tls_model("initial-exec")));

// It fills whole pages, for madvise.
_Alignas(4096) struct ProbeThread probe_thread_places[kProbeMaxThreads];
_Static_assert(sizeof probe_thread_places == 65536, "the largest page size must divide it");

static struct ProbeThread ended_thread;  // For regions that come after end_thread.
static struct ProbePlan stop_plan;
static struct ProbePlan* plans;
static atomic_int places_taken;
static pthread_key_t exit_key;
static bool has_exit_key;

// The destructors of the program's own keys may have regions. Setting the key again puts this off
// until all of those have run once.
static void end_thread(void* place) {
  struct ProbeThread* const thread = place;
  thread->is_ending = !thread->is_ending && pthread_setspecific(exit_key, thread) == 0;
  if (thread->is_ending) return;
  probe_self = &ended_thread;
  atomic_store(&thread->state, kThreadEnded);
  probe_alarm_ring();
}

bool probe_threads_set_up(void) {
  if (has_exit_key) return true;
  // _Fork and a bare clone run no fork handler. Their child would write to its parent's totals, and
  // crash on the events' pages, which are not inherited.
  madvise(probe_thread_places, sizeof probe_thread_places, MADV_WIPEONFORK);
  return has_exit_key = pthread_key_create(&exit_key, end_thread) == 0;
}

// A thread's CPU clock is named by its id, in a form that the kernel fixes. Unlike gettid, asking
// for it takes no system call.
int probe_own_thread_id(void) {
  clockid_t clock = 0;
  pthread_getcpuclockid(pthread_self(), &clock);
  return ~(clock >> 3);
}

struct ProbeThread* probe_threads_claim(void) {
  if (atomic_load_explicit(&places_taken, memory_order_relaxed) == kProbeMaxThreads) return NULL;
  for (struct ProbeThread* thread = probe_thread_places;
       thread != probe_thread_places + kProbeMaxThreads; ++thread) {
    int state = kThreadFree;
    if (atomic_load_explicit(&thread->state, memory_order_relaxed) != kThreadFree ||
        !atomic_compare_exchange_strong(&thread->state, &state, kThreadClaimed)) {
      continue;
    }
    atomic_fetch_add(&places_taken, 1);
    thread->id = probe_own_thread_id();
    pthread_setspecific(exit_key, probe_self = thread);
    atomic_store(&thread->state, kThreadLive);
    return thread;
  }
  return NULL;
}

static void offer(struct ProbeThread* thread, struct ProbePlan* plan) {
  struct ProbePlan* const untaken = atomic_exchange(&thread->offered, plan);
  if (untaken != NULL) atomic_store(&untaken->is_retired, true);
}

// If a new leader has got the number of an older one, the program has closed that one.
static void disown_namesakes(const struct ProbeGroup* fresh) {
  for (struct ProbePlan* plan = plans; plan != NULL; plan = plan->next) {
    for (struct ProbeGroup* group = plan->groups; group != plan->groups_end; ++group) {
      if (group->leader == fresh->leader) group->leader = -1;
    }
  }
}

void probe_threads_hand_over(struct ProbeThread* thread, struct ProbePlan* plan, uint32_t number) {
  for (struct ProbeGroup* group = plan->groups; group != plan->groups_end; ++group)
    disown_namesakes(group);
  // The thread writes this again when it takes the plan, but it may never begin another region.
  probe_plan_set(plan, kProbeHeaderMissedCalls, atomic_load(&thread->missed_calls));
  probe_plan_set(plan, kProbeHeaderState, kProbePlanActive);
  plan->next = plans;
  thread->handover = number;
  offer(thread, plans = plan);
}

void probe_threads_stop(struct ProbeThread* thread) {
  thread->handover = 0;
  offer(thread, &stop_plan);
}

void probe_threads_release(struct ProbeThread* ended) {
  offer(ended, NULL);
  if (ended->plan != NULL) atomic_store(&ended->plan->is_retired, true);
  ended->plan = NULL;
  ended->token = ended->handover = ended->depth = 0;
  atomic_store(&ended->missed_calls, 0);
  atomic_fetch_sub(&places_taken, 1);
  atomic_store(&ended->state, kThreadFree);
}

bool probe_threads_any_live(void) { return atomic_load(&places_taken) > 0; }

uint64_t probe_threads_take_late_calls(void) {
  return atomic_exchange(&ended_thread.missed_calls, 0);
}

void probe_threads_free_retired_plans(void) {
  for (struct ProbePlan** place = &plans; *place != NULL;) {
    struct ProbePlan* const plan = *place;
    if (!atomic_load(&plan->is_retired)) {
      place = &plan->next;
      continue;
    }
    *place = plan->next;
    probe_plan_disable(plan);  // The exporter's descriptors would keep the counters busy.
    probe_plan_close(plan, kProbePlanReleased);
    probe_plan_free(plan);
  }
}

void probe_threads_end_long_gaps(void) {
  for (const struct ProbePlan* plan = plans; plan != NULL; plan = plan->next)
    probe_plan_end_long_gaps(plan);
}

void probe_threads_stop_all(enum ProbePlanState reason) {
  for (struct ProbePlan* plan = plans; plan != NULL; plan = plan->next)
    probe_plan_close(plan, reason);
  for (struct ProbeThread* thread = probe_thread_places;
       thread != probe_thread_places + kProbeMaxThreads; ++thread) {
    if (thread->token == 0) continue;
    if (thread->handover != 0) probe_threads_stop(thread);
    thread->token = 0;
  }
}

void probe_threads_disable_groups(void) {
  for (struct ProbePlan* plan = plans; plan != NULL; plan = plan->next) probe_plan_disable(plan);
}

void probe_threads_forget(void) {
  for (struct ProbeThread* thread = probe_thread_places;
       thread != probe_thread_places + kProbeMaxThreads; ++thread) {
    if (atomic_load(&thread->state) != kThreadFree) memset(thread, 0, sizeof *thread);
  }
  atomic_store(&places_taken, 0);
  for (struct ProbePlan* plan = plans; plan != NULL; plan = plans) {
    plans = plan->next;
    probe_plan_free(plan);
  }
  probe_self = NULL;
  if (has_exit_key) pthread_setspecific(exit_key, NULL);
}

void probe_threads_unload(void) {
  probe_threads_forget();
  if (has_exit_key) pthread_key_delete(exit_key);
  has_exit_key = false;
}
