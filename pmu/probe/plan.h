#pragma once

#include <stdatomic.h>
#include <stddef.h>

#include "pmu/probe/protocol.h"
#include "pmu/probe/user_read.h"

struct ProbeGroup {
  struct ProbeReader reader;  // It has counters only if all events can be read directly.
  atomic_int leader;
  uint32_t size;
  size_t first_word;  // The position of the group's first word in a sample.
};

// One handover: a thread's groups, and the memory for its totals. The link makes and frees it.
struct ProbePlan {
  struct ProbeGroup groups[kProbeMaxGroups];
  struct ProbeGroup* groups_end;
  bool is_one_direct_group;  // And not sampled. This is the quickest case.
  uint32_t direct_region;    // In that case, the outermost open region, unless this is zero.
  uint32_t max_overhead_ppm;
  bool times_waiting_groups;  // As in ProbeMessage.
  uint64_t weight;  // For how many stretches the current one counts. Zero if it is not sampled.
  size_t sample_words;
  size_t record_words;
  uint16_t
      stack[kProbeMaxDepth];  // The open regions. Its start shares a cache line with the above.
  uint64_t* memory;
  uint64_t last[kProbeMaxSampleWords];  // The sample at the last begin or end.
  uint64_t now[kProbeMaxSampleWords];
  struct ProbeCounter counters[kProbeMaxEvents];
  // Null before a region's first use. The last ones are those of the probe's empty regions.
  uint64_t* records[kProbeMaxRegions + kProbeStretchKinds];
  uint64_t record_count;
  uint64_t forgotten;  // Open regions for which the stack had no room.
  uint64_t times_too_deep;
  uint64_t scratch[kProbeStretchKinds]
                  [kProbeRecordGroups + kProbeMaxSampleWords + kProbeExtrasSampled];
  uint64_t least_cost;  // These two are nanoseconds, of an empty region.
  uint64_t usual_cost;
  uint64_t read_at;  // Under max_overhead, the thread's time on a CPU at the last sample or beat.
  // From regions.c: runs the very code that a program's region does, on empty ones of this kind.
  void (*run_empty_regions)(enum ProbeStretchKind kind);
  uint32_t random;
  atomic_bool is_retired;  // Its thread has let go of it.

  // Only the link thread uses these.
  struct ProbePlan* next;
  size_t memory_size;
  size_t event_count;
};

static inline void probe_plan_set(struct ProbePlan* plan, size_t header_word, uint64_t value) {
  __atomic_store_n(&plan->memory[header_word], value, __ATOMIC_RELEASE);
}

// Tells the exporter why nothing more will be counted. The first reason stands.
static inline void probe_plan_close(struct ProbePlan* plan, enum ProbePlanState reason) {
  uint64_t active = kProbePlanActive;
  __atomic_compare_exchange_n(&plan->memory[kProbeHeaderState], &active, reason, false,
                              __ATOMIC_RELEASE, __ATOMIC_RELAXED);
}

#pragma GCC visibility push(hidden)

// Takes over the descriptors, the memory's first. Null if the handover is unusable.
struct ProbePlan* probe_plan_make(const struct ProbeMessage* message, const int* descriptors,
                                  size_t count);
// Once a second. A gap between samples that was chosen for a busy region would last for hours once
// it has become rare. So each region without a sample since the last call gets one next.
void probe_plan_end_long_gaps(const struct ProbePlan* plan);
enum { kProbeGapCutShort = -1 };  // The countdown of such a region.

void probe_plan_disable(const struct ProbePlan* plan);
void probe_plan_free(struct ProbePlan* plan);

#pragma GCC visibility pop
