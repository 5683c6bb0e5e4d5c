#pragma once

#include "pmu/probe/records.h"

// Under max_overhead, only some of a region's stretches are read. Each counts for all of those
// since the last, so that a busy second weighs more than a quiet one.
//
// The samples may never meet a rare long stretch. So the thread also reads at the first begin or
// end after each heartbeat, and reports how long the stretch that ends there has been at least.

#pragma GCC visibility push(hidden)

void probe_start_sampled_stretch(struct ProbePlan* plan, uint32_t region);
// Returns false if the thread has lost its plan.
bool probe_end_sampled_stretch(struct ProbePlan* plan, uint32_t region, uint64_t calls,
                               uint64_t packets);

void probe_start_stretch_after_beat(struct ProbePlan* plan, uint32_t region);
// Returns false if the thread has lost its plan.
bool probe_end_stretch_after_beat(struct ProbePlan* plan, uint32_t region, uint64_t calls,
                                  uint64_t packets);

#pragma GCC visibility pop

PROBE_INLINE uint64_t probe_heartbeat(const struct ProbePlan* plan) {
  return __atomic_load_n(&plan->memory[kProbeHeaderHeartbeat], __ATOMIC_RELAXED);
}

// Reads the groups if the region's turn has come.
PROBE_INLINE void probe_count_down(struct ProbePlan* plan, uint32_t region) {
  uint64_t* const record = plan->records[region];
  if (PROBE_UNLIKELY(record == NULL)) return probe_start_sampled_stretch(plan, region);
  // If this overwrites the link thread's value, that thread tries again a second later.
  uint64_t* const countdown = &probe_extras_of(plan, record)[kProbeExtraCountdown];
  const uint64_t left = __atomic_load_n(countdown, __ATOMIC_RELAXED) - 1;
  __atomic_store_n(countdown, left, __ATOMIC_RELAXED);
  if (PROBE_UNLIKELY((int64_t)left <= 0)) probe_start_sampled_stretch(plan, region);
}

PROBE_INLINE void probe_start_stretch_by_lot(struct ProbePlan* plan, uint32_t region) {
  if (PROBE_UNLIKELY(probe_heartbeat(plan) != 0))
    return probe_start_stretch_after_beat(plan, region);
  probe_count_down(plan, region);
}

// Returns false if the thread has lost its plan.
PROBE_INLINE bool probe_end_stretch_by_lot(struct ProbePlan* plan, uint32_t region, uint64_t calls,
                                           uint64_t packets) {
  if (PROBE_UNLIKELY(plan->weight != 0))
    return probe_end_sampled_stretch(plan, region, calls, packets);
  if (PROBE_UNLIKELY(probe_heartbeat(plan) != 0))
    return probe_end_stretch_after_beat(plan, region, calls, packets);
  uint64_t* const record = probe_record_of(plan, region);
  probe_end_write(record, probe_begin_write(record, calls, packets));
  return true;
}
