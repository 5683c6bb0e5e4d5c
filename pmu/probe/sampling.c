#include "pmu/probe/sampling.h"

#include "pmu/probe/own_cost.h"

enum {
  // A sample takes five reads: one to warm the caches, which costs double, two to measure the
  // probe's own cost, and two around the stretch.
  kReadsForASample = 6,
  kLeastCost = 20,  // Nanoseconds, for a clock that is too coarse to tell.
  kLongestGap = 1 << 20,
  kLongStretch = 1000 * 1000,  // Nanoseconds.
};

// Marsaglia's xorshift.
static uint32_t next_random(struct ProbePlan* plan) {
  uint32_t bits = plan->random;
  bits ^= bits << 13;
  bits ^= bits >> 17;
  return plan->random = bits ^ bits << 5;
}

// How many stretches from now the next is read. Each region gets an equal part of the thread's
// budget, so a rare one is read every time. `now` is the thread's time on a CPU.
static uint64_t choose_gap(struct ProbePlan* plan, uint64_t* extras, uint64_t now) {
  const int64_t elapsed = (int64_t)(now - extras[kProbeExtraSampledAt]);
  extras[kProbeExtraSampledAt] = now;
  if (extras[kProbeExtraGap] == 0) return 1;
  // The region's rate is taken over its last few gaps, as a single one may lie within a burst.
  uint64_t* const stretches = &extras[kProbeExtraRecentStretches];
  uint64_t* const time = &extras[kProbeExtraRecentTime];
  *stretches += extras[kProbeExtraGap] - *stretches / 4;
  *time += (elapsed > 0 ? (uint64_t)elapsed : 1) - *time / 4;
  const double cost = plan->usual_cost > kLeastCost ? (double)plan->usual_cost : kLeastCost;
  const double pause =
      kReadsForASample * cost * (double)plan->record_count * 1e6 / plan->max_overhead_ppm;
  const double wanted = pause * (double)*stretches / (double)*time;
  const uint32_t mean = wanted < kLongestGap ? (uint32_t)wanted + 1 : kLongestGap;
  // A fixed gap could fall in step with the program's own cycle.
  return 1 + next_random(plan) % (2 * mean - 1);
}

// Returns for how many stretches this one counts, or zero if the thread has lost its plan.
PROBE_NOINLINE uint64_t prepare_sample(struct ProbePlan* plan, uint32_t region) {
  uint64_t* const extras = probe_extras_of(plan, probe_record_of(plan, region));
  uint64_t* const countdown = &extras[kProbeExtraCountdown];
  // The region's rate has changed, so this sample stands for itself alone, and the rate is new.
  if ((int64_t)__atomic_load_n(countdown, __ATOMIC_RELAXED) < kProbeGapCutShort)
    extras[kProbeExtraGap] = extras[kProbeExtraRecentStretches] = extras[kProbeExtraRecentTime] = 0;
  const uint64_t weight = extras[kProbeExtraGap] != 0 ? extras[kProbeExtraGap] : 1;
  if (!probe_take_sample(plan, plan->now, true)) return 0;
  extras[kProbeExtraGap] = choose_gap(plan, extras, plan->now[0]);
  __atomic_store_n(countdown, extras[kProbeExtraGap], __ATOMIC_RELAXED);
  return probe_measure_own_cost(probe_self, kProbeOutermost) ? weight : 0;
}

void probe_start_sampled_stretch(struct ProbePlan* plan, uint32_t region) {
  const uint64_t weight = region < kProbeMaxRegions ? prepare_sample(plan, region) : 1;
  if (weight == 0) return;
  plan->weight = weight;
  probe_take_sample(plan, plan->last, true);
}

// What the heartbeat would show of the other stretches that a sample counts for. It shows none that
// is short, and misses up to one beat of a long one. That beat may come late.
static void expect_long_time(uint64_t* extras, int64_t time, uint64_t others) {
  const int64_t most_missed = INT64_C(2) * kProbeHeartbeatNanoseconds;
  if (time > kLongStretch) extras[kProbeExtraMostLongTime] += time * others;
  if (time > most_missed) extras[kProbeExtraLeastLongTime] += (time - most_missed) * others;
}

bool probe_end_sampled_stretch(struct ProbePlan* plan, uint32_t region, uint64_t calls,
                               uint64_t packets) {
  if (!probe_take_sample(plan, plan->now, false)) return false;
  uint64_t* const record = probe_record_of(plan, region);
  uint64_t* const extras = probe_extras_of(plan, record);
  const uint64_t sequence = probe_begin_write(record, calls, packets);
  for (size_t i = 0; i < plan->sample_words; ++i)
    record[kProbeRecordGroups + i] += (plan->now[i] - plan->last[i]) * plan->weight;
  extras[kProbeExtraWeights] += plan->weight;
  extras[kProbeExtraPackets] += packets * plan->weight;
  extras[kProbeExtraSquaredPackets] += packets * packets * plan->weight;
  extras[kProbeExtraPacketsTimesTime] += packets * (plan->now[0] - plan->last[0]) * plan->weight;
  expect_long_time(extras, (int64_t)(plan->now[0] - plan->last[0]), plan->weight - 1);
  __atomic_store_n(&extras[kProbeExtraSamples], extras[kProbeExtraSamples] + 1, __ATOMIC_RELAXED);
  probe_end_write(record, sequence);
  plan->weight = 0;
  plan->read_at = plan->now[0];
  return true;
}

static bool take_beat(struct ProbePlan* plan) {
  probe_plan_set(plan, kProbeHeaderHeartbeat, 0);
  if (!probe_take_sample(plan, plan->now, false)) return false;
  plan->read_at = plan->now[0];
  return true;
}

void probe_start_stretch_after_beat(struct ProbePlan* plan, uint32_t region) {
  if (take_beat(plan)) probe_count_down(plan, region);
}

// No beat came between the last read and this stretch's start, so at most one beat's time went to
// other work. The rest is the stretch's own. It is time on a CPU, so a sleep or a wait adds
// nothing.
bool probe_end_stretch_after_beat(struct ProbePlan* plan, uint32_t region, uint64_t calls,
                                  uint64_t packets) {
  const uint64_t latest_start = plan->read_at + probe_heartbeat(plan);
  if (!take_beat(plan)) return false;
  const int64_t least_time = (int64_t)(plan->read_at - latest_start);
  uint64_t* const record = probe_record_of(plan, region);
  const uint64_t sequence = probe_begin_write(record, calls, packets);
  if (least_time > kLongStretch) probe_extras_of(plan, record)[kProbeExtraLongTime] += least_time;
  probe_end_write(record, sequence);
  return true;
}
