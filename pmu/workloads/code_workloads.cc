#include <sys/mman.h>

#include <algorithm>
#include <random>
#include <vector>

#include "pmu/base/files.h"
#include "pmu/base/status.h"
#include "pmu/workloads/loops.h"
#include "pmu/workloads/makers.h"

// Workloads of generated code, too large to be compiled in.
namespace pmu {
namespace {

constexpr std::size_t kCodeLine = 64;

// The code starts at the first byte, and takes `steps_in_call` steps each time that it is called.
absl::StatusOr<Workload> RunAsCode(const Memory& memory, std::size_t bytes,
                                   std::uint64_t steps_in_call, std::uint64_t calls) {
  if (::mprotect(memory.get(), bytes, PROT_READ | PROT_EXEC) != 0)
    return absl::PermissionDeniedError("this process may not run generated code: " +
                                       ErrorText(errno));
  char* const start = reinterpret_cast<char*>(memory.get());
  __builtin___clear_cache(start, start + bytes);
  return Workload{steps_in_call * calls, [memory, calls] {
                    for (std::uint64_t call = 0; call < calls; ++call)
                      CallGeneratedCode(memory.get());
                  }};
}

// Fetching runs ahead along predicted jumps, so the far ones outnumber the predictor's targets too.
absl::StatusOr<Workload> ShuffledJumps(const absl::StatusOr<Memory>& memory, std::size_t places,
                                       std::size_t stride) {
  PMU_RETURN_IF_ERROR(memory.status());
  std::vector<std::byte*> jumps(places);
  // Where places are pages, each jump takes another line of its page, to use all of the cache's
  // sets.
  for (std::size_t i = 0; i < places; ++i)
    jumps[i] = memory->get() + i * stride + i * kCodeLine % stride;
  std::shuffle(jumps.begin() + 1, jumps.end(), std::mt19937());
  for (std::size_t i = 0; i + 1 < places; ++i) WriteJump(jumps[i], jumps[i + 1]);
  WriteReturn(jumps.back());
  return RunAsCode(*memory, places * stride, places, 65'536 / places);
}

absl::StatusOr<Workload> JumpsWithin(std::size_t bytes) {
  return ShuffledJumps(MapMemory(bytes), bytes / kCodeLine, kCodeLine);
}

}  // namespace

absl::StatusOr<Workload> MakeFarJumps(const CpuList& /*cpus*/) { return JumpsWithin(4 << 20); }
absl::StatusOr<Workload> MakeNearJumps(const CpuList& /*cpus*/) { return JumpsWithin(4 << 10); }

absl::StatusOr<Workload> MakePageJumps(const CpuList& /*cpus*/) {
  constexpr std::size_t kPages = 16'384;
  return ShuffledJumps(MapManyPages(kPages), kPages, PageSize());
}

absl::StatusOr<Workload> MakeStraightCode(const CpuList& /*cpus*/) {
  constexpr std::size_t kInstructions = 32'768;
  constexpr std::size_t kBytes = 4 * (kInstructions + 1);
  PMU_ASSIGN_OR_RETURN(const Memory memory, MapMemory(kBytes));
  std::byte* next = memory.get();
  for (std::size_t i = 0; i < kInstructions; ++i) next = WriteNoOperation(next);
  WriteReturn(next);
  return RunAsCode(memory, kBytes, kInstructions, 100);
}

}  // namespace pmu
