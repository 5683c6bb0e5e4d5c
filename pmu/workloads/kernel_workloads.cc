#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <thread>

#include "pmu/base/files.h"
#include "pmu/base/status.h"
#include "pmu/base/unique_fd.h"
#include "pmu/workloads/loops.h"
#include "pmu/workloads/makers.h"

// Workloads for the events that the kernel counts itself.
namespace pmu {
namespace {

RandomWalk EachPageOnce(const Memory& memory, std::size_t pages) {
  return {
      .start = memory.get(), .places = pages, .stride = PageSize(), .shift = RandomWalk::kEachOnce};
}

long MajorFaults() {
  rusage usage{};
  ::getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_majflt;
}

}  // namespace

absl::StatusOr<Workload> MakeNewPages(const CpuList& /*cpus*/) {
  constexpr std::size_t kPages = 1024;
  PMU_ASSIGN_OR_RETURN(const Memory memory, MapManyPages(kPages));
  return Workload{kPages,
                  [walk = EachPageOnce(memory, kPages)]() mutable { StoreAlong(walk, kPages); },
                  [pages = memory] { ::madvise(pages.get(), kPages * PageSize(), MADV_DONTNEED); }};
}

// The file has no name, and is in /var/tmp because /tmp is often in memory.
absl::StatusOr<Workload> MakeFilePages(const CpuList& /*cpus*/) {
  constexpr std::size_t kPages = 16;
  const std::string zeros(kPages * PageSize(), '\0');
  const auto file =
      std::make_shared<UniqueFd>(::open("/var/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
  PMU_ASSIGN_OR_RETURN(const Memory memory, MapMemory(zeros.size()));
  if (!*file || ::write(file->get(), zeros.data(), zeros.size()) != std::ssize(zeros) ||
      ::fdatasync(file->get()) != 0 ||
      ::mmap(memory.get(), zeros.size(), PROT_READ, MAP_SHARED | MAP_FIXED, file->get(), 0) ==
          MAP_FAILED) {
    return Unavailable("cannot write a file in /var/tmp: " + ErrorText(errno));
  }
  ::madvise(memory.get(), zeros.size(), MADV_RANDOM);  // Without this, one fault reads them all.
  Workload workload{kPages,
                    [walk = EachPageOnce(memory, kPages)]() mutable { LoadAlong(walk, kPages); },
                    [pages = memory, file] {
                      ::madvise(pages.get(), kPages * PageSize(), MADV_DONTNEED);
                      ::posix_fadvise(file->get(), 0, 0, POSIX_FADV_DONTNEED);
                    }};
  workload.prepare();
  const long before = MajorFaults();
  workload.run();
  if (MajorFaults() - before == kPages) return workload;
  return Unavailable(
      "the file system of /var/tmp keeps its pages in memory or reads ahead, so the workload "
      "cannot cause a known number of major faults");
}

absl::StatusOr<Workload> MakeSleeps(const CpuList& /*cpus*/) {
  constexpr int kSleeps = 50;
  return Workload{kSleeps, [] {
                    for (int i = 0; i < kSleeps; ++i)
                      std::this_thread::sleep_for(std::chrono::microseconds(200));
                  }};
}

absl::StatusOr<Workload> MakeMigrations(const CpuList& cpus) {
  constexpr int kMoves = 20;
  const int home = ::sched_getcpu();
  for (const int away : cpus) {
    if (away == home || !StayOn(away) || !StayOn(home)) continue;
    return Workload{kMoves, [=] {
                      for (int i = 0; i < kMoves; ++i) StayOn(i % 2 == 0 ? away : home);
                    }};
  }
  return Unavailable("the workload needs two CPUs that are neither isolated nor excluded");
}

}  // namespace pmu
