#pragma once

// What the BPF program and the exporter share. Both C and C++ include it.

#include <linux/types.h>

enum {
  kChargeMaxGroups = 64,  // One bit of ChargeCpu::groups for each.
  kChargeMaxEvents = 256,
  kChargeTimeWords = 2,
  kChargeNameBytes = 264,
  kChargeDeepest = 32,  // The levels of cgroups, or of PID namespaces, that the program follows.
};

// The events that each CPU has whatever the groups: its context switches, and its clock.
enum ChargeMonitorEvent { kMonitorSwitches, kMonitorClock, kMonitorEvents };

enum SettleResult { kSettled, kSettleIsBusy };

enum ChargeSubject { kChargeCgroupsV2, kChargeCgroupsV1, kChargeProcesses };

// Set before the program is loaded. The verifier takes these for constants.
//
// A row, and a CPU's baseline, have these 64-bit words for each group in turn: the nanoseconds that
// it ran, those that it waited for counters, and the count of each event. The exporter may copy a
// row in the middle of a charge. If it held the enabled time, that would look like multiplexing.
//
// The program reads only counts, since some kernels, Debian 13's among them, refuse the helper that
// also gives an event's times. The times come from cpu-clock events instead. One that is in a group
// of hardware events runs just while that group has the counters. Another runs all the time.
//
// For each CPU, the array of events has each group's events and then its clock, if it has one. The
// two entries of ChargeMonitorEvent come last.
struct ChargeSettings {
  __u32 subject;
  __u32 pid_namespace;  // The inode of the exporter's, or 0 if that is the host's first.
  __u32 entries;        // In the array of events, for each CPU.
  __u32 groups;
  __u64 clocked_groups;  // A bit for each group that has a clock.
  __u32 group_sizes[kChargeMaxGroups];
};

// One for each CPU. Its baseline follows it.
struct ChargeCpu {
  __u64 groups;   // Those that are charged here.
  __u64 subject;  // The id of the cgroup or process that runs.
  __u64 row;      // The key of the row that the slice goes to, or 0 for none.
  __u64
      only_task;  // The address of the task that began the slice, until a switch within the slice.
  __u64 hook_runs;
  __u64 overflows;  // How often the map of members or the ring of notes was full.
  __u64 failed_reads;
  __u64 too_deep;  // How often a cgroup was too deep to be sure of its row.
  // These three are as of the last settling.
  __u64 switches;
  __u64 hook_runs_then;
  __u32 is_frozen;  // The CPU's events stand still, as they do once it has been offline.
  __u32 is_busy;
};

enum CgroupChange { kCgroupMade, kCgroupRemoved, kCgroupRenamed };

// Tells of a child of a cgroup that has a row. It is sent only up to the end of its name.
struct CgroupNote {
  __u64 id;
  __u64 parent;
  __u64 time;  // On the monotonic clock.
  __u32 change;
  __u32 has_row;
  char name[kChargeNameBytes];
};
