#pragma once

#include "exporter/bpf/kernel/helpers.h"
#include "exporter/bpf/kernel/protocol.h"

// NOLINTBEGIN(misc-definitions-in-headers): these files are the parts of one program.

const volatile struct ChargeSettings settings SEC(".rodata.settings") = {};

MAP(pmu_events, BPF_MAP_TYPE_PERF_EVENT_ARRAY, __u32, int);
MAP(pmu_cpus, BPF_MAP_TYPE_ARRAY, __u32, struct ChargeCpu);
MAP(pmu_slices, BPF_MAP_TYPE_ARRAY, __u32, struct ChargeSlice);
MAP(pmu_wires, BPF_MAP_TYPE_ARRAY, __u32, struct ChargeWire);
MAP(pmu_rows, BPF_MAP_TYPE_HASH, __u64, __u64);
MAP(pmu_empty_row, BPF_MAP_TYPE_ARRAY, __u32, __u64);
MAP(pmu_members, BPF_MAP_TYPE_HASH, __u64, __u64);  // The row of each cgroup or process.

// NOLINTEND(misc-definitions-in-headers)

static __always_inline struct ChargeCpu* this_cpu(void) {
  return entry_of(&pmu_cpus, bpf_get_smp_processor_id());
}

static __always_inline struct ChargeSlice* slice_of(__u64 account) {
  return entry_of(&pmu_slices, bpf_get_smp_processor_id() * settings.account_count + account);
}

static __always_inline const volatile struct ChargeAccountSettings* settings_of(__u64 account) {
  KEEP(account);
  return &settings.accounts[account & (kChargeMaxAccounts - 1)];
}

// The first test lets the verifier drop the code that no account needs.
static __always_inline int has_feature(__u64 account, enum ChargeFeature feature) {
  return (settings.features & feature) && (settings_of(account)->features & feature);
}

static __always_inline __u64 key_of(__u64 account, __u64 id) {
  return account << kChargeAccountShift | (id & ((1ULL << kChargeAccountShift) - 1));
}

static __always_inline __u64* row_of(__u64 account, __u64 id) {
  const __u64 key = key_of(account, id);
  return id ? bpf_map_lookup_elem(&pmu_rows, &key) : 0;
}

static __always_inline __u64* member_of(__u64 account, __u64 id) {
  const __u64 key = key_of(account, id);
  return bpf_map_lookup_elem(&pmu_members, &key);
}

static __always_inline void add_to_row(__u64* row, enum ChargeRowWord word, __u64 increase) {
  if (row && increase) __sync_fetch_and_add(&row[word], increase);
}
