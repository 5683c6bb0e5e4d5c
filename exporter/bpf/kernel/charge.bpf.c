// Charges the counters of each CPU to the cgroups or processes that run there. At the end of a
// slice, all that the CPU's events have counted since its baseline is added to its row. The program
// only counts, and changes no task.

#include "exporter/bpf/kernel/charge_members.h"
#include "exporter/bpf/kernel/charge_waits.h"

// NOLINTBEGIN(performance-no-int-to-ptr): the kernel passes its pointers as integers.

// Why a turn has come.
enum Step {
  kSwitch,
  kMove,        // The task may have another row now.
  kSettle,      // The same, and the slice so far is to be charged.
  kJustMissed,  // The task has just got the CPU, in a switch that the program did not see.
  kMissed,      // It got the CPU in such a switch, at some time since the last turn.
};

__noinline __s64 pmu_read_slot(__u64 index) {
  struct ChargeCpu* const cpu = this_cpu();
  KEEP(index);
  if (!cpu || !index || index >= settings.slots) return 0;
  struct ChargeSlot* const slot = (struct ChargeSlot*)(cpu + 1) + index;
  if (slot->turn != cpu->turn) {
    slot->turn = cpu->turn;
    slot->count =
        bpf_perf_event_read(&pmu_events, bpf_get_smp_processor_id() * settings.slots + index);
  }
  return slot->count;
}

static __always_inline __s64 read_wire(const struct ChargeWire* wire) {
  const __s64 plus = pmu_read_slot(wire->plus);
  return plus - (wire->minus ? pmu_read_slot(wire->minus) : 0);
}

// Moves the slice's baselines up, and adds the increases to a row, if `id` is one. Returns how long
// the slice has lasted.
__noinline __u64 pmu_end_slice(__u64 account, __u64 id) {
  struct ChargeSlice* const slice = slice_of(account);
  if (!slice) return 0;
  struct ChargeWire* const wires = (void*)(slice + 1);
  __u64* const row = row_of(account, id);
  const __u32 count = settings_of(account)->wires;
  const __s64 began = wires[0].baseline;
  for (__u32 i = 0; i < settings.most_wires && i < count; ++i) {
    // A baseline never falls. A read of Arm's chained counters can be 2^32 too low, and the next
    // slice would gain that much.
    const __s64 increase = read_wire(&wires[i]) - wires[i].baseline;
    if (increase <= 0) continue;
    wires[i].baseline += increase;
    if (row) __sync_fetch_and_add(&row[kFirstWire + i], increase);
  }
  return wires[0].baseline - began;
}

// Nothing tells how the tasks before and after a missed switch have shared the counts.
static __always_inline void drop_slice(__u64 account, __u64 old_row, __u64 row, enum Step step) {
  const __u64 lasted = pmu_end_slice(account, 0);
  add_to_row(row_of(account, step == kJustMissed || !row ? old_row : row), kUncounted, lasted);
}

// Tasks that share a row share a slice, so a switch between them reads no counter.
__noinline int pmu_step(__u64 account, __u64 step) {
  struct ChargeCpu* const cpu = this_cpu();
  struct ChargeSlice* const slice = slice_of(account);
  __u64 kind = settings_of(account)->subject;
  KEEP(kind);
  if (!cpu || !slice || !slice->is_on || kind >= kChargeSubjects) return 0;
  const __u64 old_row = slice->row;
  if (step != kSwitch || slice->subject != cpu->subjects[kind]) {
    slice->subject = cpu->subjects[kind];
    slice->row = find_row(account, cpu, slice->subject);
  }
  const __u64 row = slice->row;
  if (step >= kJustMissed) {
    drop_slice(account, old_row, row, step);
  } else if (row != old_row || step == kSettle) {
    pmu_end_slice(account, old_row);
  }
  if (!charges_times() || !has_feature(account, kChargesTimes)) return 0;
  if (cpu->used) add_to_row(row_of(account, old_row), kUsed, cpu->used);
  if (cpu->held)
    pmu_add_piece(account, cpu->was_idle || step != kSwitch ? kNobody : old_row, cpu->last_group,
                  cpu->held);
  if (cpu->waited && row) pmu_charge_wait(account, row);
  return 0;
}

// An interrupt's hook can break into one that runs with interrupts on.
static __always_inline struct ChargeCpu* enter(struct ChargeCpu* cpu) {
  if (!cpu || cpu->is_busy) return 0;
  *(volatile __u32*)&cpu->is_busy = 1;
  return cpu;
}

static __always_inline void leave(struct ChargeCpu* cpu) { *(volatile __u32*)&cpu->is_busy = 0; }

static __always_inline void step_all(struct ChargeCpu* cpu, enum Step step) {
  ++cpu->turn;
  for (__u64 account = 0; account < settings.account_count; ++account) pmu_step(account, step);
}

// Zero stands for no baseline, so callers set the lowest bit of a value that may be zero.
static __always_inline __u64 rise_to(__u64* last, __u64 value) {
  const __u64 rise = value > *last && *last ? value - *last : 0;
  *last = value;
  return rise;
}

// A turn for the task that is running. It has the step kMissed if that is not the expected one.
__noinline int pmu_follow_current(__u64 step) {
  struct ChargeCpu* const cpu = this_cpu();
  if (!cpu) return 0;
  struct task_struct* const task = (void*)bpf_get_current_task();
  const int is_missed = cpu->accounts && cpu->task != (__u64)task;
  if (is_missed && step != kJustMissed) step = kMissed;
  cpu->missed_switches += is_missed;
  note_task(cpu, task, /*is_typed=*/0);
  if (charges_times()) {
    const __u32 id = BPF_CORE_READ(task, pid);
    const __u64 used = rise_to(&cpu->task_used, BPF_CORE_READ(task, se.sum_exec_runtime) | 1);
    cpu->used = is_missed || !id ? 0 : used;
    cpu->is_idle = !id;
    cpu->group = (__u64)BPF_CORE_READ(task, sched_task_group);
    cpu->held =
        is_missed ? rise_to(&cpu->queue_clock, BPF_CORE_READ(task, se.cfs_rq, rq, clock)) : 0;
    cpu->waited = 0;
    if (step == kJustMissed && id) note_wait(cpu, id, BPF_CORE_READ(task, sched_info.run_delay), 0);
  }
  step_all(cpu, step);
  return 0;
}

SEC("tp_btf/sched_switch")
int pmu_switch(const __u64* arguments) {
  struct task_struct* const previous = (void*)arguments[1];
  struct task_struct* const next = (void*)arguments[2];
  struct ChargeCpu* const cpu = this_cpu();
  if (!cpu || !cpu->accounts || !enter(cpu)) return 0;
  if (cpu->task != bpf_get_current_task()) pmu_follow_current(kMissed);
  note_task(cpu, next, /*is_typed=*/1);
  if (charges_times()) {
    const __u64 now = next->se.cfs_rq->rq->clock;
    const __u64 used = rise_to(&cpu->task_used, previous->se.sum_exec_runtime | 1);
    cpu->task_used = next->se.sum_exec_runtime | 1;
    cpu->was_idle = cpu->is_idle;
    cpu->is_idle = next->pid == 0;
    cpu->last_group = cpu->group;
    cpu->group = (__u64)next->sched_task_group;
    cpu->used = cpu->was_idle ? 0 : used;
    cpu->held = rise_to(&cpu->queue_clock, now);
    cpu->waited = 0;
    // The scheduler books the wait just after this tracepoint.
    const __u64 queued = next->sched_info.last_queued;
    const __u64 here = queued && queued < now ? now - queued : 0;
    if (!cpu->is_idle) note_wait(cpu, next->pid, next->sched_info.run_delay + here, here);
  }
  step_all(cpu, kSwitch);
  leave(cpu);
  return 0;
}

static __always_inline int follow_current(enum Step step) {
  struct ChargeCpu* const cpu = this_cpu();
  if (!cpu || !cpu->accounts || !enter(cpu)) return 0;
  pmu_follow_current(step);
  leave(cpu);
  return 0;
}

// From Linux 6.16 this runs as a task resumes. It ends the slice of a missed switch before the task
// has done any work, which would otherwise be lost with that slice.
SEC("raw_tp/sched_exit_tp")
int pmu_resume(void) {
  const struct ChargeCpu* const cpu = this_cpu();
  return cpu && cpu->task != bpf_get_current_task() ? follow_current(kJustMissed) : 0;
}

// Has a slice take the wires that the exporter has left for it. Their baselines are from this turn.
static __always_inline void rewire(struct ChargeCpu* cpu, __u64 account, __u64 is_on) {
  // With the slack, the time between the reads of two clocks never looks like a wait.
  enum { kSlack = 20000 };
  struct ChargeSlice* const slice = slice_of(account);
  const struct ChargeWire* const next = entry_of(&pmu_wires, 0);
  if (!slice || !next) return;
  struct ChargeWire* const wires = (void*)(slice + 1);
  for (__u32 i = 0; i < settings.most_wires; ++i) {
    wires[i] = next[i];
    wires[i].baseline = read_wire(&wires[i]) + (wires[i].minus ? kSlack : 0);
  }
  cpu->accounts += is_on - slice->is_on;
  slice->is_on = is_on;
  slice->row = 0;
}

// Never attached. The exporter runs it on a CPU to charge the slices so far, since a task may never
// switch. It leaves the count of each of the CPU's events in its slot.
SEC("raw_tp")
int pmu_settle(const struct ChargeSettle* arguments) {
  struct ChargeCpu* const cpu = enter(this_cpu());
  if (!cpu) return kSettleIsBusy;
  if (!cpu->accounts) cpu->task_used = cpu->queue_clock = 0;
  pmu_follow_current(kSettle);
  pmu_read_slot(arguments->clock);
  for (__u64 slot = 1; slot < settings.slots && slot < arguments->slots; ++slot)
    pmu_read_slot(slot);
  if (arguments->account < settings.account_count) {
    rewire(cpu, arguments->account, arguments->is_on);
    cpu->used = cpu->held = cpu->waited = 0;
    pmu_step(arguments->account, kMove);
  }
  leave(cpu);
  return (settings.features & kChargesTimes) && !kernel_has_times() ? kSettledWithoutTimes
                                                                    : kSettled;
}

// This runs in the task that makes a move, so it serves a task that moves itself.
SEC("raw_tp/cgroup_attach_task")
int pmu_cg_attach(void) { return follow_current(kMove); }

// The kernel interrupts the CPU of a task that another one moves. The exporter attaches this to the
// end of such interrupts, whose tracepoint differs between architectures.
SEC("raw_tp")
int pmu_cg_ipi(void) { return follow_current(kMove); }

SEC("raw_tp/sched_process_exec")
int pmu_ps_exec(void) {
  const __u64 id = process_id_of((void*)bpf_get_current_task());
  int has_new_row = 0;
  for (__u64 account = 0; id && account < settings.account_count; ++account)
    has_new_row |= pmu_note_exec(account, id);
  return has_new_row ? follow_current(kMove) : 0;
}

// NOLINTEND(performance-no-int-to-ptr)
