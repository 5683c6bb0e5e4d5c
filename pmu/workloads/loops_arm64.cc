#ifdef __aarch64__

#include <cstring>

#include "pmu/workloads/loops.h"

#define PMU_LOOP(body) ".p2align 6\n1:\n" body "\nsubs %[steps], %[steps], #1\nb.ne 1b\n"
#define PMU_LOOP_OVER_LINE(body) \
  asm volatile(PMU_LOOP(body) : [steps] "+&r"(steps) : [line] "r"(line) : "cc", "x9", "memory")

namespace pmu {
namespace {

void WriteInstruction(std::byte* at, std::uint32_t instruction) {
  std::memcpy(at, &instruction, sizeof instruction);
}

}  // namespace

void MultiplyInAChain(std::uint64_t steps) {
  std::uint32_t product = 3;
  asm volatile(PMU_LOOP(".rept 2\nmul %w[product], %w[product], %w[product]\n.endr")
               : [steps] "+r"(steps), [product] "+r"(product)
               :
               : "cc");
}

void AddSideBySide(std::uint64_t steps) {
  asm volatile(PMU_LOOP(".irp n,9,10,11,12,13,14,9,10,11,12,13,14\nadd x\\n, x\\n, %[steps]\n.endr")
               : [steps] "+r"(steps)
               :
               : "cc", "x9", "x10", "x11", "x12", "x13", "x14");
}

void BranchOnRandomBits(std::uint64_t steps, std::uint64_t mask, std::uint64_t& state) {
  asm volatile(PMU_LOOP("eor %[state], %[state], %[state], lsl #13\n"
                        "eor %[state], %[state], %[state], lsr #7\n"
                        "eor %[state], %[state], %[state], lsl #17\n"
                        "tst %[state], %[mask]\nb.eq 2f\nnop\n2:")
               : [steps] "+&r"(steps), [state] "+&r"(state)
               : [mask] "r"(mask)
               : "cc");
}

// Neighbours are kept apart, as some cores fuse two accesses into a pair.
void LoadWords(std::uint64_t* line, std::uint64_t steps) {
  steps /= 8;
  PMU_LOOP_OVER_LINE(".irp at,0,16,32,48,8,24,40,56\nldr x9, [%[line], #\\at]\n.endr");
}

void StoreWords(std::uint64_t* line, std::uint64_t steps) {
  steps /= 8;
  PMU_LOOP_OVER_LINE(".irp at,0,16,32,48,8,24,40,56\nstr %[steps], [%[line], #\\at]\n.endr");
}

void StoreByteAndLoadWord(std::uint64_t* line, std::uint64_t steps) {
  PMU_LOOP_OVER_LINE("strb w9, [%[line]]\nldr x9, [%[line]]");
}

void StoreWordAndLoadWord(std::uint64_t* line, std::uint64_t steps) {
  PMU_LOOP_OVER_LINE("str x9, [%[line]]\nldr x9, [%[line]]");
}

// Leaves the next place's offset in x9.
#define PMU_NEXT_PLACE                                     \
  "madd %[state], %[state], %[multiplier], %[increment]\n" \
  "lsr x9, %[state], %[shift]\nand x9, x9, %[mask]\nmul x9, x9, %[stride]\n"
#define PMU_WALK_OPERANDS                          \
  [steps] "+&r"(steps),                            \
      [state] "+&r"(walk.state)                    \
      : [start] "r"(walk.start),                   \
        [mask] "r"(walk.places - 1),               \
        [stride] "r"(walk.stride),                 \
        [shift] "r"(walk.shift),                   \
        [multiplier] "r"(RandomWalk::kMultiplier), \
        [increment] "r"(RandomWalk::kIncrement)    \
      : "cc", "x9", "memory"

void LoadAlong(RandomWalk& walk, std::uint64_t steps) {
  asm volatile(PMU_LOOP(PMU_NEXT_PLACE "ldr x9, [%[start], x9]\nadd %[state], %[state], x9")
               : PMU_WALK_OPERANDS);
}

void StoreAlong(RandomWalk& walk, std::uint64_t steps) {
  asm volatile(PMU_LOOP(PMU_NEXT_PLACE "str %[steps], [%[start], x9]") : PMU_WALK_OPERANDS);
}

void FlushFromCaches(const std::byte* line) {
  asm volatile("dc civac, %0" : : "r"(line) : "memory");
}
void AwaitFlushes() { asm volatile("dsb sy" : : : "memory"); }

std::byte* WriteNoOperation(std::byte* at) {
  WriteInstruction(at, 0xd503201f);
  return at + 4;
}

void WriteJump(std::byte* at, const std::byte* to) {
  WriteInstruction(at, 0x14000000 | (static_cast<std::uint32_t>((to - at) / 4) & 0x03ffffff));
}

void WriteReturn(std::byte* at) { WriteInstruction(at, 0xd65f03c0); }

void CallGeneratedCode(const std::byte* code) {
  asm volatile("blr %0" : : "r"(code) : "x30", "memory");
}

absl::StatusOr<Workload> MakeSpecialLoop(SpecialLoop /*loop*/) {
  return absl::UnimplementedError("this workload is for x86-64");
}

}  // namespace pmu

#endif
