#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "pmu/base/files.h"
#include "pmu/base/status.h"
#include "pmu/workloads/loops.h"
#include "pmu/workloads/makers.h"

namespace pmu {
namespace {

constexpr std::size_t kLineSize = 64;

// Writing gives each page a frame of its own. Unwritten ones all share the kernel's page of zeros.
absl::StatusOr<Memory> MapWrittenMemory(std::size_t bytes) {
  absl::StatusOr<Memory> memory = MapMemory(bytes);
  if (memory.ok()) std::memset(memory->get(), 0, bytes);
  return memory;
}

absl::StatusOr<Workload> Walk(const absl::StatusOr<Memory>& memory, RandomWalk walk,
                              std::uint64_t steps,
                              void (*along)(RandomWalk&, std::uint64_t) = LoadAlong) {
  PMU_RETURN_IF_ERROR(memory.status());
  walk.start = memory->get();
  // Every page is faulted in beforehand.
  RandomWalk first = walk;
  first.shift = RandomWalk::kEachOnce;
  along(first, walk.places);
  return Workload{steps, [owner = *memory, walk, steps, along]() mutable { along(walk, steps); }};
}

absl::StatusOr<Workload> LoadsWithin(std::size_t bytes) {
  return Walk(MapWrittenMemory(bytes), {.places = bytes / kLineSize, .stride = kLineSize}, 250'000);
}

// These pages cost only their page tables, and the TLB cannot merge neighbours as they share a
// frame.
absl::StatusOr<Workload> LoadsAmongPages(std::size_t pages) {
  return Walk(MapMemory(pages * PageSize()), {.places = pages, .stride = PageSize()}, 100'000);
}

}  // namespace

std::size_t PageSize() { return static_cast<std::size_t>(::sysconf(_SC_PAGESIZE)); }

absl::StatusOr<Memory> MapMemory(std::size_t bytes) {
  void* const start = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return Unavailable("cannot map memory: " + ErrorText(errno));
  ::madvise(start, bytes, MADV_NOHUGEPAGE);
  return Memory(static_cast<std::byte*>(start),
                [bytes](std::byte* memory) { ::munmap(memory, bytes); });
}

absl::StatusOr<Memory> MapManyPages(std::size_t pages) {
  const std::size_t mebibytes = pages * PageSize() >> 20;
  if (mebibytes <= 64) return MapMemory(pages * PageSize());
  return Unavailable("with this kernel's page size it would take ", mebibytes, " MiB");
}

absl::StatusOr<Workload> MakeNearLoads(const CpuList& /*cpus*/) { return LoadsWithin(8 << 10); }

// Level 1 holds 24 to 64 KiB, and level 2 at least 256 KiB on x86 and 512 on Arm.
absl::StatusOr<Workload> MakeMidLoads(const CpuList& /*cpus*/) {
#ifdef __aarch64__
  return LoadsWithin(256 << 10);
#else
  return LoadsWithin(128 << 10);
#endif
}

// The lines are too far apart for a prefetcher to fetch one along with its neighbour.
absl::StatusOr<Workload> MakeColdLoads(const CpuList& /*cpus*/) {
  constexpr std::size_t kLines = 16'384;
  constexpr std::size_t kStride = 1024;
  const absl::StatusOr<Memory> memory = MapWrittenMemory(kLines * kStride);
  absl::StatusOr<Workload> workload =
      Walk(memory, {.places = kLines, .stride = kStride, .shift = RandomWalk::kEachOnce}, kLines);
  PMU_RETURN_IF_ERROR(workload.status());
  workload->prepare = [lines = *memory] {
    for (std::size_t line = 0; line < kLines; ++line) FlushFromCaches(lines.get() + line * kStride);
    AwaitFlushes();
  };
  return workload;
}

absl::StatusOr<Workload> MakePageLoads(const CpuList& /*cpus*/) { return LoadsAmongPages(65'536); }
absl::StatusOr<Workload> MakeFewPageLoads(const CpuList& /*cpus*/) { return LoadsAmongPages(16); }

absl::StatusOr<Workload> MakePageStores(const CpuList& /*cpus*/) {
  constexpr std::size_t kPages = 16'384;
  return Walk(MapManyPages(kPages), {.places = kPages, .stride = PageSize()}, 100'000, StoreAlong);
}

}  // namespace pmu
