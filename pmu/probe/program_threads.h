#pragma once

#include "pmu/probe/plan.h"

// The program's threads that have begun a region, and the plans that they have been offered.

enum ProbeThreadState { kThreadFree, kThreadClaimed, kThreadLive, kThreadEnded };

struct ProbeThread {
  _Alignas(64) struct ProbePlan* plan;  // Null while it idles.
  _Atomic(struct ProbePlan*) offered;   // A plan with no groups means stop.
  uint32_t depth;                       // Of the plan's stack.
  atomic_int state;
  _Atomic uint64_t missed_calls;  // Those that it has begun since it last had a plan.
  int id;
  bool is_ending;

  // Only the link thread uses these.
  uint32_t token;  // Zero until the exporter has been told of it.
  uint32_t handover;
};

#pragma GCC visibility push(hidden)

// Null until the thread has a place in probe_thread_places. With the initial-exec model, a library
// that is loaded late does not allocate this variable on first use.
extern _Thread_local struct ProbeThread* probe_self __attribute__((tls_model("initial-exec")));

extern struct ProbeThread probe_thread_places[kProbeMaxThreads];

// False if the C library has no key left, without which a thread's end would go unnoticed.
bool probe_threads_set_up(void);

// Gives the caller a place, and sets probe_self. Null if all places are taken. It makes no system
// call.
struct ProbeThread* probe_threads_claim(void);

// It makes no system call.
int probe_own_thread_id(void);

// The others are for the link thread, or for whoever holds its mutex.

void probe_threads_hand_over(struct ProbeThread* thread, struct ProbePlan* plan, uint32_t number);
void probe_threads_stop(struct ProbeThread* thread);
void probe_threads_release(struct ProbeThread* ended);
bool probe_threads_any_live(void);
uint64_t probe_threads_take_late_calls(
    void);  // Those begun by threads that had given up their place.
void probe_threads_free_retired_plans(void);
void probe_threads_end_long_gaps(void);

// Stops all threads, and tells the exporter why. It makes no system call.
void probe_threads_stop_all(enum ProbePlanState reason);
void probe_threads_disable_groups(void);

// These free all plans, so no thread may be in the probe.
void probe_threads_forget(void);
void probe_threads_unload(void);

#pragma GCC visibility pop
