// Times all that takes a CPU from a watched thread: other tasks, interrupts and softirqs. These
// nest, and each is charged its own time without that of the inner ones. The program only counts,
// and changes no task.

#include "exporter/bpf/kernel/helpers.h"
#include "exporter/bpf/kernel/interruptions_protocol.h"

// NOLINTBEGIN(performance-no-int-to-ptr): the kernel passes its pointers as integers.

const volatile struct InterruptionSettings settings SEC(".rodata.settings") = {};

// The exporter raises this when it has added a thread, which may be running already.
MAP(pmu_generation, BPF_MAP_TYPE_ARRAY, __u32, __u64);

enum { kMostVictims = 4 };
// On x86 an interrupt of the CPU's own may run a device's handler.
enum Level { kTask, kSoftirq, kVector, kHandler, kLevels };

struct Cpu {
  __u64 task;  // The address of the one that runs, as far as the program has seen.
  __u64 generation;
  __u64 since;    // The last change.
  __u32 running;  // The id of that task if it is watched, and otherwise 0.
  __u32 victim_count;
  __u32 victims[kMostVictims];  // The watched threads that run here, or were preempted here.
  __u32 open_levels;            // A bit for each but kTask.
  __u32 is_busy;
  struct Culprit culprits[kLevels];
};

MAP(pmu_cpus, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct Cpu);
MAP(pmu_threads, BPF_MAP_TYPE_HASH, __u32, struct WatchedThread);
MAP(pmu_tallies, BPF_MAP_TYPE_HASH, struct Interruption, __u64);

static __always_inline __u64 generation(void) {
  const __u64* const value = entry_of(&pmu_generation, 0);
  return value ? *value : 0;
}

static __always_inline struct WatchedThread* thread_of(__u32 id) {
  return id ? bpf_map_lookup_elem(&pmu_threads, &id) : 0;
}

static __always_inline __u32 id_of(struct task_struct* task) {
  if (!settings.pid_namespace) return BPF_CORE_READ(task, pid);
  return id_in_namespace(BPF_CORE_READ(task, thread_pid), settings.pid_namespace);
}

static __always_inline int is_throttled(__u64 address) {
  struct cfs_rq* const queue = (void*)address;
  return bpf_core_field_exists(queue->throttle_count) && queue &&
         BPF_CORE_READ(queue, throttle_count) > 0;
}

// Begins a gap, or goes on with the last one if that has only just ended.
static __always_inline void open_gap(struct WatchedThread* thread, __u64 now) {
  if (thread->gap_start && (!thread->gap_end || now - thread->gap_end < kLongestSeam)) {
    thread->gap_end = 0;
    return;
  }
  const __u64 length = thread->gap_end - thread->gap_start;
  const int has_ended_one = thread->gap_start != 0;
  __u64 bucket = BucketOfGap(length);
  thread->gap_end = 0;
  thread->gap_start = now;
  KEEP(bucket);
  if (has_ended_one && bucket < kGapBuckets) {
    ++thread->buckets[bucket];
    thread->gap_time += length;
    thread->unexplained += length - least(length, thread->explained);
  }
  thread->explained = 0;
}

// Charges the time since the last change to the innermost culprit, for the victim in one place.
__noinline int pmu_charge(__u64 place, __u64 now) {
  struct Cpu* const cpu = entry_of(&pmu_cpus, 0);
  KEEP(place);
  if (!cpu || place >= kMostVictims || !cpu->victims[place]) return 0;
  struct WatchedThread* const thread = thread_of(cpu->victims[place]);
  if (!thread || thread->cpu != bpf_get_smp_processor_id()) {
    cpu->victims[place] = 0;
    --cpu->victim_count;
    return 0;
  }
  if (!thread->gap_start || thread->gap_end) return 0;
  struct Interruption key = {thread->watch, cpu->culprits[kTask]};
  for (int level = kSoftirq; level < kLevels; ++level) {
    if (cpu->open_levels >> level & 1) key.culprit = cpu->culprits[level];
  }
  if (thread->throttled_queue) key.culprit = (struct Culprit){.kind = kThrottling};
  if (!is_throttled(thread->throttled_queue)) thread->throttled_queue = 0;
  const __u64 time = now - cpu->since;
  if (key.culprit.kind != kUnknownCulprit && add_to_tally(&pmu_tallies, &key, time))
    thread->explained += time;
  return 0;
}

// To be called before each change on a CPU that has victims.
static __always_inline __u64 charge_all(struct Cpu* cpu) {
  const __u64 now = bpf_ktime_get_ns();
  for (__u64 place = 0; place < kMostVictims; ++place) {
    if (cpu->victims[place]) pmu_charge(place, now);
  }
  cpu->since = now;
  return now;
}

// To be called after each change, which may have begun or ended a gap of the thread that runs.
static __always_inline void follow_running(struct Cpu* cpu, __u64 now) {
  struct WatchedThread* const thread = thread_of(cpu->running);
  if (!thread) return;
  if (cpu->open_levels) {
    open_gap(thread, now);
  } else if (thread->gap_start && !thread->gap_end) {
    thread->gap_end = now;
  }
}

// Without a free place a thread's gaps are still timed, but have no culprit.
static __always_inline void set_victim(struct Cpu* cpu, __u32 id, int is_victim) {
  for (int place = 0; place < kMostVictims; ++place) {
    if (cpu->victims[place] != id) continue;
    cpu->victims[place] = 0;
    --cpu->victim_count;
  }
  for (int place = 0; is_victim && place < kMostVictims; ++place) {
    if (cpu->victims[place]) continue;
    cpu->victims[place] = id;
    ++cpu->victim_count;
    return;
  }
}

// For the task that has the CPU from now on.
__noinline int pmu_begin_task(__u64 address, __u64 now) {
  struct Cpu* const cpu = entry_of(&pmu_cpus, 0);
  if (!cpu) return 0;
  struct task_struct* const task = (void*)address;
  cpu->task = address;
  cpu->generation = generation();
  const __u32 id = id_of(task);
  struct WatchedThread* const thread = thread_of(id);
  cpu->running = thread ? id : 0;
  if (thread) {
    thread->cpu = bpf_get_smp_processor_id();
    thread->throttled_queue = 0;
    if (!cpu->victim_count) cpu->open_levels = 0;  // They were not followed.
    set_victim(cpu, id, /*is_victim=*/1);
    cpu->since = now ? now : bpf_ktime_get_ns();
    follow_running(cpu, cpu->since);
  }
  if (!cpu->victim_count) return 0;
  // While the CPU idles, a thread that has been moved waits somewhere else.
  cpu->culprits[kTask] =
      (struct Culprit){.kind = BPF_CORE_READ(task, pid) ? kTaskCulprit : kUnknownCulprit};
  bpf_probe_read_kernel_str(cpu->culprits[kTask].name, sizeof task->comm, task->comm);
  return 0;
}

// Null if there is nothing to do. That must be quick, since the hooks run on every CPU.
static __always_inline struct Cpu* enter(int is_switch) {
  struct Cpu* const cpu = entry_of(&pmu_cpus, 0);
  if (!cpu || cpu->is_busy) return 0;
  const __u64 task = bpf_get_current_task();
  const int is_as_expected = cpu->task == task && cpu->generation == generation();
  if (is_as_expected && !cpu->victim_count && !is_switch) return 0;
  *(volatile __u32*)&cpu->is_busy = 1;
  if (!is_as_expected) pmu_begin_task(task, cpu->victim_count ? charge_all(cpu) : 0);
  return cpu;
}

static __always_inline int leave(struct Cpu* cpu) {
  *(volatile __u32*)&cpu->is_busy = 0;
  return 0;
}

// With a null culprit, the level ends. That may be without a beginning, if a hook was skipped.
static __always_inline int change_level(struct Cpu* cpu, enum Level level,
                                        const struct Culprit* culprit) {
  const __u64 now = charge_all(cpu);
  cpu->open_levels &= (1 << level) - 1;
  if (culprit) {
    cpu->open_levels |= 1 << level;
    cpu->culprits[level] = *culprit;
  }
  follow_running(cpu, now);
  return leave(cpu);
}

static __always_inline int end_level(enum Level level) {
  struct Cpu* const cpu = enter(/*is_switch=*/0);
  return cpu ? change_level(cpu, level, 0) : 0;
}

// A thread that goes to sleep is not interrupted.
SEC("raw_tp/sched_switch")
int pmu_switch(const __u64* arguments) {
  struct Cpu* const cpu = enter(/*is_switch=*/1);
  if (!cpu) return 0;
  struct task_struct* const previous = (void*)arguments[1];
  const __u64 now = cpu->victim_count ? charge_all(cpu) : 0;
  cpu->open_levels = 0;
  struct WatchedThread* const thread = thread_of(cpu->running);
  if (thread) {
    const long state = bpf_core_field_exists(previous->__state) ? BPF_CORE_READ(previous, __state)
                                                                : BPF_CORE_READ(previous, state);
    if ((__u8)arguments[0] || state == 0) {
      open_gap(thread, now);
      const __u64 queue = bpf_core_field_exists(previous->se.cfs_rq)
                              ? (__u64)BPF_CORE_READ(previous, se.cfs_rq)
                              : 0;
      thread->throttled_queue = is_throttled(queue) ? queue : 0;
    } else {
      follow_running(cpu, now);
      set_victim(cpu, cpu->running, /*is_victim=*/0);
    }
  }
  pmu_begin_task(arguments[2], now);
  return leave(cpu);
}

// From Linux 6.16 this runs as a task resumes, and so ends a gap whose last switch was missed.
SEC("raw_tp/sched_exit_tp")
int pmu_resume(void) {
  struct Cpu* const cpu = enter(/*is_switch=*/0);
  return cpu ? leave(cpu) : 0;
}

SEC("raw_tp/irq_handler_entry")
int pmu_irq(const __u64* arguments) {
  struct Cpu* const cpu = enter(/*is_switch=*/0);
  if (!cpu) return 0;
  struct Culprit culprit = {.kind = kIrqCulprit};
  struct irqaction* const action = (void*)arguments[1];
  bpf_probe_read_kernel_str(culprit.name, sizeof culprit.name, BPF_CORE_READ(action, name));
  return change_level(cpu, kHandler, &culprit);
}

SEC("raw_tp/irq_handler_exit")
int pmu_irq_end(void) { return end_level(kHandler); }

// The names stay with the exporter. Where clang 14 copies a constant string, it can drop the stores
// that come before.
static __always_inline int begin_numbered(enum Level level, enum CulpritKind kind, __u32 number) {
  struct Cpu* const cpu = enter(/*is_switch=*/0);
  const struct Culprit culprit = {.kind = kind, .number = number};
  return cpu ? change_level(cpu, level, &culprit) : 0;
}

SEC("raw_tp/softirq_entry")
int pmu_softirq(const __u64* arguments) {
  return begin_numbered(kSoftirq, kSoftirqCulprit, arguments[0]);
}

SEC("raw_tp/softirq_exit")
int pmu_softirq_end(void) { return end_level(kSoftirq); }

// Each tracepoint has a program, since the kernel skips one that is already running on the CPU.
#define VECTOR(name, number)                                                       \
  SEC("raw_tp/" #name "_entry")                                                    \
  int pmu_##name(void) { return begin_numbered(kVector, kVectorCulprit, number); } \
  SEC("raw_tp/" #name "_exit")                                                     \
  int pmu_##name##_end(void) { return end_level(kVector); }
FOR_EACH_VECTOR(VECTOR)

// NOLINTEND(performance-no-int-to-ptr)
