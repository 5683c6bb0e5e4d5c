#pragma once

#include "pmu/probe/program_threads.h"

// Reads a thread's groups. A sample has each group's two times and its counts.

#define PROBE_NOINLINE static __attribute__((noinline))  // So that its callers need no stack frame.
#define PROBE_COLD static __attribute__((noinline, cold))
#define PROBE_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#ifdef PROBE_HAS_USER_READ
PROBE_INLINE bool probe_read_directly(const struct ProbeGroup* group, uint64_t* sample) {
  return probe_user_read(&group->reader, sample, probe_read_counter, probe_read_ticks);
}
#else
#define probe_read_directly(group, sample) false
#endif

#pragma GCC visibility push(hidden)

// False if a group cannot be read. The thread then has no plan, so its calls stop with its counts.
bool probe_take_sample(struct ProbePlan* plan, uint64_t* sample, bool is_entering);

// The link thread may free the thread's plan at any time after this.
void probe_let_go(struct ProbeThread* thread);

#pragma GCC visibility pop
