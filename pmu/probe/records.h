#pragma once

#include "pmu/probe/samples.h"

// Writes the records that the exporter reads. Each write is that of one stretch: the time from a
// begin or end to the next, which belongs to the innermost open region.

PROBE_INLINE uint64_t* probe_extras_of(const struct ProbePlan* plan, uint64_t* record) {
  return record + kProbeRecordGroups + plan->sample_words;
}

PROBE_INLINE uint64_t* probe_record_of(struct ProbePlan* plan, uint32_t region) {
  if (!PROBE_UNLIKELY(plan->records[region] == NULL)) return plan->records[region];
  uint64_t* record = plan->memory + kProbeHeaderWords + plan->record_count * plan->record_words;
  record[kProbeRecordRegion] = region;
  __atomic_store_n(&plan->memory[kProbeHeaderRecords], ++plan->record_count, __ATOMIC_RELEASE);
  return plan->records[region] = record;
}

// Returns the sequence that probe_end_write needs.
PROBE_INLINE uint64_t probe_begin_write(uint64_t* record, uint64_t calls, uint64_t packets) {
  const uint64_t sequence = record[kProbeRecordSequence];
  __atomic_store_n(&record[kProbeRecordSequence], sequence + 1, __ATOMIC_RELAXED);
  __atomic_thread_fence(__ATOMIC_RELEASE);
  record[kProbeRecordCalls] += calls;
  record[kProbeRecordPackets] += packets;
  return sequence;
}

PROBE_INLINE void probe_end_write(uint64_t* record, uint64_t sequence) {
  __atomic_store_n(&record[kProbeRecordSequence], sequence + 2, __ATOMIC_RELEASE);
}

// Adds the increase from plan->last to plan->now.
PROBE_INLINE void probe_add_increase(const struct ProbePlan* plan, uint64_t* record) {
  // This adds two words at a time. An odd last word adds zero to the word after it, which is
  // harmless.
  typedef uint64_t Pair __attribute__((vector_size(16), aligned(8), may_alias));
  Pair* total = (Pair*)(record + kProbeRecordGroups);
  const Pair* now = (const Pair*)plan->now;
  const Pair* last = (const Pair*)plan->last;
  const Pair* const end = (const Pair*)(plan->now + plan->sample_words);
  do {
    *total++ += *now++ - *last++;
  } while (now < end);
}
