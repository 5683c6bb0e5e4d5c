#pragma once

// What charge.bpf.c and the exporter share. Both C and C++ include it.
//
// Each target that counts by BPF has an account. An account has a row for each of its cgroups or
// processes, and a slice on each CPU: the time for which the tasks of one row run without a break.

#include <linux/types.h>

enum {
  kChargeMaxAccounts = 64,
  kChargeMaxEvents = 256,  // For one account.
  kChargeMaxGroups = 64,
  kChargeDeepest = 32,       // The levels of cgroups that the program follows.
  kChargeAccountShift = 56,  // A key in a map is an id, with the account in its upper bits.
  kCgroupNameBytes = 264,
  kCommandLineBytes = 4096,
  kTaskNameBytes = 16,
};

enum ChargeSubject { kChargeCgroupsV2, kChargeCgroupsV1, kChargeProcesses, kChargeSubjects };

enum ChargeFeature {
  kChargesTimes = 1,     // The words of ChargeRowWord, beside kUncounted.
  kChargesCulprits = 2,  // The map of pairs too.
  kFollowsExecs = 4,
  kNotesCommandLines = 8,
};

struct ChargeAccountSettings {
  __u16 subject;
  __u16 features;
  __u32 wires;
};

// Set before the program is loaded. The verifier takes these for constants.
struct ChargeSettings {
  __u32 pid_namespace;  // The inode of the exporter's, or 0 if that is the host's first.
  __u32 slots;          // In the array of events, for each CPU.
  __u32 most_wires;
  __u32 subjects;  // A bit for each that some account has.
  __u32 features;  // Those of all accounts.
  __u32 account_count;
  struct ChargeAccountSettings accounts[kChargeMaxAccounts];
};

// The first words of a row, in nanoseconds. One word for each of the account's wires follows them.
enum ChargeRowWord {
  kUncounted,  // Slices around a switch that the program did not see.
  kUsed,
  kWaited,
  kWaitedForSelf,
  kWaitedForOthers,  // For tasks that have no row, or whose pair found no room.
  kWaitedForUnknown,
  kHeldBack,  // What its tasks were throttled, summed over the tasks.
  kLimited,   // What the limits above it have throttled, summed over CPUs as in cpu.stat.
  kFirstWire,
};

// Says which events of a CPU give a word of a row: one slot's count, less another's. Slot 0 is
// never used, and reads zero. An account's first wire is the CPU's clock.
//
// The program reads only counts, since some kernels, Debian 13's among them, refuse the helper that
// also gives an event's times. So a group of hardware events has a cpu-clock, which runs just while
// the group has the counters. The time that it waited for them is the CPU's clock less that one.
struct ChargeWire {
  __u16 plus;
  __u16 minus;
  __s64 baseline;
};

// The last count of the event in one slot, or a negative errno.
struct ChargeSlot {
  __s64 count;
  __u64 turn;  // In which it was read.
};

// One for each CPU. Its slots follow it.
struct ChargeCpu {
  __u64 turn;  // Rises with each run of a hook, in which an event is read at most once.
  __u64 task;  // The address of the one that runs, as far as the program has seen.
  __u64 subjects[kChargeSubjects];  // The ids of its cgroups and its process.
  __u64 missed_switches;
  __u32 accounts;  // How many have a slice here.
  __u32 is_busy;
  // These are for kChargesTimes. The first two are as of the last turn.
  __u64 task_used;
  __u64 queue_clock;
  __u64 used;         // By the task, since the last turn.
  __u64 held;         // The time since the last switch, by the run queue's clock.
  __u64 waited;       // By the task that gets the CPU.
  __u64 waited_here;  // The part since it came to this CPU.
  __u64 group;        // The address of the task's group under the cpu controller.
  __u64 last_group;   // That of the task that had the CPU for `held`.
  __u32 is_idle;
  __u32 was_idle;
};

// One for each account on each CPU. Its wires follow it.
struct ChargeSlice {
  __u64 row;        // The id of the row that the slice goes to, or 0 for none.
  __u64 subject;    // That of the task for which the row was looked up.
  __u64 overflows;  // How often a map or a ring of notes was full.
  __u64 too_deep;   // How often a cgroup was too deep to be sure of its row.
  __u64 is_on;
};

// The arguments of pmu_settle.
struct ChargeSettle {
  __u64 slots;    // It reads those below this one.
  __u64 clock;    // The slot that it reads first.
  __u64 account;  // This one takes the wires of pmu_wires. kChargeMaxAccounts stands for none.
  __u64 is_on;
};

// The second is for a kernel that does not keep what kChargesTimes needs.
enum SettleResult { kSettled, kSettledWithoutTimes, kSettleIsBusy };

// The value of a cgroup among the members is its row's id, or 0. With this bit, each new child gets
// a row of its own, until the exporter has decided about it.
static const __u64 kFollowsChildren = 1ULL << 63;

// The rows that an exec makes have this bit in their ids. While the exporter has yet to decide
// about one, its id is also among the members.
static const __u64 kRowOfExec = 1ULL << (kChargeAccountShift - 1);

// Whose wait, and for whom. The first has the account in it.
struct ChargePair {
  __u64 victim;
  __u64 culprit;
};

struct ChargeName {
  __u64 account;
  char name[kTaskNameBytes];
};

enum ChargeChange { kCgroupMade, kCgroupRemoved, kCgroupRenamed, kProcessExeced };

// A cgroup's name follows it, or a process's name in kTaskNameBytes and then its command line.
struct ChargeNote {
  __u64 id;      // Of the cgroup, or of the process's new row.
  __u64 parent;  // The cgroup's, or the row that the process had.
  __u64 time;    // On the monotonic clock.
  __u32 account;
  __u16 change;
  __u16 has_row;
  __u32 pid;
  __u32 user;
};
