// The hot path. A thread keeps a stack of its open regions, and at each begin and end charges the
// stretch since the last to the innermost one.

#include <string.h>

#include "pmu/probe/link_thread.h"
#include "pmu/probe/own_cost.h"
#include "pmu/probe/pmu_probe.h"
#include "pmu/probe/sampling.h"

enum { kOuterDepth = kProbeMaxDepth / 2 };

PROBE_INLINE bool is_sampled(const struct ProbePlan* plan) { return plan->max_overhead_ppm != 0; }

// The probe's own cost is measured anew at one in 512 of each region's stretches.
PROBE_INLINE bool is_own_cost_due(uint64_t sequence) { return (sequence & (2 * 512 - 1)) == 0; }

// For a stretch that does not follow on from another.
PROBE_INLINE void start_stretch(struct ProbePlan* plan, pmu_region_t region) {
  if (is_sampled(plan)) return probe_start_stretch_by_lot(plan, region);
  probe_take_sample(plan, plan->last, true);
}

// Charges `region` up to now. The same sample starts the next region, so no count falls between.
PROBE_NOINLINE void switch_at_each_call(struct ProbeThread* thread, pmu_region_t region,
                                        uint64_t calls, uint64_t packets) {
  struct ProbePlan* const plan = thread->plan;
  if (!probe_take_sample(plan, plan->now, false)) return;
  const enum ProbeStretchKind kind = thread->depth > 0 ? kProbeNested : kProbeOutermost;
  uint64_t* const record = probe_record_of(plan, region);
  const uint64_t sequence = probe_begin_write(record, calls, packets);
  probe_add_increase(plan, record);
  probe_extras_of(plan, record)[kProbeExtraNested] += kind;
  probe_end_write(record, sequence);
  probe_copy_words(plan->last, plan->now, plan->sample_words);
  if (!PROBE_UNLIKELY(is_own_cost_due(sequence))) return;
  if (probe_measure_own_cost(thread, kind) && kind == kProbeNested)
    probe_take_sample(plan, plan->last, true);
}

// Ends a stretch of `region`. The stack must already be that of the next one.
PROBE_INLINE void switch_region(struct ProbeThread* thread, pmu_region_t region, uint64_t calls,
                                uint64_t packets) {
  struct ProbePlan* const plan = thread->plan;
  if (!is_sampled(plan)) return switch_at_each_call(thread, region, calls, packets);
  if (probe_end_stretch_by_lot(plan, region, calls, packets) && thread->depth > 0)
    probe_start_stretch_by_lot(plan, plan->stack[thread->depth - 1]);
}

void probe_open_any_region(struct ProbeThread* thread, uint32_t region);
static void run_empty_regions(enum ProbeStretchKind kind);

// Open regions carry on under the new plan, once the old one has their counts up to now.
PROBE_COLD void take_offer(struct ProbeThread* thread) {
  struct ProbePlan* const plan = atomic_exchange(&thread->offered, NULL);
  if (plan == NULL) return;
  const bool is_stop = plan->sample_words == 0;
  if (!is_stop && thread->depth > 0)
    switch_region(thread, thread->plan->stack[thread->depth - 1], 0, 0);
  const uint32_t depth = is_stop ? 0 : thread->depth;
  if (depth > 0) memcpy(plan->stack, thread->plan->stack, depth * sizeof plan->stack[0]);
  if (thread->plan != NULL) probe_let_go(thread);
  if (is_stop) return;
  probe_plan_set(plan, kProbeHeaderMissedCalls, atomic_exchange(&thread->missed_calls, 0));
  plan->run_empty_regions = run_empty_regions;
  thread->plan = plan;
  thread->depth = depth;
  if (probe_measure_first_costs(thread) && depth > 0) start_stretch(plan, plan->stack[depth - 1]);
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

PROBE_NOINLINE void open_inner(struct ProbeThread* thread, pmu_region_t region) {
  struct ProbePlan* const plan = thread->plan;
  if (thread->depth == kProbeMaxDepth) make_room(thread);
  const uint32_t depth = thread->depth++;
  plan->stack[depth] = (uint16_t)region;
  switch_region(thread, plan->stack[depth - 1], 0, 0);
}

PROBE_INLINE void open_region(struct ProbeThread* thread, struct ProbePlan* plan,
                              pmu_region_t region) {
  if (PROBE_UNLIKELY(thread->depth != 0)) return open_inner(thread, region);
  thread->depth = 1;
  plan->stack[0] = (uint16_t)region;
  if (!plan->is_one_direct_group) return start_stretch(plan, region);
  plan->direct_region = region;
  if (PROBE_UNLIKELY(!probe_read_directly(plan->groups, plan->last)))
    probe_take_sample(plan, plan->last, true);
}

PROBE_NOINLINE void begin_slow_path(pmu_region_t region) {
  struct ProbeThread* const thread =
      probe_self != NULL ? probe_self : probe_link_join(is_region(region));
  if (thread == NULL) return;
  if (atomic_load_explicit(&thread->offered, memory_order_relaxed) != NULL) take_offer(thread);
  if (thread->plan == NULL) return miss_call(thread, region);
  if (is_region(region)) probe_open_any_region(thread, region);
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
  if (is_region(region)) open_region(thread, plan, region);
}

// An end closes the regions that were left open inside it. One without a begin does nothing.
PROBE_NOINLINE void end_slow_path(struct ProbeThread* thread, pmu_region_t region,
                                  uint64_t packets) {
  struct ProbePlan* const plan = thread->plan;
  if (PROBE_UNLIKELY(thread->depth == kOuterDepth && plan->forgotten > 0 && is_region(region))) {
    --plan->forgotten;  // Its call and packets count, since its cost has.
    return switch_region(thread, region, 1, packets);
  }
  uint32_t depth = thread->depth;
  while (depth > 0 && plan->stack[depth - 1] != region) --depth;
  if (depth == 0) return;
  thread->depth = depth - 1;
  if (thread->depth < kOuterDepth) plan->forgotten = 0;
  switch_region(thread, region, 1, packets);
}

// The quick way for most calls under max_overhead: an outermost one whose turn it is not.
PROBE_INLINE void close_unread(struct ProbeThread* thread, pmu_region_t region, uint64_t packets) {
  struct ProbePlan* const plan = thread->plan;
  if (PROBE_UNLIKELY(!is_sampled(plan) || plan->weight != 0 || plan->stack[0] != region ||
                     plan->records[region] == NULL || probe_heartbeat(plan) != 0))
    return end_slow_path(thread, region, packets);
  thread->depth = 0;
  uint64_t* const record = plan->records[region];
  probe_end_write(record, probe_begin_write(record, 1, packets));
}

PROBE_INLINE void close_region(pmu_region_t region, uint64_t packets) {
  struct ProbeThread* const thread = probe_self;
  if (thread == NULL) return;
  if (thread->depth != 1) {
    if (PROBE_UNLIKELY(thread->depth != 0)) end_slow_path(thread, region, packets);
    return;
  }
  struct ProbePlan* const plan = thread->plan;
  if (plan->direct_region != region) return close_unread(thread, region, packets);
  if (PROBE_UNLIKELY(plan->records[region] == NULL ||
                     !probe_read_directly(plan->groups, plan->now))) {
    return end_slow_path(thread, region, packets);
  }
  thread->depth = 0;
  uint64_t* const record = plan->records[region];
  const uint64_t sequence = probe_begin_write(record, 1, packets);
  probe_add_increase(plan, record);
  probe_end_write(record, sequence);
  if (PROBE_UNLIKELY(is_own_cost_due(sequence))) probe_measure_own_cost(thread, kProbeOutermost);
}

void pmu_region_end(pmu_region_t region, uint64_t packets) { close_region(region, packets); }

// These two are what a begin and an end do, for the regions past kProbeMaxRegions too. They are not
// static, or the compiler could make quicker copies for those regions.
__attribute__((noinline)) void probe_open_any_region(struct ProbeThread* thread, uint32_t region) {
  open_region(thread, thread->plan, region);
}

__attribute__((noinline)) void probe_close_any_region(uint32_t region) { close_region(region, 0); }

static void run_empty_regions(enum ProbeStretchKind kind) {
  struct ProbeThread* const thread = probe_self;
  probe_open_any_region(thread, kProbeMaxRegions + kProbeOutermost);
  if (kind == kProbeNested && thread->plan != NULL) {
    probe_open_any_region(thread, kProbeMaxRegions + kProbeNested);
    probe_close_any_region(kProbeMaxRegions + kProbeNested);
  }
  probe_close_any_region(kProbeMaxRegions + kProbeOutermost);
}
