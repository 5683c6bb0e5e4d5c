#include "pmu/probe/plan.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pmu/probe/descriptors.h"

// The pages are populated now, so that no region is charged with the probe's page faults.
static void* map(size_t size, int protection, int flags, int descriptor) {
  void* const address = mmap(NULL, size, protection, flags | MAP_POPULATE, descriptor, 0);
  return address == MAP_FAILED ? NULL : address;
}

static void map_pages(struct ProbePlan* plan, struct ProbeGroup* group, const int* descriptors,
                      size_t first) {
  for (size_t i = first; i < first + group->size; ++i) {
    plan->counters[i].lock = PROBE_STALE;
    plan->counters[i].page = map(sysconf(_SC_PAGESIZE), PROT_READ, MAP_SHARED, descriptors[i]);
    if (plan->counters[i].page == NULL) return;
  }
  group->reader.counters = plan->counters + first;
  group->reader.end = group->reader.counters + group->size;
}

static bool fill(struct ProbePlan* plan, const struct ProbeMessage* message, int memory,
                 const int* descriptors) {
  size_t events = 0;
  plan->groups_end = plan->groups;
  for (size_t i = 0; i < kProbeMaxGroups && message->group_sizes[i] != 0; ++i) {
    if (events + message->group_sizes[i] > plan->event_count) return false;
    struct ProbeGroup* const group = plan->groups_end++;
    *group = (struct ProbeGroup){.leader = probe_copy_aside(descriptors[events]),
                                 .size = message->group_sizes[i],
                                 .first_word = plan->sample_words};
    if (group->leader < 0) return false;
    if (message->user_readable >> i & 1) map_pages(plan, group, descriptors, events);
    events += group->size;
    plan->sample_words += kProbeGroupTimes + group->size;
  }
  plan->max_overhead_ppm = message->max_overhead_ppm;
  plan->times_waiting_groups = message->times_waiting_groups != 0;
  plan->random = message->number * 2654435761U | 1;  // Any seed but zero will do.
  plan->is_one_direct_group = plan->groups_end == plan->groups + 1 &&
                              plan->groups[0].reader.counters != NULL &&
                              plan->max_overhead_ppm == 0;
  plan->record_words = probe_record_words(plan->sample_words, plan->max_overhead_ppm != 0);
  plan->memory_size = probe_memory_bytes(plan->sample_words, plan->max_overhead_ppm != 0);
  struct stat status;
  if (events == 0 || fstat(memory, &status) != 0 || (size_t)status.st_size < plan->memory_size)
    return false;
  plan->memory = map(plan->memory_size, PROT_READ | PROT_WRITE, MAP_SHARED, memory);
  return plan->memory != NULL;
}

// Only the leaders' descriptors are kept. The exporter's own keep the other events alive.
struct ProbePlan* probe_plan_make(const struct ProbeMessage* message, const int* descriptors,
                                  size_t count) {
  struct ProbePlan* plan =
      count < 2 ? NULL : map(sizeof *plan, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
  if (plan != NULL) plan->event_count = count - 1;
  if (plan != NULL && !fill(plan, message, descriptors[0], descriptors + 1)) {
    probe_plan_free(plan);
    plan = NULL;
  }
  for (size_t i = 0; i < count; ++i) close(descriptors[i]);
  return plan;
}

void probe_plan_end_long_gaps(const struct ProbePlan* plan) {
  if (plan->max_overhead_ppm == 0) return;
  const uint64_t records = __atomic_load_n(&plan->memory[kProbeHeaderRecords], __ATOMIC_ACQUIRE);
  for (uint64_t i = 0; i < records && i < kProbeMaxRegions; ++i) {
    uint64_t* const extras = plan->memory + kProbeHeaderWords + i * plan->record_words +
                             kProbeRecordGroups + plan->sample_words;
    const uint64_t samples = __atomic_load_n(&extras[kProbeExtraSamples], __ATOMIC_RELAXED);
    if (samples == extras[kProbeExtraSamplesSeen])
      __atomic_store_n(&extras[kProbeExtraCountdown], (uint64_t)kProbeGapCutShort,
                       __ATOMIC_RELAXED);
    extras[kProbeExtraSamplesSeen] = samples;
  }
}

void probe_plan_disable(const struct ProbePlan* plan) {
  for (const struct ProbeGroup* group = plan->groups; group != plan->groups_end; ++group) {
    if (probe_owns_descriptor(group->leader)) ioctl(group->leader, PERF_EVENT_IOC_DISABLE, 0);
  }
}

void probe_plan_free(struct ProbePlan* plan) {
  for (size_t i = 0; i < plan->event_count; ++i) {
    if (plan->counters[i].page != NULL)
      munmap((void*)plan->counters[i].page, sysconf(_SC_PAGESIZE));
  }
  for (struct ProbeGroup* group = plan->groups; group != plan->groups_end; ++group)
    probe_close_if_owned(group->leader);
  if (plan->memory != NULL) munmap(plan->memory, plan->memory_size);
  munmap(plan, sizeof *plan);
}
