#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

// Reads a group of the calling thread without a system call, by the protocol that
// linux/perf_event.h gives for the first page of each event's mapping.

typedef const volatile struct perf_event_mmap_page ProbePage;

#define PROBE_INLINE static inline __attribute__((always_inline))

// A copy of an event's page. It is valid until the page's lock changes, as it does at any update.
struct ProbeCounter {
  ProbePage* page;
  uint32_t lock;
  uint32_t number;
  uint64_t offset;
  uint64_t spare_bits;  // 64 minus the register's width.
};

struct ProbeReader {
  struct ProbeCounter* counters;  // The leader's first.
  struct ProbeCounter* end;
  uint64_t ticks;  // The clock's value when the group had these two times.
  uint64_t enabled;
  uint64_t running;
  uint64_t factor;
  uint64_t shift;
};

// A page's lock is even outside an update, so it never has this value.
#define PROBE_STALE 1

// Nanoseconds since the kernel wrote the page's two times.
static inline uint64_t probe_page_age(ProbePage* page, uint64_t ticks) {
  if (page->cap_user_time_short)
    ticks = page->time_cycles + ((ticks - page->time_cycles) & page->time_mask);
  const uint64_t whole = ticks >> page->time_shift;
  const uint64_t rest = ticks - (whole << page->time_shift);
  return page->time_offset + whole * page->time_mult +
         ((rest * page->time_mult) >> page->time_shift);
}

// Copies the pages anew. False if the group is off the PMU, or may not be read directly.
PROBE_INLINE bool probe_user_refresh(struct ProbeReader* reader, uint64_t (*read_ticks)(void)) {
  ProbePage* const leader = reader->counters->page;
  const uint32_t leader_lock = leader->lock;
  reader->counters->lock = PROBE_STALE;
  for (struct ProbeCounter* counter = reader->counters; counter != reader->end; ++counter) {
    ProbePage* const page = counter->page;
    if (page != leader) counter->lock = page->lock;
    const uint32_t index = page->index;
    if (index == 0 || !page->cap_user_rdpmc || !page->cap_user_time) return false;
    counter->number = index - 1;
    counter->offset = page->offset;
    counter->spare_bits = (64 - page->pmc_width) & 63;
  }
  reader->ticks = read_ticks();
  const uint64_t age = probe_page_age(leader, reader->ticks);
  reader->enabled = leader->time_enabled + age;
  reader->running = leader->time_running + age;
  reader->factor = leader->time_mult;
  reader->shift = leader->time_shift;
  reader->counters->lock = leader_lock;
  return true;
}

// Reads a group that waits for its turn on the PMU, whose pages then hold its whole counts. False
// if it is on the PMU.
PROBE_INLINE bool probe_user_read_waiting(const struct ProbeReader* reader, uint64_t* sample,
                                          uint64_t (*read_ticks)(void)) {
  ProbePage* const leader = reader->counters->page;
  const uint32_t lock = leader->lock;
  if (leader->index != 0 || !leader->cap_user_rdpmc || !leader->cap_user_time) return false;
  *sample++ = leader->time_enabled + probe_page_age(leader, read_ticks());
  *sample++ = leader->time_running;
  for (const struct ProbeCounter* counter = reader->counters; counter != reader->end; ++counter)
    *sample++ = counter->page->offset;
  return leader->lock == lock;
}

// Fills in the time enabled, the time running and each count. False means that a refresh is due.
PROBE_INLINE bool probe_user_read(const struct ProbeReader* reader, uint64_t* sample,
                                  uint64_t (*read_counter)(uint32_t),
                                  uint64_t (*read_ticks)(void)) {
  const struct ProbeCounter* counter = reader->counters;
  const struct ProbeCounter* const end = reader->end;
  // After a move to another kind of core, the old register may not exist.
  if (counter->page->lock != counter->lock) return false;
  const uint64_t ticks = read_ticks() - reader->ticks;
  if (ticks >> 32 != 0) return false;  // The product would overflow.
  const uint64_t age = ticks * reader->factor >> reader->shift;
  const uint64_t enabled = reader->enabled + age;
  const uint64_t running = reader->running + age;
  *sample++ = enabled;
  *sample++ = running;
  do {
    // The register starts below zero, so that it overflows in time, and the offset allows for that.
    const uint64_t raw = read_counter(counter->number) << counter->spare_bits;
    *sample++ = counter->offset + (uint64_t)((int64_t)raw >> counter->spare_bits);
    if (counter->page->lock != counter->lock) return false;
  } while (++counter != end);
  return true;
}

#if defined(__x86_64__)

#define PROBE_HAS_USER_READ 1

PROBE_INLINE uint64_t probe_read_counter(uint32_t counter) {
  uint64_t low, high;
  __asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(counter));
  return high << 32 | low;
}

PROBE_INLINE uint64_t probe_read_ticks(void) {
  uint64_t low, high;
  __asm__ volatile("rdtsc" : "=a"(low), "=d"(high));
  return high << 32 | low;
}

#elif defined(__aarch64__)

#define PROBE_HAS_USER_READ 1

// With branch protection a jump may land only on a mark, which doubles the size of an entry.
#ifdef __ARM_FEATURE_BTI_DEFAULT
#define PROBE_ENTRY_BITS "4"
#define PROBE_LANDING "hint #36\n"
#else
#define PROBE_ENTRY_BITS "3"
#define PROBE_LANDING ""
#endif
#define PROBE_ENTRY(name) ".p2align " PROBE_ENTRY_BITS "\n" PROBE_LANDING "mrs %0, " name "\nb 2f\n"

// A register's number is part of the instruction, so this jumps into a table of them. After the 31
// event counters come the cycle counter and the instruction counter.
PROBE_INLINE uint64_t probe_read_counter(uint32_t counter) {
  uint64_t value;
  // clang-format off
  __asm__ volatile(
      "adr %0, 1f\n"
      "add %0, %0, %w1, uxtw #" PROBE_ENTRY_BITS "\n"
      "br %0\n"
      ".p2align " PROBE_ENTRY_BITS "\n"
      "1:\n"
      ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30\n"
      PROBE_ENTRY("pmevcntr\\n\\()_el0")
      ".endr\n"
      PROBE_ENTRY("pmccntr_el0")
      PROBE_ENTRY("s3_3_c9_c4_0")
      "2:"
      : "=&r"(value)
      : "r"(counter));
  // clang-format on
  return value;
}

PROBE_INLINE uint64_t probe_read_ticks(void) {
  uint64_t ticks;
  __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
}

#endif
