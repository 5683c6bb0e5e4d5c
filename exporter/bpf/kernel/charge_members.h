#pragma once

// Finds the row of a task, and follows cgroups and processes as they come and go.

#include "exporter/bpf/kernel/charge_maps.h"

// NOLINTBEGIN(performance-no-int-to-ptr,misc-definitions-in-headers)

struct ExecNote {
  struct ChargeNote note;
  char name[kTaskNameBytes];
  char command_line[kCommandLineBytes];
};

MAP(pmu_exec_note, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct ExecNote);
MAP(pmu_other_names, BPF_MAP_TYPE_HASH, struct ChargeName, __u64);  // Those that cannot match.

// There are two, so that a flood of execs loses no cgroup.
struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
} pmu_cg_notes SEC(".maps"), pmu_exec_notes SEC(".maps");

static __always_inline int is_used(enum ChargeSubject subject) {
  return settings.subjects >> subject & 1;
}

static __always_inline struct cgroup* cgroup_of(struct task_struct* task, __u64 subject) {
  struct css_set* const set = BPF_CORE_READ(task, cgroups);
  if (!is_used(kChargeCgroupsV1) || subject == kChargeCgroupsV2)
    return BPF_CORE_READ(set, dfl_cgrp);
  struct cgroup_subsys_state* state = 0;
  const __u64 controller = bpf_core_enum_value(enum cgroup_subsys_id, perf_event_cgrp_id);
  bpf_probe_read_kernel(&state, sizeof(void*), &set->subsys[0] + controller);
  return BPF_CORE_READ(state, cgroup);
}

static __always_inline __u64 cgroup_id_of(struct task_struct* task, __u64 subject) {
  struct cgroup* const cgroup = cgroup_of(task, subject);
  return BPF_CORE_READ(cgroup, kn, id);
}

// As the exporter's /proc shows it, or 0 for a process that it does not show.
static __always_inline __u64 process_id_of(struct task_struct* task) {
  if (!settings.pid_namespace) return BPF_CORE_READ(task, tgid);
  return id_in_namespace(BPF_CORE_READ(task, group_leader, thread_pid), settings.pid_namespace);
}

// A task that a tracepoint has passed with its type can be read without a call to a helper.
static __always_inline void note_task(struct ChargeCpu* cpu, struct task_struct* task,
                                      int is_typed) {
  cpu->task = (__u64)task;
  if (is_used(kChargeCgroupsV2))
    cpu->subjects[kChargeCgroupsV2] =
        is_typed ? task->cgroups->dfl_cgrp->kn->id : cgroup_id_of(task, kChargeCgroupsV2);
  if (is_used(kChargeCgroupsV1))
    cpu->subjects[kChargeCgroupsV1] = cgroup_id_of(task, kChargeCgroupsV1);
  if (is_used(kChargeProcesses))
    cpu->subjects[kChargeProcesses] =
        is_typed && !settings.pid_namespace ? task->tgid : process_id_of(task);
}

// Inlined in a loop, both offsets would be loaded before it, and a kernel has only one of the
// fields.
static __noinline __u64 ancestor_of(struct cgroup* cgroup, __u32 level) {
  __u64 word = 0;
  if (!bpf_core_field_exists(cgroup->ancestors)) {
    bpf_probe_read_kernel(&word, sizeof word, &cgroup->ancestor_ids[0] + level);
    return word;
  }
  bpf_probe_read_kernel(&word, sizeof word, &cgroup->ancestors[0] + level);
  return BPF_CORE_READ((struct cgroup*)word, kn, id);
}

// For the CPU's task, whose cgroup is no member: it goes with the nearest one above that is.
__noinline __u64 pmu_row_above(__u64 account) {
  struct ChargeCpu* const cpu = this_cpu();
  struct ChargeSlice* const slice = slice_of(account);
  if (!cpu || !slice) return 0;
  struct cgroup* const cgroup = cgroup_of((void*)cpu->task, settings_of(account)->subject);
  const __u32 own_level = BPF_CORE_READ(cgroup, level);
  const __u32 levels = least(own_level, kChargeDeepest);
  for (__u32 step = 1; step <= kChargeDeepest && step <= levels; ++step) {
    const __u64* const member = member_of(account, ancestor_of(cgroup, levels - step));
    if (!member) continue;
    if (step == 1 && own_level > kChargeDeepest && (*member & kFollowsChildren)) ++slice->too_deep;
    return *member & ~kFollowsChildren;
  }
  return 0;
}

// A process that exits loses its id before it has left the CPU for good. So from its exit until the
// kernel frees it, it is a member under the address of its main thread.
static __always_inline __u64 find_row(__u64 account, struct ChargeCpu* cpu, __u64 subject) {
  enum { kExiting = 4 };  // The kernel's PF_EXITING.
  const __u64* member = member_of(account, subject);
  if (member) return *member & ~kFollowsChildren;
  if (!is_used(kChargeProcesses) || settings_of(account)->subject != kChargeProcesses)
    return pmu_row_above(account);
  struct task_struct* const task = (void*)cpu->task;
  if (BPF_CORE_READ(task, flags) & kExiting)
    member = member_of(account, (__u64)BPF_CORE_READ(task, group_leader));
  return member ? *member : 0;
}

static __always_inline void count_overflow(__u64 account) {
  struct ChargeSlice* const slice = slice_of(account);
  if (slice) __sync_fetch_and_add(&slice->overflows, 1);
}

static __always_inline int set_member(__u64 account, __u64 id, __u64 value) {
  const __u64 key = key_of(account, id);
  return bpf_map_update_elem(&pmu_members, &key, &value, BPF_ANY) == 0;
}

static __always_inline void remove_member(__u64 account, __u64 id) {
  const __u64 key = key_of(account, id);
  bpf_map_delete_elem(&pmu_members, &key);
}

static __always_inline int make_row(__u64 account, __u64 id) {
  const __u64 key = key_of(account, id);
  const void* const empty = entry_of(&pmu_empty_row, 0);
  if (empty) bpf_map_update_elem(&pmu_rows, &key, empty, BPF_NOEXIST);
  return row_of(account, id) != 0;
}

// Cgroups. The verifier checks a global function only once, however many accounts call it, but lets
// it take only numbers. So the callers pass the kernel's pointers as those.

__noinline int pmu_note_cgroup(__u64 account, __u64 address, __u64 change) {
  struct cgroup* const cgroup = (void*)address;
  const __u64 subject = settings_of(account)->subject;
  if (subject == kChargeProcesses) return 0;
  // Each hierarchy numbers its cgroups by itself, and every task is somewhere in ours.
  struct cgroup* const own = cgroup_of((void*)bpf_get_current_task(), subject);
  if (BPF_CORE_READ(cgroup, root) != BPF_CORE_READ(own, root)) return 0;
  struct {
    struct ChargeNote head;
    char name[kCgroupNameBytes];
  } note = {{.time = bpf_ktime_get_ns(), .account = account, .change = change}, {}};
  note.head.id = BPF_CORE_READ(cgroup, kn, id);
  note.head.parent = BPF_CORE_READ(cgroup, self.parent, cgroup, kn, id);
  const __u64* const member =
      member_of(account, change == kCgroupRemoved ? note.head.id : note.head.parent);
  if (!member || (change != kCgroupRemoved && !(*member & kFollowsChildren))) return 0;
  if (change == kCgroupMade)
    note.head.has_row = make_row(account, note.head.id) &&
                        set_member(account, note.head.id, note.head.id | kFollowsChildren);
  const __u64 size =
      bpf_probe_read_kernel_str(note.name, sizeof note.name, BPF_CORE_READ(cgroup, kn, name));
  if (size > sizeof note.name ||
      bpf_ringbuf_output(&pmu_cg_notes, &note, sizeof note.head + size, BPF_RB_NO_WAKEUP) != 0)
    count_overflow(account);
  return 0;
}

static __always_inline int note_cgroup(__u64 cgroup, enum ChargeChange change) {
  for (__u64 account = 0; account < settings.account_count; ++account)
    pmu_note_cgroup(account, cgroup, change);
  return 0;
}

// No task can join the cgroup before this has run, so its row misses nothing.
SEC("raw_tp/cgroup_mkdir")
int pmu_cg_mkdir(const __u64* arguments) { return note_cgroup(arguments[0], kCgroupMade); }

SEC("raw_tp/cgroup_rmdir")
int pmu_cg_rmdir(const __u64* arguments) { return note_cgroup(arguments[0], kCgroupRemoved); }

SEC("raw_tp/cgroup_rename")
int pmu_cg_rename(const __u64* arguments) { return note_cgroup(arguments[0], kCgroupRenamed); }

// Processes.

// Gives the process `to` the row of `from`, if that has one.
__noinline int pmu_pass_row(__u64 account, __u64 from, __u64 to) {
  if (settings_of(account)->subject != kChargeProcesses) return 0;
  const __u64* const row = member_of(account, from);
  if (!row || !row_of(account, *row)) {
    remove_member(account, to);  // An earlier process may have had this id.
  } else if (!set_member(account, to, *row)) {
    count_overflow(account);
  }
  return 0;
}

// A child takes its parent's row before it first runs.
SEC("raw_tp/sched_process_fork")
int pmu_ps_fork(const __u64* arguments) {
  struct task_struct* const child = (void*)arguments[1];
  if (BPF_CORE_READ(child, pid) != BPF_CORE_READ(child, tgid)) return 0;
  const __u64 child_id = process_id_of(child);
  const __u64 parent_id = process_id_of((void*)arguments[0]);
  for (__u64 account = 0; child_id && account < settings.account_count; ++account)
    pmu_pass_row(account, parent_id, child_id);
  return 0;
}

SEC("raw_tp/sched_process_exit")
int pmu_ps_exit(const __u64* arguments) {
  struct task_struct* const task = (void*)arguments[0];
  if (BPF_CORE_READ(task, signal, live.counter) != 0) return 0;
  const __u64 id = process_id_of(task);
  const __u64 address = (__u64)BPF_CORE_READ(task, group_leader);
  for (__u64 account = 0; account < settings.account_count; ++account) {
    if (settings.accounts[account].subject != kChargeProcesses || !member_of(account, id)) continue;
    pmu_pass_row(account, id, address);
    remove_member(account, id);
  }
  return 0;
}

SEC("raw_tp/sched_process_free")
int pmu_ps_free(const __u64* arguments) {
  for (__u64 account = 0; account < settings.account_count; ++account) {
    if (settings.accounts[account].subject == kChargeProcesses)
      remove_member(account, arguments[0]);
  }
  return 0;
}

// Gives the current process a row of its own, unless it is known to be selected, or its new name is
// known not to be. The exporter decides later. Returns whether it has.
__noinline int pmu_note_exec(__u64 account, __u64 id) {
  struct ExecNote* const exec = entry_of(&pmu_exec_note, 0);
  if (!exec || !has_feature(account, kFollowsExecs)) return 0;
  const __u64* const member = member_of(account, id);
  const __u64 earlier = member && row_of(account, *member) ? *member : 0;
  if (earlier && !((earlier & kRowOfExec) && member_of(account, earlier))) return 0;
  struct ChargeName name = {.account = account};
  bpf_get_current_comm(name.name, sizeof name.name);
  if (bpf_map_lookup_elem(&pmu_other_names, &name)) return 0;

  const __u64 now = bpf_ktime_get_ns();
  const __u64 row = kRowOfExec | id << 32 | (__u32)now;
  exec->note = (struct ChargeNote){.id = row,
                                   .parent = earlier,
                                   .time = now,
                                   .account = account,
                                   .change = kProcessExeced,
                                   .pid = id,
                                   .user = bpf_get_current_uid_gid()};
  __builtin_memcpy(exec->name, name.name, sizeof name.name);
  struct task_struct* const task = (void*)bpf_get_current_task();
  const __u64 start = BPF_CORE_READ(task, mm, arg_start);
  __u64 size =
      has_feature(account, kNotesCommandLines) ? BPF_CORE_READ(task, mm, arg_end) - start : 0;
  KEEP(size);
  if (size > kCommandLineBytes) size = kCommandLineBytes;
  bpf_probe_read_user(exec->command_line, size, (void*)start);
  // Each step is undone if a later one fails, since the exporter cleans up only after a note.
  if (make_row(account, row) && set_member(account, row, row) && set_member(account, id, row)) {
    if (bpf_ringbuf_output(&pmu_exec_notes, exec, offsetof(struct ExecNote, command_line) + size,
                           BPF_RB_NO_WAKEUP) == 0)
      return 1;
    set_member(account, id, earlier);
  }
  const __u64 key = key_of(account, row);
  bpf_map_delete_elem(&pmu_rows, &key);
  remove_member(account, row);
  count_overflow(account);
  return 0;
}

// NOLINTEND(performance-no-int-to-ptr,misc-definitions-in-headers)
