#pragma once

// Splits a task's delay into throttling and waiting, and shares the wait out by time among those
// who held the CPU. The delay is the scheduler's own figure, which /proc shows in schedstat.

#include "exporter/bpf/kernel/charge_maps.h"

// NOLINTBEGIN(performance-no-int-to-ptr,misc-definitions-in-headers)

enum { kExactPieces = 8, kMergedPieces = 128 };
static const __u64 kNobody = ~0ULL;  // In place of a row: the CPU was idle, or a switch was missed.

// A time for which the tasks of one row, and of one group of the cpu controller, held the CPU.
struct Piece {
  __u64 row;
  __u64 group;
  __u64 time;
};

// The latest pieces of one CPU, for one account. The older ones are merged with near ones of the
// same row, or two tasks that switch every few microseconds would hide all that came before.
struct History {
  __u64 exact_count;
  __u64 merged_count;
  struct Piece exact[kExactPieces];
  struct Piece merged[kMergedPieces];
  // These are of the wait that is being shared out.
  __u64 age;              // How far back the pieces so far reach.
  __u64 free_time;        // Since the task's throttling ended.
  __u64 throttled_group;  // The task's own, if it was throttled by that one's limit. Otherwise 0.
  __u64 blamed;
  __u64 before_throttling;
};

// One cgroup's CPU limit, as the tasks of one row have seen it.
struct LimitKey {
  __u64 group;
  __u64 row;
};
struct Limit {
  __u64 throttled;
  __u64 periods;   // In which it has throttled.
  __u64 ended_at;  // The last throttling, on the monotonic clock.
};

MAP(pmu_histories, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct History);
MAP(pmu_pairs, BPF_MAP_TYPE_HASH, struct ChargePair, __u64);
MAP(pmu_limits, BPF_MAP_TYPE_LRU_HASH, struct LimitKey, struct Limit);
// Each task's delay so far. Storage in the task would be allocated under the run queue's lock.
MAP(pmu_delays, BPF_MAP_TYPE_LRU_HASH, __u32, __u64);

static __always_inline int kernel_has_times(void) {
  struct task_struct* const task = 0;
  struct cfs_rq* const queue = 0;
  return bpf_core_field_exists(task->sched_info) && bpf_core_field_exists(task->se.cfs_rq) &&
         bpf_core_field_exists(queue->rq);
}

static __always_inline int charges_times(void) {
  return (settings.features & kChargesTimes) && kernel_has_times();
}

// `delay` includes the wait that has just ended, of which `here` is known to be on this CPU.
static __always_inline void note_wait(struct ChargeCpu* cpu, __u32 task, __u64 delay, __u64 here) {
  __u64* const known = bpf_map_lookup_elem(&pmu_delays, &task);
  cpu->waited = known && *known + here <= delay ? delay - *known : here;
  cpu->waited_here = here;
  if (known) {
    *known = delay;
  } else {
    bpf_map_update_elem(&pmu_delays, &task, &delay, BPF_ANY);
  }
}

static __always_inline void merge_piece(struct History* history, struct Piece piece) {
  enum { kNear = 4, kLongestMerged = 200000 };
  for (__u64 back = 1; back <= kNear; ++back) {
    struct Piece* const near = &history->merged[(history->merged_count - back) % kMergedPieces];
    if (near->row != piece.row || near->group != piece.group ||
        near->time + piece.time > kLongestMerged)
      continue;
    near->time += piece.time;
    return;
  }
  history->merged[history->merged_count++ % kMergedPieces] = piece;
}

__noinline int pmu_add_piece(__u64 account, __u64 row, __u64 group, __u64 time) {
  struct History* const history = entry_of(&pmu_histories, account);
  if (!history || !time) return 0;
  struct Piece* piece = &history->exact[(history->exact_count - 1) % kExactPieces];
  if (piece->row != row || piece->group != group || !piece->time) {
    piece = &history->exact[history->exact_count++ % kExactPieces];
    if (piece->time) merge_piece(history, *piece);
    *piece = (struct Piece){row, group, 0};
  }
  piece->time += time;
  return 0;
}

static __always_inline void blame(__u64 account, __u64 victim, __u64 culprit, __u64 time) {
  const struct ChargePair pair = {key_of(account, victim), culprit};
  if (culprit && culprit != victim && add_to_tally(&pmu_pairs, &pair, time)) return;
  __u64* const row = row_of(account, victim);
  add_to_row(row, kWaitedForSelf, culprit == victim ? time : 0);
  add_to_row(row, kWaitedForOthers, culprit != victim ? time : 0);
}

// Takes the next piece, from the newest back. Returns whether the wait reaches further.
__noinline int pmu_take_piece(__u64 account, __u64 victim, __u64 back, __u64 waited) {
  struct History* const history = entry_of(&pmu_histories, account);
  if (!history) return 0;
  const struct Piece piece =
      back <= kExactPieces
          ? history->exact[(history->exact_count - back) % kExactPieces]
          : history->merged[(history->merged_count + kExactPieces - back) % kMergedPieces];
  const __u64 age = history->age;
  const __u64 time = least(piece.time, waited - age);
  history->age += time;
  if (age >= history->free_time) {
    // While a task under the same limit ran, it was not throttled yet. Of the rest that is not
    // known.
    if (piece.row == victim &&
        (!history->throttled_group || piece.group == history->throttled_group))
      history->before_throttling += time;
  } else if (piece.row != kNobody && time && has_feature(account, kChargesCulprits)) {
    history->blamed += least(time, history->free_time - age);
    blame(account, victim, piece.row, least(time, history->free_time - age));
  }
  return time && history->age < waited;
}

// Returns what the limit has throttled since the row last saw it, unless another CPU has claimed
// that. `ended_at` is raised to the end of its last throttling.
static __always_inline __u64 follow_limit(struct task_group* group, __u64 row, __u64 now,
                                          __u64 waited, __u64* ended_at) {
  const __u64 throttled = BPF_CORE_READ(group, cfs_bandwidth.throttled_time);
  if (!throttled) return 0;
  const struct LimitKey key = {(__u64)group, row};
  const struct Limit* const known = bpf_map_lookup_elem(&pmu_limits, &key);
  struct Limit limit = known && known->throttled <= throttled ? *known : (struct Limit){};
  __u64 rise = throttled - limit.throttled;
  if (rise) {
    // Throttling mostly ends with the period. It ends sooner if other CPUs give quota back.
    const __u64 period = BPF_CORE_READ(group, cfs_bandwidth.period);
    const __u64 period_start =
        BPF_CORE_READ(group, cfs_bandwidth.period_timer._softexpires) - period;
    const int spans_periods = period_start > now - waited && period_start <= now;
    // The limit's time may be from before this wait, when the row had no runnable task.
    const __u64 periods = BPF_CORE_READ(group, cfs_bandwidth.nr_throttled);
    if (periods > limit.periods + 1 + waited / (period | 1)) rise = least(rise, waited);
    if (!limit.throttled && !spans_periods) rise = 0;
    const struct LimitKey claim = {key.group + 1, row * 0x9e3779b97f4a7c15 + limit.throttled};
    limit = (struct Limit){throttled, periods,
                           spans_periods ? period_start : now - waited + least(rise, waited)};
    if (bpf_map_update_elem(&pmu_limits, &claim, &limit, BPF_NOEXIST) != 0) rise = 0;
    if (rise || !known) bpf_map_update_elem(&pmu_limits, &key, &limit, BPF_ANY);
  }
  if (limit.ended_at > *ended_at) *ended_at = limit.ended_at;
  return rise;
}

// Returns the time since the CPU's task was last throttled.
__noinline __u64 pmu_follow_limits(__u64 account, __u64 victim) {
  enum { kDeepestLimit = 8 };
  struct ChargeCpu* const cpu = this_cpu();
  struct History* const history = entry_of(&pmu_histories, account);
  if (!cpu || !history) return 0;
  struct task_group* group = (void*)cpu->group;
  const __u64 now = bpf_ktime_get_ns();
  __u64 ended_at = 0;
  __u64 most = 0;  // A pod and its container are mostly throttled at the same time.
  for (int level = 0; level < kDeepestLimit; ++level) {
    struct task_group* const parent = BPF_CORE_READ(group, parent);
    if (!parent) break;
    const __u64 rise = follow_limit(group, key_of(account, victim), now, cpu->waited, &ended_at);
    if (level == 0) history->throttled_group = ended_at > now - cpu->waited ? cpu->group : 0;
    if (rise > most) most = rise;
    group = parent;
  }
  if (most) add_to_row(row_of(account, victim), kLimited, most);
  return now - least(now, ended_at);
}

// For the task that has just got the CPU.
__noinline int pmu_charge_wait(__u64 account, __u64 victim) {
  enum { kShortestThrottling = 20000 };
  struct ChargeCpu* const cpu = this_cpu();
  struct History* const history = entry_of(&pmu_histories, account);
  __u64* const row = row_of(account, victim);
  if (!cpu || !history || !row) return 0;
  const __u64 waited = cpu->waited;
  struct task_group* const group = 0;
  const int may_be_throttled =
      bpf_core_field_exists(group->cfs_bandwidth.throttled_time) && waited >= kShortestThrottling;
  const __u64 free_time =
      may_be_throttled ? least(waited, pmu_follow_limits(account, victim)) : waited;
  history->free_time = free_time;
  history->age = history->blamed = history->before_throttling = 0;
  if (free_time < waited || has_feature(account, kChargesCulprits)) {
    for (__u64 back = 1; back <= kExactPieces + kMergedPieces; ++back) {
      if (!pmu_take_piece(account, victim, back, cpu->waited_here)) break;
    }
  }
  add_to_row(row, kWaited, free_time + history->before_throttling);
  add_to_row(row, kWaitedForSelf, history->before_throttling);
  add_to_row(row, kHeldBack, waited - free_time - history->before_throttling);
  if (has_feature(account, kChargesCulprits))
    add_to_row(row, kWaitedForUnknown, free_time - history->blamed);
  return 0;
}

// NOLINTEND(performance-no-int-to-ptr,misc-definitions-in-headers)
