#pragma once

#include "pmu/probe/program_threads.h"

// Reads a thread's groups. A sample has each group's two times and its counts.

#define PROBE_NOINLINE static __attribute__((noinline))  // So that its callers need no stack frame.
#define PROBE_COLD static __attribute__((noinline, cold))
#define PROBE_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

// These two stand in for memcpy and memset, which use wide vectors. After a time without those, a
// core can stall for a microsecond to power them up, and a region would be charged with that. The
// volatile keeps the compiler from turning the loops back into calls.
PROBE_INLINE void probe_copy_words(volatile uint64_t* to, const uint64_t* from, size_t count) {
  for (size_t i = 0; i < count; ++i) to[i] = from[i];
}
PROBE_INLINE void probe_clear_words(volatile uint64_t* words, size_t count) {
  for (size_t i = 0; i < count; ++i) words[i] = 0;
}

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
