#pragma once

// The fields of the kernel's structures that the program reads. libbpf looks up their offsets in
// the running kernel's BTF, so their order here does not matter.

#include <linux/types.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct kernfs_node {
  __u64 id;
  const char* name;
};

struct cgroup_subsys_state {
  struct cgroup* cgroup;
  struct cgroup_subsys_state* parent;
};

struct cgroup {
  struct cgroup_subsys_state self;
  struct kernfs_node* kn;
  struct cgroup_root* root;
  int level;
  struct cgroup* ancestors[1];  // From Linux 6.1.
  __u64 ancestor_ids[1];        // Before that.
};

struct css_set {
  struct cgroup_subsys_state* subsys[1];
  struct cgroup* dfl_cgrp;
};

struct ns_common {
  unsigned int inum;
};

struct pid_namespace {
  struct ns_common ns;
};

struct upid {
  int nr;
  struct pid_namespace* ns;
};

struct pid {
  unsigned int level;
  struct upid numbers[1];
};

typedef struct {
  int counter;
} atomic_t;

struct signal_struct {
  atomic_t live;
};

struct rq {
  __u64 clock;
};

struct cfs_rq {
  struct rq* rq;
  int throttle_count;
};

struct sched_entity {
  __u64 sum_exec_runtime;
  struct cfs_rq* cfs_rq;
};

struct sched_info {
  unsigned long pcount;
  __u64 run_delay;
  __u64 last_queued;
};

struct hrtimer {
  __s64 _softexpires;  // NOLINT(readability-identifier-naming)
};

struct cfs_bandwidth {
  __s64 period;
  int nr_throttled;
  __u64 throttled_time;
  struct hrtimer period_timer;
};

struct task_group {
  struct task_group* parent;
  struct cfs_bandwidth cfs_bandwidth;
};

struct mm_struct {
  unsigned long arg_start;
  unsigned long arg_end;
};

struct irqaction {
  const char* name;
};

struct task_struct {
  unsigned int __state;  // NOLINT(bugprone-reserved-identifier): from Linux 5.14.
  long state;            // Before that.
  char comm[16];
  struct sched_entity se;
  struct sched_info sched_info;
  struct task_group* sched_task_group;
  struct mm_struct* mm;
  int pid;
  int tgid;
  unsigned int flags;
  struct css_set* cgroups;
  struct task_struct* group_leader;
  struct pid* thread_pid;
  struct signal_struct* signal;
};

#pragma clang attribute pop

enum cgroup_subsys_id { perf_event_cgrp_id };
