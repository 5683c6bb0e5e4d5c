// Charges the counters of each CPU to the cgroups or processes that run there. A slice is the time
// for which one of them runs without a break. At its end, all that the CPU's events have counted
// since the baseline is added to that one's row. The program only counts, and changes no task.

#include "exporter/bpf/kernel/kernel_types.h"
#include "exporter/bpf/kernel/protocol.h"
// clang-format off
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>
// clang-format on

// NOLINTBEGIN(performance-no-int-to-ptr): the kernel passes its pointers as integers.

// The kernel lets only programs with a licence that is compatible with the GPL read counters.
const char licence[] SEC("license") = "Dual MIT/GPL";

const volatile struct ChargeSettings settings = {};

// The exporter sets the sizes that are left out here.
#define MAP(name, kind, key_type)       \
  struct {                              \
    __uint(type, kind);                 \
    __uint(key_size, sizeof(key_type)); \
    __uint(value_size, sizeof(__u32));  \
    __uint(max_entries, 1);             \
  } name SEC(".maps")

MAP(pmu_events, BPF_MAP_TYPE_PERF_EVENT_ARRAY, __u32);
MAP(pmu_cpus, BPF_MAP_TYPE_PERCPU_ARRAY, __u32);
MAP(pmu_rows, BPF_MAP_TYPE_HASH, __u64);
MAP(pmu_empty_row, BPF_MAP_TYPE_ARRAY, __u32);
MAP(pmu_members, BPF_MAP_TYPE_HASH, __u64);  // The key of each selected process's row.

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
} pmu_notes SEC(".maps");

static __always_inline void* only_entry(void* map) {
  const __u32 first = 0;
  return bpf_map_lookup_elem(map, &first);
}

static __always_inline void count_overflow(void) {
  struct ChargeCpu* const cpu = only_entry(&pmu_cpus);
  if (cpu) __sync_fetch_and_add(&cpu->overflows, 1);
}

// Finding the row of a task.

static __always_inline struct cgroup* cgroup_of(struct task_struct* task) {
  struct css_set* const set = BPF_CORE_READ(task, cgroups);
  if (settings.subject == kChargeCgroupsV2) return BPF_CORE_READ(set, dfl_cgrp);
  struct cgroup_subsys_state* state = 0;
  const __u64 controller = bpf_core_enum_value(enum cgroup_subsys_id, perf_event_cgrp_id);
  bpf_probe_read_kernel(&state, sizeof(void*), &set->subsys[0] + controller);
  return BPF_CORE_READ(state, cgroup);
}

// As the exporter's /proc shows it, or 0 for a process that it does not show.
static __always_inline __u64 process_id_of(struct task_struct* task) {
  if (!settings.pid_namespace) return BPF_CORE_READ(task, tgid);
  struct pid* const pid = BPF_CORE_READ(task, group_leader, thread_pid);
  const __u32 deepest = BPF_CORE_READ(pid, level);
  for (__u32 level = 1; level <= kChargeDeepest && level <= deepest; ++level) {
    struct upid* const number = (void*)&pid->numbers[0] + level * bpf_core_type_size(struct upid);
    if (BPF_CORE_READ(number, ns, ns.inum) == settings.pid_namespace)
      return BPF_CORE_READ(number, nr);
  }
  return 0;
}

static __always_inline __u64 subject_of(struct task_struct* task) {
  if (settings.subject == kChargeProcesses) return process_id_of(task);
  struct cgroup* const cgroup = cgroup_of(task);
  return BPF_CORE_READ(cgroup, kn, id);
}

// The same without a call to a helper, for a task that a tracepoint has passed with its type.
static __always_inline __u64 subject_of_typed(struct task_struct* task) {
  if (settings.subject == kChargeCgroupsV2) return task->cgroups->dfl_cgrp->kn->id;
  if (settings.subject == kChargeProcesses && !settings.pid_namespace) return task->tgid;
  return subject_of(task);
}

// A process that exits loses its id before it has left the CPU for good. So from its exit until the
// kernel frees it, it is a member under the address of its main thread.
static __always_inline __u64 row_of_process(struct task_struct* task, __u64 id) {
  enum { kExiting = 4 };  // The kernel's PF_EXITING.
  const __u64* row = bpf_map_lookup_elem(&pmu_members, &id);
  if (!row && (BPF_CORE_READ(task, flags) & kExiting)) {
    const __u64 address = (__u64)BPF_CORE_READ(task, group_leader);
    row = bpf_map_lookup_elem(&pmu_members, &address);
  }
  return row ? *row : 0;
}

static __always_inline __u64 ancestor_of(struct cgroup* cgroup, __u32 level) {
  __u64 word = 0;
  if (!bpf_core_field_exists(cgroup->ancestors)) {
    bpf_probe_read_kernel(&word, sizeof word, &cgroup->ancestor_ids[0] + level);
    return word;
  }
  bpf_probe_read_kernel(&word, sizeof word, &cgroup->ancestors[0] + level);
  return BPF_CORE_READ((struct cgroup*)word, kn, id);
}

// A cgroup without a row is charged to the nearest one above it that has one.
static __always_inline __u64 row_of(struct ChargeCpu* cpu, struct task_struct* task) {
  __u64 subject = cpu->subject;
  if (settings.subject == kChargeProcesses) return row_of_process(task, subject);
  if (bpf_map_lookup_elem(&pmu_rows, &subject)) return subject;
  struct cgroup* const cgroup = cgroup_of(task);
  const __u32 own_level = BPF_CORE_READ(cgroup, level);
  for (int level = kChargeDeepest - 1; level >= 0; --level) {
    if ((__u32)level >= own_level) continue;
    const __u64 id = ancestor_of(cgroup, level);
    if (!bpf_map_lookup_elem(&pmu_rows, &id)) continue;
    // A row at the deepest level that is searched means that a deeper ancestor may have one too.
    if (level == kChargeDeepest - 1 && own_level > kChargeDeepest) ++cpu->too_deep;
    return id;
  }
  return 0;
}

// Charging.

static __always_inline __u32 first_entry_here(void) {
  return bpf_get_smp_processor_id() * settings.entries;
}

static __always_inline __s64 read_event(struct ChargeCpu* cpu, __u32 entry) {
  const __s64 count = bpf_perf_event_read(&pmu_events, entry);
  if (count < 0) ++cpu->failed_reads;
  return count;
}

static __always_inline __s64 read_monitor(struct ChargeCpu* cpu, enum ChargeMonitorEvent event) {
  return read_event(cpu, first_entry_here() + settings.entries - kMonitorEvents + event);
}

// Sets the first baseline of groups that were just handed over.
static __noinline int start_groups(struct ChargeCpu* cpu, __u64 groups) {
  __u64* baseline = (__u64*)(cpu + 1);
  __u32 entry = first_entry_here();
  for (__u32 group = 0; group < settings.groups; ++group) {
    const __u32 size = settings.group_sizes[group];
    const __u32 has_clock = settings.clocked_groups >> group & 1;
    if (groups >> group & 1) {
      for (__u32 i = 0; i < size; ++i) baseline[kChargeTimeWords + i] = read_event(cpu, entry + i);
      // Here the CPU's clock is read after the group's, and in advance_groups before it. So the
      // time between the two reads never looks like a wait.
      baseline[0] = has_clock ? read_event(cpu, entry + size) : read_monitor(cpu, kMonitorClock);
      baseline[1] = has_clock ? read_monitor(cpu, kMonitorClock) - baseline[0] : 0;
    }
    entry += size + has_clock;
    baseline += kChargeTimeWords + size;
  }
  return 0;
}

// A baseline never falls. A read of Arm's chained counters can be 2^32 too low, and the next slice
// would gain that much.
static __always_inline void advance(__u64* baseline, __u64* row, __u32 word, __s64 value) {
  const __s64 delta = value - baseline[word];
  if (delta <= 0) return;
  baseline[word] = value;
  if (row) __sync_fetch_and_add(&row[word], delta);
}

// Moves the baseline of the CPU's groups up. With a row, it adds what they have counted to that.
static __noinline int advance_groups(struct ChargeCpu* cpu, __u64* row) {
  if (!cpu->groups) return 0;
  __u64* const baseline = (__u64*)(cpu + 1);
  const __s64 now = read_monitor(cpu, kMonitorClock);
  __u32 entry = first_entry_here();
  __u32 word = 0;
  for (__u32 group = 0; group < settings.groups; ++group) {
    const __u32 size = settings.group_sizes[group];
    const __u32 has_clock = settings.clocked_groups >> group & 1;
    if (cpu->groups >> group & 1) {
      const __s64 running = has_clock ? read_event(cpu, entry + size) : now;
      advance(baseline, row, word, running);
      if (has_clock) advance(baseline, row, word + 1, now - running);
      for (__u32 i = 0; i < size; ++i)
        advance(baseline, row, word + kChargeTimeWords + i, read_event(cpu, entry + i));
    }
    entry += size + has_clock;
    word += kChargeTimeWords + size;
  }
  return 0;
}

// Ends the CPU's slice, and begins one for `row`.
static __always_inline void begin_slice(struct ChargeCpu* cpu, __u64 row) {
  __u64 ended = cpu->row;
  advance_groups(cpu, ended ? bpf_map_lookup_elem(&pmu_rows, &ended) : 0);
  cpu->row = row;
}

// An interrupt's hook can break into a settling that runs on the exporter's own CPU.
static __always_inline int enter(struct ChargeCpu* cpu) {
  if (cpu->is_busy) return 0;
  *(volatile __u32*)&cpu->is_busy = 1;
  return 1;
}

static __always_inline void leave(struct ChargeCpu* cpu) { *(volatile __u32*)&cpu->is_busy = 0; }

// If another task is running than the only one of the slice, the hook has missed a switch. Nothing
// tells how the two shared the slice, and it goes to the one that ends it.
static __always_inline void check_task(struct ChargeCpu* cpu, struct task_struct* running) {
  if (!cpu->only_task || cpu->only_task == (__u64)running) return;
  cpu->only_task = (__u64)running;
  cpu->subject = subject_of(running);
  cpu->row = row_of(cpu, running);
}

// Tasks that share a row share a slice, so a switch between them reads no counter.
static __always_inline void follow(struct ChargeCpu* cpu, struct task_struct* task, __u64 subject) {
  if (cpu->only_task != (__u64)task) cpu->only_task = 0;
  if (subject == cpu->subject) return;
  cpu->subject = subject;
  const __u64 row = row_of(cpu, task);
  if (row == cpu->row) return;
  begin_slice(cpu, row);
  cpu->only_task = (__u64)task;
}

SEC("tp_btf/sched_switch")
int pmu_switch(const __u64* arguments) {
  struct task_struct* const next = (void*)arguments[2];
  struct ChargeCpu* const cpu = only_entry(&pmu_cpus);
  if (!cpu || !cpu->groups || !enter(cpu)) return 0;
  ++cpu->hook_runs;
  check_task(cpu, (void*)arguments[1]);
  follow(cpu, next, subject_of_typed(next));
  leave(cpu);
  return 0;
}

// Never attached. The exporter runs it on a CPU to charge the slice so far, since a task may never
// switch. Its argument says which groups are to be charged there from now on.
SEC("raw_tp")
int pmu_settle(const __u64* arguments) {
  struct ChargeCpu* const cpu = only_entry(&pmu_cpus);
  if (!cpu || !enter(cpu)) return kSettleIsBusy;
  const __s64 began = read_monitor(cpu, kMonitorClock);
  struct task_struct* const task = (void*)bpf_get_current_task();
  check_task(cpu, task);
  cpu->subject = subject_of(task);
  begin_slice(cpu, row_of(cpu, task));
  cpu->only_task = (__u64)task;
  start_groups(cpu, arguments[0] & ~cpu->groups);
  cpu->groups = arguments[0];
  if (!cpu->groups) cpu->row = 0;
  cpu->switches = read_monitor(cpu, kMonitorSwitches);
  cpu->hook_runs_then = cpu->hook_runs;
  cpu->is_frozen = read_monitor(cpu, kMonitorClock) == began;
  leave(cpu);
  return kSettled;
}

// Cgroups.

static __always_inline int follow_current_task(void) {
  struct task_struct* const task = (void*)bpf_get_current_task();
  struct ChargeCpu* const cpu = only_entry(&pmu_cpus);
  if (!cpu || !cpu->groups || !enter(cpu)) return 0;
  check_task(cpu, task);
  follow(cpu, task, subject_of(task));
  leave(cpu);
  return 0;
}

// This runs in the task that makes a move, so it serves a task that moves itself.
SEC("raw_tp/cgroup_attach_task")
int pmu_cg_attach(void) { return follow_current_task(); }

// The kernel interrupts the CPU of a task that another one moves. The exporter attaches this to the
// end of such interrupts, whose tracepoint differs between architectures.
SEC("raw_tp")
int pmu_cg_ipi(void) { return follow_current_task(); }

static __always_inline int note_cgroup(struct cgroup* cgroup, enum CgroupChange change) {
  // Each hierarchy numbers its cgroups by itself, and every task is somewhere in ours.
  struct cgroup* const own = cgroup_of((void*)bpf_get_current_task());
  if (BPF_CORE_READ(cgroup, root) != BPF_CORE_READ(own, root)) return 0;
  struct CgroupNote note = {.time = bpf_ktime_get_ns(), .change = change};
  note.id = BPF_CORE_READ(cgroup, kn, id);
  note.parent = BPF_CORE_READ(cgroup, self.parent, cgroup, kn, id);
  if (!bpf_map_lookup_elem(&pmu_rows, &note.parent)) return 0;
  const void* const empty = only_entry(&pmu_empty_row);
  if (change == kCgroupMade && empty) bpf_map_update_elem(&pmu_rows, &note.id, empty, BPF_NOEXIST);
  note.has_row = bpf_map_lookup_elem(&pmu_rows, &note.id) != 0;
  const __u64 size =
      bpf_probe_read_kernel_str(note.name, sizeof note.name, BPF_CORE_READ(cgroup, kn, name));
  if (size > sizeof note.name ||
      bpf_ringbuf_output(&pmu_notes, &note, offsetof(struct CgroupNote, name) + size,
                         BPF_RB_NO_WAKEUP) != 0)
    count_overflow();
  return 0;
}

// No task can join the cgroup before this has run, so its row misses nothing.
SEC("raw_tp/cgroup_mkdir")
int pmu_cg_mkdir(const __u64* arguments) { return note_cgroup((void*)arguments[0], kCgroupMade); }

SEC("raw_tp/cgroup_rmdir")
int pmu_cg_rmdir(const __u64* arguments) {
  return note_cgroup((void*)arguments[0], kCgroupRemoved);
}

SEC("raw_tp/cgroup_rename")
int pmu_cg_rename(const __u64* arguments) {
  return note_cgroup((void*)arguments[0], kCgroupRenamed);
}

// Processes.

// A child takes its parent's row before it first runs.
SEC("tp_btf/sched_process_fork")
int pmu_fork(const __u64* arguments) {
  struct task_struct* const child = (void*)arguments[1];
  if (child->pid != child->tgid) return 0;
  const __u64 child_id = process_id_of(child);
  const __u64 parent_id = process_id_of((void*)arguments[0]);
  const __u64* const row = bpf_map_lookup_elem(&pmu_members, &parent_id);
  if (!row) {
    bpf_map_delete_elem(&pmu_members, &child_id);  // An earlier process may have had this id.
  } else if (bpf_map_update_elem(&pmu_members, &child_id, row, BPF_ANY) != 0) {
    count_overflow();
  }
  return 0;
}

SEC("tp_btf/sched_process_exit")
int pmu_exit(const __u64* arguments) {
  struct task_struct* const task = (void*)arguments[0];
  if (task->signal->live.counter != 0) return 0;
  const __u64 id = process_id_of(task);
  const __u64 address = (__u64)BPF_CORE_READ(task, group_leader);
  const __u64* const row = bpf_map_lookup_elem(&pmu_members, &id);
  if (!row) return 0;
  if (bpf_map_update_elem(&pmu_members, &address, row, BPF_ANY) != 0) count_overflow();
  bpf_map_delete_elem(&pmu_members, &id);
  return 0;
}

SEC("raw_tp/sched_process_free")
int pmu_free(const __u64* arguments) {
  const __u64 address = arguments[0];
  bpf_map_delete_elem(&pmu_members, &address);
  return 0;
}

// NOLINTEND(performance-no-int-to-ptr)
