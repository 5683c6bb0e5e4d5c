#pragma once

#include <cstddef>
#include <cstdint>

#include "pmu/workloads/workload.h"

#if !defined(__x86_64__) && !defined(__aarch64__)
#error "The workloads are written for x86-64 and arm64."
#endif

// The workloads' inner loops. They are in assembly, so that no compiler drops work or turns a
// branch into a conditional move. loops_x86.cc and loops_arm64.cc each have all of them.
namespace pmu {

void MultiplyInAChain(std::uint64_t steps);
void AddSideBySide(std::uint64_t steps);

// Advances a xorshift generator, and branches on its bits in `mask`.
void BranchOnRandomBits(std::uint64_t steps, std::uint64_t mask, std::uint64_t& state);

// These take a cache line, and the first two a multiple of eight steps.
void LoadWords(std::uint64_t* line, std::uint64_t steps);
void StoreWords(std::uint64_t* line, std::uint64_t steps);
void StoreByteAndLoadWord(std::uint64_t* line, std::uint64_t steps);
void StoreWordAndLoadWord(std::uint64_t* line, std::uint64_t steps);

// A walk over places `stride` bytes apart, whose number is a power of two. A linear congruential
// generator chooses each, so that no prefetcher can follow.
struct RandomWalk {
  static constexpr std::uint64_t kMultiplier = 6364136223846793005;
  static constexpr std::uint64_t kIncrement = 1442695040888963407;
  // The generator's low bits visit each place once in every round. Its high bits do not repeat.
  static constexpr std::uint64_t kEachOnce = 0;
  static constexpr std::uint64_t kNoPattern = 32;

  std::byte* start = nullptr;
  std::uint64_t places = 0;
  std::uint64_t stride = 0;
  std::uint64_t shift = kNoPattern;
  std::uint64_t state = 1;
};

// Each place must hold zero. It is added to the generator, so each load waits for the last.
void LoadAlong(RandomWalk& walk, std::uint64_t steps);
void StoreAlong(RandomWalk& walk, std::uint64_t steps);

void FlushFromCaches(const std::byte* line);
void AwaitFlushes();

// For generated code. The first returns where the next instruction goes.
std::byte* WriteNoOperation(std::byte* at);
void WriteJump(std::byte* at, const std::byte* to);
void WriteReturn(std::byte* at);
void CallGeneratedCode(const std::byte* code);

enum class SpecialLoop {
  kPort0,
  kPort1,
  kPort5,
  kPort6,
  kHeavy256,
  kLight512,
  kHeavy512,
  kBursts512
};

// Fails if this CPU lacks the instructions.
absl::StatusOr<Workload> MakeSpecialLoop(SpecialLoop loop);

}  // namespace pmu
