#pragma once

// What both BPF programs use.

#include "exporter/bpf/kernel/kernel_types.h"
// clang-format off
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>
// clang-format on

// The kernel lets only programs with a licence that is compatible with the GPL read its memory.
const char licence[] SEC("license") = "Dual MIT/GPL";  // NOLINT(misc-definitions-in-headers)

// The exporter sets the number of entries, and the size of values that end in an array.
#define MAP(name, kind, key_type, value_type) \
  struct {                                    \
    __uint(type, kind);                       \
    __uint(key_size, sizeof(key_type));       \
    __uint(value_size, sizeof(value_type));   \
    __uint(max_entries, 1);                   \
  } name SEC(".maps")

// Makes the compiler use the very register that was just checked, as the verifier requires.
#define KEEP(variable) asm volatile("" : "+r"(variable))

static __always_inline void* entry_of(void* map, __u32 index) {
  return bpf_map_lookup_elem(map, &index);
}

static __always_inline __u64 least(__u64 a, __u64 b) { return a < b ? a : b; }

// The id that a `pid` has in the PID namespace with this inode, or 0 if it is not in there.
static __always_inline __u32 id_in_namespace(struct pid* pid, __u32 inode) {
  enum { kDeepestNamespace = 32 };
  const __u32 deepest = BPF_CORE_READ(pid, level);
  for (__u32 level = 1; level <= kDeepestNamespace && level <= deepest; ++level) {
    struct upid* const number = (void*)&pid->numbers[0] + level * bpf_core_type_size(struct upid);
    if (BPF_CORE_READ(number, ns, ns.inum) == inode) return BPF_CORE_READ(number, nr);
  }
  return 0;
}

// Adds to a hash's value, which it makes if need be. False if the map is full.
static __always_inline int add_to_tally(void* map, const void* key, __u64 increase) {
  __u64* total = bpf_map_lookup_elem(map, key);
  if (!total) {
    const __u64 zero = 0;
    bpf_map_update_elem(map, key, &zero, BPF_NOEXIST);
    total = bpf_map_lookup_elem(map, key);
  }
  if (total) __sync_fetch_and_add(total, increase);
  return total != 0;
}
