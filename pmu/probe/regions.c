// The hot path. A thread samples its groups at each begin and end, and charges the increase to the
// innermost open region.

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "pmu/probe/link_thread.h"
#include "pmu/probe/pmu_probe.h"
#include "pmu/probe/program_threads.h"

enum { kOuterDepth = kProbeMaxDepth / 2 };

#define PROBE_NOINLINE static __attribute__((noinline))  // So that its callers need no stack frame.
#define PROBE_COLD static __attribute__((noinline, cold))
#define PROBE_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

// The program may have closed the leader, and have a file of its own under that number. A read of
// no bytes tells them apart: only a perf event fails it with ENOSPC, and it takes nothing from a
// file. An ioctl would tell too, but many seccomp filters kill for one. This avoids read(), which
// is a cancellation point.
static bool read_by_syscall(const struct ProbeGroup* group, uint64_t* sample) {
  uint64_t reply[1 + kProbeGroupTimes + kProbeMaxEvents];
  const size_t size = (kProbeGroupTimes + group->size) * sizeof reply[0];
  const int leader = atomic_load_explicit(&group->leader, memory_order_relaxed);
  const int callers_errno = errno;
  const bool is_whole =
      syscall(SYS_read, leader, reply, 0) < 0 && errno == ENOSPC &&
      syscall(SYS_read, leader, reply, sizeof reply) == (long)(size + sizeof reply[0]);
  errno = callers_errno;
  if (is_whole) memcpy(sample, reply + 1, size);
  return is_whole;
}

#ifdef PROBE_HAS_USER_READ
PROBE_INLINE bool read_directly(const struct ProbeGroup* group, uint64_t* sample) {
  return probe_user_read(&group->reader, sample, probe_read_counter, probe_read_ticks);
}
PROBE_INLINE bool refresh(struct ProbeGroup* group) {
  return probe_user_refresh(&group->reader, probe_read_ticks);
}
#else
#define read_directly(group, sample) false
#define refresh(group) false
#endif

// The link thread may free the plan at any time after this.
PROBE_COLD void let_go(struct ProbeThread* thread) {
  atomic_store(&thread->plan->is_retired, true);
  thread->plan = NULL;
  thread->depth = 0;
}

// False if a group cannot be read. The thread then has no plan, so its calls stop with its counts.
//
// Hardware groups come last when a region is entered and first when it is left, so that they do
// not count the system calls for the others.
PROBE_NOINLINE bool take_sample(struct ProbePlan* plan, uint64_t* sample, bool is_entering) {
  const size_t count = plan->groups_end - plan->groups;
  for (size_t i = 0; i < count; ++i) {
    struct ProbeGroup* const group = &plan->groups[is_entering ? count - 1 - i : i];
    uint64_t* const part = sample + group->first_word;
    const bool is_read =
        group->reader.counters != NULL &&
        (read_directly(group, part) || (refresh(group) && read_directly(group, part)));
    if (is_read || read_by_syscall(group, part)) continue;
    probe_plan_close(plan, kProbePlanUnreadable);
    let_go(probe_self);
    return false;
  }
  return true;
}

PROBE_COLD uint64_t* add_record(struct ProbePlan* plan, pmu_region_t region) {
  uint64_t* record = plan->memory + kProbeHeaderWords +
                     plan->record_count * (kProbeRecordGroups + plan->sample_words);
  record[kProbeRecordRegion] = region;
  __atomic_store_n(&plan->memory[kProbeHeaderRecords], ++plan->record_count, __ATOMIC_RELEASE);
  return plan->records[region] = record;
}

PROBE_INLINE void charge(const struct ProbePlan* plan, uint64_t* record, uint64_t calls,
                         uint64_t packets) {
  const uint64_t sequence = record[kProbeRecordSequence];
  __atomic_store_n(&record[kProbeRecordSequence], sequence + 1, __ATOMIC_RELAXED);
  __atomic_thread_fence(__ATOMIC_RELEASE);
  record[kProbeRecordCalls] += calls;
  record[kProbeRecordPackets] += packets;
  // This adds two words at a time. An odd last word adds zero to the next record, which is
  // harmless.
  typedef uint64_t Pair __attribute__((vector_size(16), aligned(8), may_alias));
  Pair* total = (Pair*)(record + kProbeRecordGroups);
  const Pair* now = (const Pair*)plan->now;
  const Pair* last = (const Pair*)plan->last;
  const Pair* const end = (const Pair*)(plan->now + plan->sample_words);
  do {
    *total++ += *now++ - *last++;
  } while (now < end);
  __atomic_store_n(&record[kProbeRecordSequence], sequence + 2, __ATOMIC_RELEASE);
}

// Charges `region` up to now. The same sample starts the next region, so no count falls between.
PROBE_NOINLINE void switch_region(struct ProbePlan* plan, pmu_region_t region, uint64_t calls,
                                  uint64_t packets) {
  if (!take_sample(plan, plan->now, false)) return;
  charge(plan, plan->records[region] != NULL ? plan->records[region] : add_record(plan, region),
         calls, packets);
  memcpy(plan->last, plan->now, plan->sample_words * sizeof plan->now[0]);
}

// Open regions carry on under the new plan, once the old one has their counts up to now.
PROBE_COLD void take_offer(struct ProbeThread* thread) {
  struct ProbePlan* const plan = atomic_exchange(&thread->offered, NULL);
  if (plan == NULL) return;
  const bool is_stop = plan->sample_words == 0;
  if (!is_stop && thread->depth > 0)
    switch_region(thread->plan, thread->plan->stack[thread->depth - 1], 0, 0);
  const uint32_t depth = is_stop ? 0 : thread->depth;
  if (depth > 0) memcpy(plan->stack, thread->plan->stack, depth * sizeof plan->stack[0]);
  if (thread->plan != NULL) let_go(thread);
  if (is_stop) return;
  probe_plan_set(plan, kProbeHeaderMissedCalls, atomic_exchange(&thread->missed_calls, 0));
  thread->plan = plan;
  thread->depth = depth;
  take_sample(plan, plan->last, true);
}

PROBE_INLINE bool is_region(pmu_region_t region) { return region - 1 < kProbeMaxRegions - 1; }

// Only the thread itself adds to the count, so the addition need not be atomic.
PROBE_INLINE void miss_call(struct ProbeThread* thread, pmu_region_t region) {
  const uint64_t before = atomic_load_explicit(&thread->missed_calls, memory_order_relaxed);
  atomic_store_explicit(&thread->missed_calls, before + is_region(region), memory_order_relaxed);
}

// Forgets a region in the middle of the stack. The outer ones stay, as they enclose a recursion,
// and the inner ones stay, as the forgotten ones may never be ended.
PROBE_COLD void make_room(struct ProbeThread* thread) {
  struct ProbePlan* const plan = thread->plan;
  memmove(plan->stack + kOuterDepth, plan->stack + kOuterDepth + 1,
          (--thread->depth - kOuterDepth) * sizeof plan->stack[0]);
  ++plan->forgotten;
  probe_plan_set(plan, kProbeHeaderTooDeep, ++plan->times_too_deep);
}

PROBE_NOINLINE void begin_slow_path(pmu_region_t region) {
  struct ProbeThread* const thread =
      probe_self != NULL ? probe_self : probe_link_join(is_region(region));
  if (thread == NULL) return;
  if (atomic_load_explicit(&thread->offered, memory_order_relaxed) != NULL) take_offer(thread);
  struct ProbePlan* const plan = thread->plan;
  if (plan == NULL) return miss_call(thread, region);
  if (!is_region(region)) return;
  if (thread->depth == kProbeMaxDepth) make_room(thread);
  const uint32_t depth = thread->depth++;
  plan->stack[depth] = (uint16_t)region;
  if (depth == 0) {
    take_sample(plan, plan->last, true);
  } else {
    switch_region(plan, plan->stack[depth - 1], 0, 0);
  }
}

void pmu_region_begin(pmu_region_t region) {
  struct ProbeThread* const thread = probe_self;
  if (thread == NULL) {
    if (PROBE_UNLIKELY(atomic_load_explicit(&probe_is_wanted, memory_order_relaxed)))
      begin_slow_path(region);
    return;
  }
  if (PROBE_UNLIKELY(atomic_load_explicit(&thread->offered, memory_order_relaxed) != NULL))
    return begin_slow_path(region);
  struct ProbePlan* const plan = thread->plan;
  if (plan == NULL) return miss_call(thread, region);
  if (PROBE_UNLIKELY(thread->depth != 0 || !is_region(region))) return begin_slow_path(region);
  thread->depth = 1;
  plan->stack[0] = (uint16_t)region;
  if (PROBE_UNLIKELY(!plan->is_one_direct_group || !read_directly(plan->groups, plan->last)))
    take_sample(plan, plan->last, true);
}

// An end closes the regions that were left open inside it. One without a begin does nothing.
PROBE_NOINLINE void end_slow_path(struct ProbeThread* thread, pmu_region_t region,
                                  uint64_t packets) {
  struct ProbePlan* const plan = thread->plan;
  if (!is_region(region)) return;
  if (plan->forgotten > 0 && thread->depth == kOuterDepth) {
    --plan->forgotten;  // Its call and packets count, since its cost has.
    return switch_region(plan, region, 1, packets);
  }
  uint32_t depth = thread->depth;
  while (depth > 0 && plan->stack[depth - 1] != region) --depth;
  if (depth == 0) return;
  thread->depth = depth - 1;
  if (thread->depth < kOuterDepth) plan->forgotten = 0;
  switch_region(plan, region, 1, packets);
}

void pmu_region_end(pmu_region_t region, uint64_t packets) {
  struct ProbeThread* const thread = probe_self;
  if (thread == NULL || thread->depth == 0) return;
  struct ProbePlan* const plan = thread->plan;
  if (PROBE_UNLIKELY(thread->depth != 1 || plan->stack[0] != region || !plan->is_one_direct_group ||
                     plan->records[region] == NULL || !read_directly(plan->groups, plan->now))) {
    return end_slow_path(thread, region, packets);
  }
  thread->depth = 0;
  charge(plan, plan->records[region], 1, packets);
}
