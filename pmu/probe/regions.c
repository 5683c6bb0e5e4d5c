// The hot path. A thread samples its groups at each begin and end, and charges the increase to the
// innermost open region.

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "pmu/probe/pmu_probe.h"
#include "pmu/probe/state.h"

#define PROBE_COLD static __attribute__((noinline, cold))
#define PROBE_RARELY(condition) __builtin_expect(!!(condition), 0)

_Thread_local struct ProbeThread* probe_self;
atomic_bool probe_is_wanted;

// Not read(), which is a point of cancellation.
static void ask_kernel(const struct ProbePlan* plan, const struct ProbeGroup* group,
                       uint64_t* sample) {
  uint64_t reply[1 + kProbeGroupTimes + kProbeMaxEvents];
  const size_t size = (kProbeGroupTimes + group->size) * sizeof reply[0];
  const int callers_errno = errno;
  const bool is_whole =
      syscall(SYS_read, group->leader, reply, sizeof reply) == (long)(size + sizeof reply[0]);
  errno = callers_errno;
  memmove(sample + group->first_word, is_whole ? reply + 1 : plan->last + group->first_word, size);
}

PROBE_INLINE bool read_directly(const struct ProbeGroup* group, uint64_t* sample) {
#ifdef PROBE_HAS_USER_READ
  return probe_user_read(group->pages, group->pages_end, sample, probe_read_counter,
                         probe_read_ticks);
#else
  return (void)group, (void)sample, false;
#endif
}

// Hardware groups come last when a region is entered and first when it is left, so that they do
// not count the system calls for the others.
static __attribute__((noinline)) void sample_each(const struct ProbePlan* plan, uint64_t* sample,
                                                  bool is_entering) {
  const size_t count = plan->groups_end - plan->groups;
  for (size_t i = 0; i < count; ++i) {
    const struct ProbeGroup* group = &plan->groups[is_entering ? count - 1 - i : i];
    uint64_t direct[kProbeGroupTimes + kProbeMaxEvents];
    if (group->pages != NULL && read_directly(group, direct)) {
      memcpy(sample + group->first_word, direct,
             (kProbeGroupTimes + group->size) * sizeof direct[0]);
    } else {
      ask_kernel(plan, group, sample);
    }
  }
}

PROBE_INLINE void take_sample(const struct ProbePlan* plan, uint64_t* sample, bool is_entering) {
  if (PROBE_RARELY(!plan->is_one_direct_group || !read_directly(plan->groups, sample))) {
    sample_each(plan, sample, is_entering);
  }
}

PROBE_COLD uint64_t* add_record(struct ProbePlan* plan, pmu_region_t region) {
  uint64_t* record = plan->memory + kProbeHeaderWords +
                     plan->record_count * (kProbeRecordGroups + plan->sample_words);
  record[kProbeRecordRegion] = region;
  __atomic_store_n(&plan->memory[kProbeHeaderRecords], ++plan->record_count, __ATOMIC_RELEASE);
  return plan->records[region] = record;
}

PROBE_INLINE void charge(struct ProbePlan* plan, pmu_region_t region, const uint64_t* sample,
                         uint64_t calls, uint64_t packets) {
  uint64_t* record = plan->records[region];
  if (PROBE_RARELY(record == NULL)) record = add_record(plan, region);
  const uint64_t sequence = record[kProbeRecordSequence];
  __atomic_store_n(&record[kProbeRecordSequence], sequence + 1, __ATOMIC_RELAXED);
  __atomic_thread_fence(__ATOMIC_RELEASE);
  record[kProbeRecordCalls] += calls;
  record[kProbeRecordPackets] += packets;
  size_t word = plan->sample_words;
  do {
    --word;
    record[kProbeRecordGroups + word] += sample[word] - plan->last[word];
  } while (word != 0);
  __atomic_store_n(&record[kProbeRecordSequence], sequence + 2, __ATOMIC_RELEASE);
}

// Passes from one region to another, with no count between them.
static __attribute__((noinline)) void hand_on(struct ProbePlan* plan, pmu_region_t region,
                                              uint64_t calls, uint64_t packets) {
  uint64_t sample[kProbeMaxSampleWords];
  take_sample(plan, sample, false);
  charge(plan, region, sample, calls, packets);
  memcpy(plan->last, sample, plan->sample_words * sizeof sample[0]);
}

PROBE_COLD void take_offer(struct ProbeThread* thread) {
  struct ProbePlan* const plan = atomic_exchange(&thread->offered, NULL);
  if (plan == NULL) return;
  if (thread->plan != NULL) atomic_store(&thread->plan->is_retired, true);
  thread->plan = plan->sample_words == 0 ? NULL : plan;
  if (thread->plan == NULL) {
    thread->depth = 0;
  } else {
    sample_each(plan, plan->last, true);
  }
}

PROBE_INLINE bool is_region(pmu_region_t region) { return region - 1 < kProbeMaxRegions - 1; }

static __attribute__((noinline)) void begin_with_care(pmu_region_t region) {
  if (probe_self == NULL) probe_enlist();
  struct ProbeThread* const thread = probe_self;
  if (thread == NULL) return;
  if (atomic_load_explicit(&thread->offered, memory_order_relaxed) != NULL) take_offer(thread);
  if (thread->plan == NULL || !is_region(region)) return;
  const uint32_t depth = thread->depth++;
  if (depth >= kProbeMaxDepth) return;
  thread->stack[depth] = region;
  if (depth == 0) {
    take_sample(thread->plan, thread->plan->last, true);
  } else {
    hand_on(thread->plan, thread->stack[depth - 1], 0, 0);
  }
}

void pmu_region_begin(pmu_region_t region) {
  struct ProbeThread* const thread = probe_self;
  if (thread == NULL) {
    if (PROBE_RARELY(atomic_load_explicit(&probe_is_wanted, memory_order_relaxed)))
      begin_with_care(region);
    return;
  }
  if (PROBE_RARELY(atomic_load_explicit(&thread->offered, memory_order_relaxed) != NULL))
    return begin_with_care(region);
  struct ProbePlan* const plan = thread->plan;
  if (plan == NULL) return;
  if (PROBE_RARELY(thread->depth != 0 || !is_region(region))) return begin_with_care(region);
  thread->depth = 1;
  thread->stack[0] = region;
  take_sample(plan, plan->last, true);
}

// An end closes the regions that were left open inside it. One without a begin does nothing.
static __attribute__((noinline)) void end_nested(struct ProbeThread* thread, pmu_region_t region,
                                                 uint64_t packets) {
  if (thread->depth > kProbeMaxDepth) {
    thread->depth -= is_region(region);
    return;
  }
  uint32_t depth = thread->depth;
  while (depth > 0 && thread->stack[depth - 1] != region) --depth;
  if (depth == 0) return;
  thread->depth = depth - 1;
  hand_on(thread->plan, region, 1, packets);
}

static __attribute__((noinline)) void end_outermost(struct ProbeThread* thread, pmu_region_t region,
                                                    uint64_t packets) {
  uint64_t sample[kProbeMaxSampleWords];
  struct ProbePlan* const plan = thread->plan;
  take_sample(plan, sample, false);
  thread->depth = 0;
  charge(plan, region, sample, 1, packets);
}

void pmu_region_end(pmu_region_t region, uint64_t packets) {
  struct ProbeThread* const thread = probe_self;
  if (thread == NULL || thread->depth == 0) return;
  if (PROBE_RARELY(thread->depth != 1 || thread->stack[0] != region))
    return end_nested(thread, region, packets);
  end_outermost(thread, region, packets);
}
