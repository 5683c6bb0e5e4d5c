// Intel's and AMD's core PMU for QEMU's emulated x86, so that Linux's real drivers run on it.
// The linker's --wrap puts these functions in front of QEMU's own. machine.sh gives the settings.
//
// Instructions are counted exactly. Every other event is a fixed multiple of them, chosen by the
// code that the driver programs. There is no overflow interrupt, so sampling does not work.

// clang-format off
#include "qemu/osdep.h"
#include "cpu.h"
#include "exec/exec-all.h"
#include "qemu/seqlock.h"
#include "softmmu/timers-state.h"
// clang-format on

enum { kMostCpus = 256, kGeneral = 8, kFixed = 4, kAllCounters = kGeneral + kFixed };
enum {
  kInstructions = 0xc0,
  kIntelCycles = 0x3c,
  kAmdCycles = 0x76,
  kRefCycles = 0x300,
  kSlots = 0x400
};
enum {
  kTopdown = 0x8000
};  // Linux's codes for the bytes of PERF_METRICS: 0x8000, 0x8100 and so on.
#define BITS_48 0xffffffffffffULL

typedef struct {
  uint64_t select[kGeneral], fixed_control, global_control;
  long double counts[kAllCounters];  // The fixed ones follow the general ones.
  double rates[kAllCounters];
  uint64_t instructions;
  int64_t counted_until;
  bool was_busy;  // When its last turn on the emulator's thread ended.
} Pmu;

static Pmu pmus[kMostCpus];
static GHashTable* given_rates;
static unsigned version, general, fixed, has_metrics;
static uint64_t atoms;  // A bit for each CPU that is an efficiency core.
static uint64_t dead;   // A bit for each general counter that never counts.

// A test sets this with the subleaf of our own CPUID leaf. A busy CPU then goes on counting while
// others have their turns. That makes its counts per second exact, but its totals too high.
enum { kSideBySideLeaf = 0x4f000000 };
static bool runs_side_by_side;

static uint64_t setting(const char* name) {
  return getenv(name) ? strtoull(getenv(name), NULL, 0) : 0;
}

static void __attribute__((constructor)) read_settings(void) {
  version = setting("PMU_VERSION");
  general = setting("PMU_GENERAL");
  fixed = setting("PMU_FIXED");
  has_metrics = setting("PMU_METRICS");
  atoms = setting("PMU_ATOMS");
  dead = setting("PMU_DEAD");
  given_rates = g_hash_table_new(NULL, NULL);
  // Pairs of a code in hex and its rate.
  const char* rates = getenv("PMU_RATES") ? getenv("PMU_RATES") : "";
  uint64_t code;
  double rate;
  for (int size; sscanf(rates, "%" SCNx64 " %lf%n", &code, &rate, &size) == 2; rates += size)
    g_hash_table_insert(given_rates, GSIZE_TO_POINTER(code), g_memdup2(&rate, sizeof rate));
  for (int cpu = 0; cpu < kMostCpus; ++cpu) pmus[cpu].global_control = (1 << kGeneral) - 1;
}

static bool is_amd(CPUX86State* env) { return IS_AMD_CPU(env); }
static Pmu* pmu_of(CPUX86State* env) { return &pmus[env_cpu(env)->cpu_index]; }

// Events for each instruction.
static double rate_of(CPUX86State* env, uint64_t code) {
  static const double topdown[] = {.242, .034, .192, .532, .044, .029, .122, .305};
  const double* given = g_hash_table_lookup(given_rates, GSIZE_TO_POINTER(code));
  if (given) return *given;
  if (code == kInstructions) return 1;
  if (code == (is_amd(env) ? kAmdCycles : kIntelCycles)) return 1.25;
  if (!is_amd(env)) {
    if (code & 1 << 21) return rate_of(env, code & ~(1 << 21));  // The sibling thread is idle.
    if (code == kRefCycles) return 1;
    if (code == kSlots || code == 0x1a4) return 6 * rate_of(env, kIntelCycles);
    if ((code & ~0x700) == kTopdown) return topdown[code >> 8 & 7] * rate_of(env, kSlots);
  }
  // From 0.001 to 0.05, by a hash. Two tools get the same count only if they program the same code.
  return 0.001 + 0.049 * ((code + 1) * 0x9e3779b97f4a7c15ULL >> 40) / (1 << 24);
}

static int64_t now(CPUState* cpu) {
  return timers_state.qemu_icount + cpu->icount_budget - cpu_neg(cpu)->icount_decr.u16.low -
         cpu->icount_extra;
}

// Called before anything changes what counts: a register, or the privilege level.
static void catch_up(CPUX86State* env) {
  Pmu* pmu = pmu_of(env);
  const int64_t run = now(env_cpu(env)) - pmu->counted_until;
  if (run <= 0) return;
  pmu->counted_until += run;
  pmu->instructions += run;
  const bool is_user = env->hflags & HF_CPL_MASK;
  for (int i = 0; i < kGeneral; ++i) {
    const bool counts = pmu->select[i] >> 22 & 1 && pmu->select[i] >> (is_user ? 16 : 17) & 1;
    if (counts && pmu->global_control >> i & 1 && !(dead >> i & 1))
      pmu->counts[i] += run * pmu->rates[i];
  }
  for (int i = 0; i < kFixed; ++i) {
    if (pmu->fixed_control >> (4 * i + is_user) & 1 && pmu->global_control >> (32 + i) & 1)
      pmu->counts[kGeneral + i] += run * pmu->rates[kGeneral + i];
  }
}

static uint64_t count_of(Pmu* pmu, int counter) { return (uint64_t)pmu->counts[counter] & BITS_48; }

static uint64_t metrics_of(CPUX86State* env) {
  uint64_t bytes = 0;
  for (int i = 0; i < 8; ++i)
    bytes |= (uint64_t)(255 * rate_of(env, kTopdown | i << 8) / rate_of(env, kSlots) + 0.5)
             << 8 * i;
  return bytes;
}

static int counter_at(CPUX86State* env, uint32_t msr) {
  if (is_amd(env)) return msr - 0xc0010200 < 12 && msr & 1 ? (msr - 0xc0010200) / 2 : -1;
  if (msr - 0xc1 < kGeneral) return msr - 0xc1;
  if (msr - 0x4c1 < kGeneral) return msr - 0x4c1;
  return msr - 0x309 < kFixed ? kGeneral + msr - 0x309 : -1;
}

static uint64_t* control_at(CPUX86State* env, uint32_t msr) {
  Pmu* pmu = pmu_of(env);
  if (msr == (is_amd(env) ? 0xc0000301 : 0x38f)) return &pmu->global_control;
  if (is_amd(env))
    return msr - 0xc0010200 < 12 && !(msr & 1) ? &pmu->select[(msr - 0xc0010200) / 2] : NULL;
  if (msr == 0x38d) return &pmu->fixed_control;
  return msr - 0x186 < kGeneral ? &pmu->select[msr - 0x186] : NULL;
}

static void put(CPUX86State* env, uint64_t value) {
  env->regs[R_EAX] = (uint32_t)value, env->regs[R_EDX] = value >> 32;
}

#define WRAP(name, ...)            \
  void __real_##name(__VA_ARGS__); \
  void __wrap_##name(__VA_ARGS__); \
  void __wrap_##name(__VA_ARGS__)

WRAP(helper_wrmsr, CPUX86State* env) {
  const uint32_t msr = env->regs[R_ECX];
  const uint64_t value = (uint32_t)env->regs[R_EAX] | (uint64_t)env->regs[R_EDX] << 32;
  Pmu* pmu = pmu_of(env);
  catch_up(env);
  if (counter_at(env, msr) >= 0) {
    pmu->counts[counter_at(env, msr)] = (msr - 0xc1 < kGeneral ? (int32_t)value : value) & BITS_48;
  } else if (control_at(env, msr)) {
    static const uint64_t fixed_codes[] = {kInstructions, kIntelCycles, kRefCycles, kSlots};
    *control_at(env, msr) = value;
    for (int i = 0; i < kGeneral; ++i)
      pmu->rates[i] = rate_of(env, pmu->select[i] & 0xfffa4ffffULL);
    for (int i = 0; i < kFixed; ++i)
      pmu->rates[kGeneral + i] =
          rate_of(env, fixed_codes[i] | (pmu->fixed_control >> (4 * i + 2) & 1) << 21);
  } else {
    __real_helper_wrmsr(env);
  }
}

WRAP(helper_rdmsr, CPUX86State* env) {
  const uint32_t msr = env->regs[R_ECX];
  Pmu* pmu = pmu_of(env);
  catch_up(env);
  if (counter_at(env, msr) >= 0)
    put(env, count_of(pmu, counter_at(env, msr)));
  else if (control_at(env, msr))
    put(env, *control_at(env, msr));
  else if (msr == 0x345)
    put(env, 1 << 13 | has_metrics << 15);  // PERF_CAPABILITIES
  else if (msr == 0x329)
    put(env, metrics_of(env));
  else if (msr == 0xe7)
    put(env, pmu->instructions);  // MPERF and APERF
  else if (msr == 0xe8)
    put(env, pmu->instructions * rate_of(env, is_amd(env) ? kAmdCycles : kIntelCycles));
  else
    __real_helper_rdmsr(env);
}

// QEMU has compiled this as an instruction that never returns.
WRAP(helper_rdpmc, CPUX86State* env) {
  const uint32_t index = env->regs[R_ECX];
  const int counter = (index & 0xff) + (index >> 30 & 1 ? kGeneral : 0);
  if ((env->hflags & HF_CPL_MASK && !(env->cr[4] & CR4_PCE_MASK)) || counter >= kAllCounters)
    __real_helper_rdpmc(env);
  catch_up(env);
  put(env, index >> 29 & 1 ? metrics_of(env) : count_of(pmu_of(env), counter));
  env->eip += 2;
  cpu_loop_exit(env_cpu(env));
}

WRAP(helper_cpuid, CPUX86State* env) {
  const uint32_t leaf = env->regs[R_EAX], subleaf = env->regs[R_ECX];
  target_ulong* r = env->regs;
  __real_helper_cpuid(env);
  if (leaf == kSideBySideLeaf) runs_side_by_side = subleaf;
  if (leaf == 6) r[R_ECX] |= 1;                // APERF and MPERF
  if (leaf == 0x80000007) r[R_EDX] |= 1 << 8;  // A steady TSC
  if (is_amd(env)) {
    if (leaf == 0x80000001) r[R_ECX] |= 1 << 22 | 1 << 23;  // Topology, and six counters
    if (leaf == 0x80000022) r[R_EAX] = version >= 2, r[R_EBX] = general;
    return;
  }
  if (leaf == 1) r[R_ECX] |= 1 << 15;  // PERF_CAPABILITIES
  if (leaf == 7 && subleaf == 0 && atoms) r[R_EDX] |= 1 << 15;
  if (leaf == 0x1a && atoms)
    r[R_EAX] = (atoms >> env_cpu(env)->cpu_index & 1 ? 0x20 : 0x40) << 24 | 1;
  if (leaf == 0xa) {
    r[R_EAX] = version | general << 8 | 48 << 16 | (has_metrics ? 8 : 7) << 24;
    r[R_EBX] = 0, r[R_ECX] = version >= 5 ? (1 << fixed) - 1 : 0,
    r[R_EDX] = fixed | 48 << 5 | (version >= 5) << 15;
  }
}

// The CPUs take turns on one thread, and share one count of instructions.
WRAP(icount_prepare_for_run, CPUState* cpu) {
  Pmu* pmu = &pmus[cpu->cpu_index];
  __real_icount_prepare_for_run(cpu);
  if (!runs_side_by_side || !pmu->was_busy) pmu->counted_until = now(cpu);
}
WRAP(icount_process_data, CPUState* cpu) {
  catch_up(cpu->env_ptr), __real_icount_process_data(cpu);
  pmus[cpu->cpu_index].was_busy = !cpu->halted;
}

WRAP(helper_syscall, CPUX86State* env, int a) { catch_up(env), __real_helper_syscall(env, a); }
WRAP(helper_sysret, CPUX86State* env, int a) { catch_up(env), __real_helper_sysret(env, a); }
WRAP(helper_iret_protected, CPUX86State* env, int a, int b) {
  catch_up(env), __real_helper_iret_protected(env, a, b);
}
WRAP(x86_cpu_do_interrupt, CPUState* cpu) {
  catch_up(cpu->env_ptr), __real_x86_cpu_do_interrupt(cpu);
}
WRAP(do_interrupt_x86_hardirq, CPUX86State* env, int a, int b) {
  catch_up(env), __real_do_interrupt_x86_hardirq(env, a, b);
}
