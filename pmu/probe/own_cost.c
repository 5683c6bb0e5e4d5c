#include "pmu/probe/own_cost.h"

#include <string.h>

#include "pmu/probe/records.h"

static void report(struct ProbePlan* plan, enum ProbeStretchKind kind) {
  const uint64_t* const measured = plan->scratch[kind] + kProbeRecordGroups;
  // The last group is read first and last, so its time holds all of the reads.
  const uint64_t time = measured[plan->groups_end[-1].first_word];
  if ((int64_t)time < 0) return;  // The probe's clock and the kernel's differ by a little.
  if (plan->least_cost == 0 || time < plan->least_cost) plan->least_cost = time;
  // An interrupt or a hypervisor has struck. One such stretch would outweigh thousands of others.
  // The 5 microseconds let a read by system call pass, of a group that is off the PMU.
  if (time > 8 * plan->least_cost + 5000) return;
  plan->usual_cost = plan->usual_cost == 0 ? time : (7 * plan->usual_cost + time) / 8;
  uint64_t* const record =
      plan->memory + kProbeHeaderWords + (kProbeMaxRegions + kind) * plan->record_words;
  const uint64_t sequence = probe_begin_write(record, 0, 0);
  for (size_t i = 0; i < plan->sample_words; ++i) record[kProbeRecordGroups + i] += measured[i];
  probe_end_write(record, sequence);
}

static bool measure(struct ProbeThread* thread, enum ProbeStretchKind kind) {
  struct ProbePlan* const plan = thread->plan;
  const uint32_t depth = thread->depth;
  const uint64_t forgotten = plan->forgotten;
  const uint16_t outermost[] = {plan->stack[0], plan->stack[1]};
  for (size_t i = 0; i < kProbeStretchKinds; ++i) {
    probe_clear_words(plan->scratch[i], plan->record_words);
    plan->scratch[i][kProbeRecordSequence] = 2;  // With zero it would be due for this itself.
    plan->records[kProbeMaxRegions + i] = plan->scratch[i];
  }
  thread->depth = 0;
  plan->run_empty_regions(kind);
  if (thread->plan == NULL) return false;
  thread->depth = depth;
  plan->forgotten = forgotten;
  plan->direct_region = 0;
  memcpy(plan->stack, outermost, sizeof outermost);
  return true;
}

bool probe_measure_own_cost(struct ProbeThread* thread, enum ProbeStretchKind kind) {
  if (!measure(thread, kind)) return false;
  report(thread->plan, kind);
  return true;
}

bool probe_measure_first_costs(struct ProbeThread* thread) {
  enum { kRounds = 8 };
  const enum ProbeStretchKind last =
      thread->plan->max_overhead_ppm != 0 ? kProbeOutermost : kProbeNested;
  if (!measure(thread, last)) return false;  // The first run finds all caches cold.
  for (int round = 0; round < kRounds; ++round) {
    for (enum ProbeStretchKind kind = kProbeOutermost; kind <= last; ++kind) {
      if (!probe_measure_own_cost(thread, kind)) return false;
    }
  }
  return true;
}
