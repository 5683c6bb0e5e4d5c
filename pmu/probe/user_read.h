#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

// Reads a group of the calling thread without a system call, by the protocol that
// linux/perf_event.h gives for the first page of each event's mapping.

typedef const volatile struct perf_event_mmap_page ProbePage;

#define PROBE_INLINE static inline __attribute__((always_inline))

// Bits of `capabilities`.
enum { kPageCounter = 1 << 2, kPageTime = 1 << 3, kPageShortTime = 1 << 5 };

// Nanoseconds since the kernel wrote the page's two times.
PROBE_INLINE uint64_t probe_page_age(ProbePage* page, uint64_t capabilities, uint64_t ticks) {
  if (capabilities & kPageShortTime) {
    const uint64_t base = page->time_cycles;
    ticks = base + ((ticks - base) & page->time_mask);
  }
  const unsigned shift = page->time_shift;
  const uint64_t factor = page->time_mult;
  const uint64_t whole = ticks >> shift;
  return page->time_offset + whole * factor + (((ticks - (whole << shift)) * factor) >> shift);
}

// The register starts below zero, so that it overflows in time, and the offset allows for that.
PROBE_INLINE uint64_t probe_page_count(ProbePage* page, uint64_t raw) {
  const unsigned spare_bits = -(unsigned)page->pmc_width & 63;
  return page->offset + (uint64_t)((int64_t)(raw << spare_bits) >> spare_bits);
}

// Fills in the time enabled, the time running and a count for each page. False means that the
// kernel must be asked: the group is off the PMU, direct reads are not allowed, or a page changed
// meanwhile.
PROBE_INLINE bool probe_user_read(ProbePage* const* pages, ProbePage* const* end, uint64_t* sample,
                                  uint64_t (*read_counter)(uint32_t),
                                  uint64_t (*read_ticks)(void)) {
  ProbePage* const leader = *pages;
  const uint32_t leader_lock = leader->lock;
  const uint64_t capabilities = leader->capabilities;
  if ((capabilities & (kPageCounter | kPageTime)) != (kPageCounter | kPageTime)) return false;
  const uint64_t age = probe_page_age(leader, capabilities, read_ticks());
  *sample++ = leader->time_enabled + age;
  *sample++ = leader->time_running + age;
  do {
    ProbePage* const page = *pages;
    const uint32_t lock = page->lock;
    const uint32_t index = page->index;  // Zero too if this event may not be read.
    if (index == 0) return false;
    *sample++ = probe_page_count(page, read_counter(index - 1));
    if (page->lock != lock) return false;
  } while (++pages != end);
  return leader->lock == leader_lock;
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

// A register's number is part of the instruction, so this jumps into a table of them. After the 31
// event counters come the cycle counter and the instruction counter.
PROBE_INLINE uint64_t probe_read_counter(uint32_t counter) {
  uint64_t value;
  __asm__ volatile(
      "adr %0, 1f\n"
      "add %0, %0, %w1, uxtw #3\n"
      "br %0\n"
      "1:\n"
      ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30\n"
      "mrs %0, pmevcntr\\n\\()_el0\n"
      "b 2f\n"
      ".endr\n"
      "mrs %0, pmccntr_el0\n"
      "b 2f\n"
      "mrs %0, s3_3_c9_c4_0\n"
      "2:"
      : "=&r"(value)
      : "r"(counter));
  return value;
}

PROBE_INLINE uint64_t probe_read_ticks(void) {
  uint64_t ticks;
  __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
}

#endif
