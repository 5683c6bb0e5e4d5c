#ifdef __x86_64__

#include <cstring>

#include "pmu/workloads/loops.h"

// The start is aligned so that no loop's branch crosses 32 bytes, which Skylake cannot cache.
#define PMU_LOOP(body) ".p2align 6\n1:\n" body "\nsub $1, %[steps]\njnz 1b\n"
#define PMU_EIGHT_TIMES(line, ...)                              \
  asm volatile(PMU_LOOP(".rept 8\n" line "\n.endr") __VA_ARGS__ \
               : [steps] "+r"(steps)                            \
               :                                                \
               : "cc", "rax", "xmm1")
#define PMU_TEN_VECTORS(line) ".irp n,0,1,2,3,4,5,6,7,8,9\n" line "\n.endr"
#define PMU_VECTOR_LOOP(line)                                                                  \
  asm volatile("vzeroall\n" PMU_LOOP(PMU_TEN_VECTORS(line)) "vzeroupper"                       \
               : [steps] "+r"(steps)                                                           \
               :                                                                               \
               : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", \
                 "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15")
#define PMU_LOOP_OVER_LINE(body) \
  asm volatile(PMU_LOOP(body) : [steps] "+&r"(steps) : [line] "r"(line) : "cc", "rax", "memory")

namespace pmu {
namespace {

void MaskBytes(std::uint64_t steps) { PMU_EIGHT_TIMES("pmovmskb %%xmm0, %%eax"); }

void MultiplySideBySide(std::uint64_t steps) { PMU_EIGHT_TIMES("imul $7, %k[steps], %%eax"); }

void PermuteLanes(std::uint64_t steps) {
  PMU_EIGHT_TIMES("vpermq $27, %%ymm0, %%ymm1", "vzeroupper");
}

void JumpAhead(std::uint64_t steps) { PMU_EIGHT_TIMES("jmp 2f\n.p2align 4\n2:"); }

// One chain of these would be too thin for the core to take it as heavy.
void MultiplyAdd256(std::uint64_t steps) {
  PMU_VECTOR_LOOP("vfmadd231pd %%ymm10, %%ymm10, %%ymm\\n");
}
void MultiplyAdd512(std::uint64_t steps) {
  PMU_VECTOR_LOOP("vfmadd231pd %%zmm10, %%zmm10, %%zmm\\n");
}
void Add512(std::uint64_t steps) { PMU_VECTOR_LOOP("vpaddq %%zmm10, %%zmm\\n, %%zmm\\n"); }

// A license outlasts its last instruction by 0.7 ms, so each burst has to ask for it anew.
void BurstsOf512(std::uint64_t steps) {
  for (; steps > 0; --steps) {
    MultiplyAdd512(20'000);
    MultiplyInAChain(600'000);
  }
}

absl::StatusOr<Workload> LoopIf(bool has_feature, const char* feature, void (*loop)(std::uint64_t),
                                std::uint64_t rounds, std::uint64_t steps_in_round = 1) {
  if (!has_feature) return absl::UnimplementedError(std::string("this CPU lacks ") + feature);
  return Workload{rounds * steps_in_round, [=] { loop(rounds); }};
}

}  // namespace

// Moves and additions of constants are avoided throughout, as the renamer can do those itself.
void MultiplyInAChain(std::uint64_t steps) {
  std::uint32_t product = 3;
  asm volatile(PMU_LOOP("imul %[product], %[product]\nimul %[product], %[product]")
               : [steps] "+r"(steps), [product] "+r"(product)
               :
               : "cc");
}

void AddSideBySide(std::uint64_t steps) {
  asm volatile(
      PMU_LOOP(
          ".irp sum,eax,ecx,edx,esi,r8d,r9d,eax,ecx,edx,esi,r8d,r9d\nadd %k[steps], %%\\sum\n.endr")
      : [steps] "+r"(steps)
      :
      : "cc", "rax", "rcx", "rdx", "rsi", "r8", "r9");
}

void BranchOnRandomBits(std::uint64_t steps, std::uint64_t mask, std::uint64_t& state) {
  asm volatile(PMU_LOOP("mov %[state], %%rax\nshl $13, %%rax\nxor %%rax, %[state]\n"
                        "mov %[state], %%rax\nshr $7, %%rax\nxor %%rax, %[state]\n"
                        "mov %[state], %%rax\nshl $17, %%rax\nxor %%rax, %[state]\n"
                        "test %[mask], %[state]\njz 2f\nnop\n2:")
               : [steps] "+&r"(steps), [state] "+&r"(state)
               : [mask] "r"(mask)
               : "cc", "rax");
}

void LoadWords(std::uint64_t* line, std::uint64_t steps) {
  steps /= 8;
  PMU_LOOP_OVER_LINE(".irp at,0,8,16,24,32,40,48,56\nmov \\at(%[line]), %%rax\n.endr");
}

void StoreWords(std::uint64_t* line, std::uint64_t steps) {
  steps /= 8;
  PMU_LOOP_OVER_LINE(".irp at,0,8,16,24,32,40,48,56\nmov %[steps], \\at(%[line])\n.endr");
}

void StoreByteAndLoadWord(std::uint64_t* line, std::uint64_t steps) {
  PMU_LOOP_OVER_LINE("mov %%al, (%[line])\nmov (%[line]), %%rax");
}

void StoreWordAndLoadWord(std::uint64_t* line, std::uint64_t steps) {
  PMU_LOOP_OVER_LINE("mov %%rax, (%[line])\nmov (%[line]), %%rax");
}

// Leaves the next place's offset in rax.
#define PMU_NEXT_PLACE                                         \
  "imul %[multiplier], %[state]\nadd %[increment], %[state]\n" \
  "mov %[state], %%rax\nshr %%cl, %%rax\nand %[mask], %%rax\nimul %[stride], %%rax\n"
#define PMU_WALK_OPERANDS                          \
  [steps] "+&r"(steps),                            \
      [state] "+&r"(walk.state)                    \
      : [start] "r"(walk.start),                   \
        [mask] "r"(walk.places - 1),               \
        [stride] "r"(walk.stride),                 \
        "c"(walk.shift),                           \
        [multiplier] "r"(RandomWalk::kMultiplier), \
        [increment] "r"(RandomWalk::kIncrement)    \
      : "cc", "rax", "memory"

void LoadAlong(RandomWalk& walk, std::uint64_t steps) {
  asm volatile(PMU_LOOP(PMU_NEXT_PLACE "add (%[start],%%rax), %[state]") : PMU_WALK_OPERANDS);
}

void StoreAlong(RandomWalk& walk, std::uint64_t steps) {
  asm volatile(PMU_LOOP(PMU_NEXT_PLACE "mov %[steps], (%[start],%%rax)") : PMU_WALK_OPERANDS);
}

void FlushFromCaches(const std::byte* line) {
  asm volatile("clflush (%0)" : : "r"(line) : "memory");
}
void AwaitFlushes() { asm volatile("mfence" : : : "memory"); }

std::byte* WriteNoOperation(std::byte* at) {
  constexpr std::uint32_t kFourByteNop = 0x00401f0f;
  std::memcpy(at, &kFourByteNop, sizeof kFourByteNop);
  return at + sizeof kFourByteNop;
}

void WriteJump(std::byte* at, const std::byte* to) {
  const auto distance = static_cast<std::int32_t>(to - (at + 5));
  at[0] = std::byte{0xe9};
  std::memcpy(at + 1, &distance, sizeof distance);
}

void WriteReturn(std::byte* at) { at[0] = std::byte{0xc3}; }

// The compiler may keep data in the 128 bytes below the stack pointer.
void CallGeneratedCode(const std::byte* code) {
  asm volatile("lea -128(%%rsp), %%rsp\ncall *%0\nlea 128(%%rsp), %%rsp" : : "r"(code) : "memory");
}

absl::StatusOr<Workload> MakeSpecialLoop(SpecialLoop loop) {
  const bool has_512 = __builtin_cpu_supports("avx512f");
  switch (loop) {
    case SpecialLoop::kPort0:
      return LoopIf(true, "", MaskBytes, 400'000, 8);
    case SpecialLoop::kPort1:
      return LoopIf(true, "", MultiplySideBySide, 400'000, 8);
    case SpecialLoop::kPort5:
      return LoopIf(__builtin_cpu_supports("avx2"), "AVX2", PermuteLanes, 400'000, 8);
    case SpecialLoop::kPort6:
      return LoopIf(true, "", JumpAhead, 200'000, 8);
    case SpecialLoop::kHeavy256:
      return LoopIf(__builtin_cpu_supports("fma"), "FMA", MultiplyAdd256, 6'000'000);
    case SpecialLoop::kLight512:
      return LoopIf(has_512, "AVX-512", Add512, 6'000'000);
    case SpecialLoop::kHeavy512:
      return LoopIf(has_512, "AVX-512", MultiplyAdd512, 6'000'000);
    case SpecialLoop::kBursts512:
      break;
  }
  return LoopIf(has_512, "AVX-512", BurstsOf512, 15);
}

}  // namespace pmu

#endif
