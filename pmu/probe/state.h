#pragma once

#include <stdatomic.h>
#include <stddef.h>

#include "pmu/probe/protocol.h"
#include "pmu/probe/user_read.h"

// What the application's threads share with the link thread, which talks to the exporter.

enum { kProbeMaxDepth = 32 };

struct ProbeGroup {
  struct ProbeReader reader;  // It has counters only if all events can be read directly.
  int leader;
  uint32_t size;
  size_t first_word;  // The position of the group's first word in a sample.
};

// One handover: a thread's groups, and the memory for its totals. The link makes and frees it.
struct ProbePlan {
  struct ProbeGroup groups[kProbeMaxGroups];
  struct ProbeGroup* groups_end;
  bool is_one_direct_group;  // The common case, and the quickest.
  size_t sample_words;
  uint64_t* memory;
  uint64_t last[kProbeMaxSampleWords];  // The sample at the last begin or end.
  uint64_t now[kProbeMaxSampleWords];
  struct ProbeCounter counters[kProbeMaxEvents];
  uint64_t* records[kProbeMaxRegions];  // Null before a region's first use.
  uint64_t record_count;
  atomic_bool is_retired;  // Its thread has let go of it.

  // Only the link thread uses these.
  struct ProbePlan* next;
  struct ProbeThread* thread;
  uint32_t number;
  size_t memory_size;
  size_t event_count;
};

enum ProbeThreadState { kThreadFree, kThreadClaimed, kThreadLive, kThreadEnded };

struct ProbeThread {
  _Alignas(64) struct ProbePlan* plan;  // Null while it idles.
  _Atomic(struct ProbePlan*) offered;   // A plan with no groups means stop.
  uint32_t depth;
  uint32_t stack[kProbeMaxDepth];
  atomic_int state;
  int id;

  // Only the link thread uses these.
  uint32_t token;  // Zero until the exporter has been told of it.
  uint32_t handover;
};

#pragma GCC visibility push(hidden)

// Null until the thread first begins a region while probe_is_wanted is set. With the initial-exec
// model, a library that is loaded late does not allocate this variable on first use.
extern _Thread_local struct ProbeThread* probe_self __attribute__((tls_model("initial-exec")));

// Set while threads should register: there is an exporter, or a forked child has yet to find out.
extern atomic_bool probe_is_wanted;

// Sets probe_self. If there are too many threads, it points to one that is never counted.
void probe_register_thread(void);

// Takes over the descriptors, the memory's first. Null if the handover is unusable.
struct ProbePlan* probe_plan_make(const struct ProbeMessage* message, const int* descriptors,
                                  size_t count);
void probe_plan_free(struct ProbePlan* plan, bool has_descriptors);

// Moves a descriptor to the upper half of the limit. That leaves the application the lower half,
// and a number that it has closed is not soon used again. Negative if there is no room.
int probe_move_aside(int descriptor);

#pragma GCC visibility pop
