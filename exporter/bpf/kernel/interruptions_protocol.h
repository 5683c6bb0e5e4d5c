#pragma once

// What interruptions.bpf.c and the exporter share. Both C and C++ include it.

#include <linux/types.h>

enum {
  kGapBuckets = 9,        // The last has no bound.
  kFirstGapBound = 4000,  // In nanoseconds. Each further bound is four times the one before.
  // The kernel's code between an interrupt, its softirqs and a switch fires no tracepoint. A thread
  // that seems to have run for less than this between two gaps has had only one.
  kLongestSeam = 5000,
  kCulpritNameBytes = 32,
};

// The interrupts of an x86 CPU's own, by their tracepoints. Those of Arm go through handlers.
#define FOR_EACH_VECTOR(action)                                         \
  action(local_timer, 0) action(reschedule, 1) action(call_function, 2) \
      action(call_function_single, 3) action(irq_work, 4)

enum CulpritKind {
  kUnknownCulprit,
  kTaskCulprit,
  kIrqCulprit,
  kVectorCulprit,
  kSoftirqCulprit,
  kThrottling
};

struct Culprit {
  __u32 kind;
  __u32 number;  // Of a vector or a softirq.
  char name[kCulpritNameBytes];
};

// The key of a tally of nanoseconds.
struct Interruption {
  __u64 watch;  // As WatchedThread::watch.
  struct Culprit culprit;
};

// One for each thread that is watched, by its id in the exporter's PID namespace. A gap is a time
// for which it was runnable, and did not run its own code.
struct WatchedThread {
  __u64 watch;        // The exporter's number for it, which no other thread gets.
  __u64 gap_start;    // Of the last gap, which is not yet in `buckets`. Zero if there is none.
  __u64 gap_end;      // Zero while it lasts.
  __u64 explained;    // The part of that gap that has a culprit.
  __u64 unexplained;  // Summed over the gaps in `buckets`, as is the next.
  __u64 gap_time;
  __u64 buckets[kGapBuckets];
  __u64 cpu;
  __u64 throttled_queue;  // The address of its cgroup's run queue, while that is throttled.
};

struct InterruptionSettings {
  __u32 pid_namespace;  // The inode of the exporter's, or 0 if that is the host's first.
};

// NOLINTNEXTLINE(clang-diagnostic-unused-function): a file may include this only for the rest.
static inline __attribute__((always_inline)) __u32 BucketOfGap(__u64 length) {
  __u32 bucket = 0;
  for (__u64 bound = kFirstGapBound; bucket + 1 < kGapBuckets && length > bound; bound *= 4)
    ++bucket;
  return bucket;
}
