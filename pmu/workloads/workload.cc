#include "pmu/workloads/workload.h"

#include <sched.h>

#include <array>

#include "pmu/base/files.h"
#include "pmu/base/status.h"
#include "pmu/base/thread.h"
#include "pmu/workloads/loops.h"
#include "pmu/workloads/makers.h"

namespace pmu {
namespace {

template <void (*kLoop)(std::uint64_t), std::uint64_t kSteps>
absl::StatusOr<Workload> Repeat(const CpuList& /*cpus*/) {
  return Workload{kSteps, [] { kLoop(kSteps); }};
}

// The bits never repeat, as a predictor can learn tens of thousands of outcomes.
template <std::uint64_t kMask>
absl::StatusOr<Workload> Branches(const CpuList& /*cpus*/) {
  constexpr std::uint64_t kSteps = 400'000;
  return Workload{kSteps, [state = std::uint64_t{0x9e3779b97f4a7c15}]() mutable {
                    BranchOnRandomBits(kSteps, kMask, state);
                  }};
}

template <void (*kLoop)(std::uint64_t*, std::uint64_t), std::uint64_t kSteps>
absl::StatusOr<Workload> OnOneLine(const CpuList& /*cpus*/) {
  return Workload{kSteps, [] {
                    // Some CPUs skip work for data that is zero.
                    alignas(64) std::array<std::uint64_t, 8> line = {1, 2, 3, 4, 5, 6, 7, 8};
                    kLoop(line.data(), kSteps);
                  }};
}

template <SpecialLoop kLoop>
absl::StatusOr<Workload> Special(const CpuList& /*cpus*/) {
  return MakeSpecialLoop(kLoop);
}

constexpr std::array<WorkloadKind, 31> kKinds = {{
    {"multiplies", "Two dependent multiplications, in four instructions with one branch",
     Repeat<MultiplyInAChain, 1'000'000>},
    {"few-multiplies", "The same, for a tenth as long", Repeat<MultiplyInAChain, 100'000>},
    {"adds", "Twelve independent additions, in fourteen instructions",
     Repeat<AddSideBySide, 1'000'000>},
    {"random-branches", "A branch on a random bit, and the loop's own", Branches<1>},
    {"steady-branches", "The same with a bit that never changes", Branches<0>},
    {"loads", "An aligned load of 8 bytes from one cache line", OnOneLine<LoadWords, 4'000'000>},
    {"stores", "An aligned store of 8 bytes to one cache line", OnOneLine<StoreWords, 4'000'000>},
    {"narrow-stores", "A store of one byte, and a load of 8 across it",
     OnOneLine<StoreByteAndLoadWord, 300'000>},
    {"matching-stores", "A store of 8 bytes, and a load of the same",
     OnOneLine<StoreWordAndLoadWord, 300'000>},
    {"near-loads", "A dependent random load within 8 KiB", MakeNearLoads},
    {"mid-loads", "The same within a few times the level 1 cache", MakeMidLoads},
    {"cold-loads", "A dependent load of a line that was flushed from all caches", MakeColdLoads},
    {"page-loads", "A dependent random load among 65,536 pages", MakePageLoads},
    {"few-page-loads", "The same among 16 pages", MakeFewPageLoads},
    {"page-stores", "A random store among 16,384 pages", MakePageStores},
    {"far-jumps", "A jump to another cache line, shuffled over 4 MiB", MakeFarJumps},
    {"near-jumps", "The same over 4 KiB", MakeNearJumps},
    {"page-jumps", "A jump to another of 16,384 pages", MakePageJumps},
    {"straight-code", "One of 32,768 instructions without a branch", MakeStraightCode},
    {"port0-operations", "An instruction for Intel's port 0", Special<SpecialLoop::kPort0>},
    {"port1-operations", "An instruction for Intel's port 1", Special<SpecialLoop::kPort1>},
    {"port5-operations", "An instruction for Intel's port 5", Special<SpecialLoop::kPort5>},
    {"port6-operations", "A taken jump, for Intel's port 6", Special<SpecialLoop::kPort6>},
    {"heavy-256", "Ten independent multiply-adds of 256 bits", Special<SpecialLoop::kHeavy256>},
    {"light-512", "Ten independent integer additions of 512 bits", Special<SpecialLoop::kLight512>},
    {"heavy-512", "Ten independent multiply-adds of 512 bits", Special<SpecialLoop::kHeavy512>},
    {"bursts-512", "A short burst of those, and about a millisecond without",
     Special<SpecialLoop::kBursts512>},
    {"new-pages", "The first store to a page", MakeNewPages},
    {"file-pages", "A load from a file's page that is not in memory", MakeFilePages},
    {"sleeps", "A sleep of 0.2 ms", MakeSleeps},
    {"migrations", "A move to another CPU", MakeMigrations},
}};

class PinnedThreads final : public Workbench {
 public:
  absl::Status RunOn(int cpu, const std::function<void()>& work) override {
    absl::Status status;
    StartThread("pmu-workload", [&] {
      if (StayOn(cpu)) return work();
      status = Unavailable("cannot run on CPU ", cpu, ": ", ErrorText(errno));
    }).join();
    return status;
  }

  absl::StatusOr<Workload> Make(const std::string& name, const CpuList& cpus) override {
    for (const WorkloadKind& kind : kKinds) {
      if (name == kind.name) return kind.make(cpus);
    }
    return NotFound("there is no workload " + name);
  }
};

}  // namespace

std::span<const WorkloadKind> WorkloadKinds() { return kKinds; }

Workbench& RealWorkbench() {
  static PinnedThreads workbench;
  return workbench;
}

bool StayOn(int cpu) {
  std::array<cpu_set_t, kMaxCpus / CPU_SETSIZE> sets{};
  CPU_SET_S(cpu, sizeof sets, sets.data());
  return ::sched_setaffinity(0, sizeof sets, sets.data()) == 0;
}

}  // namespace pmu
