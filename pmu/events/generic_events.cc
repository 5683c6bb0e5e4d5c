#include "pmu/events/generic_events.h"

#include <linux/perf_event.h>

#include <array>
#include <map>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "re2/re2.h"

namespace pmu {
namespace {

// PERF_COUNT_SW_CGROUP_SWITCHES, which headers before Linux 5.13 lack.
constexpr std::uint64_t kCgroupSwitches = 11;

void AddCacheEvents(std::vector<GenericEvent>& events) {
  struct Cache {
    const char* name;
    const char* description;
    bool has_stores;
    bool has_prefetches;
  };
  // In the order of perf_hw_cache_id.
  constexpr std::array<Cache, 7> kCaches = {{{"L1-dcache", "the level 1 data cache", true, true},
                                             {"L1-icache", "the instruction cache", false, true},
                                             {"LLC", "the last-level cache", true, true},
                                             {"dTLB", "the data TLB", true, true},
                                             {"iTLB", "the instruction TLB", false, false},
                                             {"branch", "the branch predictor", false, false},
                                             {"node", "the local NUMA node", true, true}}};
  // In the order of perf_hw_cache_op_id.
  constexpr std::array<std::array<const char*, 3>, 3> kOperations = {
      {{"load", "loads", "Loads"},
       {"store", "stores", "Stores"},
       {"prefetch", "prefetches", "Prefetches"}}};
  for (std::uint64_t id = 0; id < kCaches.size(); ++id) {
    const Cache& cache = kCaches[id];
    for (std::uint64_t op = 0; op < kOperations.size(); ++op) {
      if (op == PERF_COUNT_HW_CACHE_OP_WRITE && !cache.has_stores) continue;
      if (op == PERF_COUNT_HW_CACHE_OP_PREFETCH && !cache.has_prefetches) continue;
      const auto& [one, many, heading] = kOperations[op];
      events.push_back({{absl::StrCat(cache.name, "-", many)},
                        PERF_TYPE_HW_CACHE,
                        id | op << 8 | PERF_COUNT_HW_CACHE_RESULT_ACCESS << 16,
                        absl::StrCat(heading, " that reach ", cache.description, ".")});
      events.push_back({{absl::StrCat(cache.name, "-", one, "-misses")},
                        PERF_TYPE_HW_CACHE,
                        id | op << 8 | PERF_COUNT_HW_CACHE_RESULT_MISS << 16,
                        absl::StrCat(heading, " that miss ", cache.description, ".")});
    }
  }
}

// perf has several words for each cache, operation and result, and takes the last two in either
// order. Without an operation it means loads, and without a result all accesses.
std::optional<std::uint64_t> ParseCacheEvent(absl::string_view name) {
  // In the order of the kernel's numbers.
  static const std::array<RE2, 7> kCaches = {RE2("l1-dcache|l1-d|l1d|l1-data"),
                                             RE2("l1-icache|l1-i|l1i|l1-instruction"),
                                             RE2("llc|l2"),
                                             RE2("dtlb|d-tlb|data-tlb"),
                                             RE2("itlb|i-tlb|instruction-tlb"),
                                             RE2("branch|branches|bpu|btb|bpc"),
                                             RE2("node")};
  static const RE2 kOperation(
      R"(-(?:(loads?|read)|(stores?|write)|prefetch(?:es)?|speculative-(?:read|load))\b)");
  static const RE2 kResult(R"(-(?:refs|reference|ops|access|(miss|misses))$)");
  std::string rest = absl::AsciiStrToLower(name);
  std::string load;
  std::string store;
  std::string miss;
  const bool has_operation = RE2::PartialMatch(rest, kOperation, &load, &store);
  RE2::Replace(&rest, kOperation, "");
  const bool has_result = RE2::PartialMatch(rest, kResult, &miss);
  RE2::Replace(&rest, kResult, "");
  const auto cache =
      std::ranges::find_if(kCaches, [&](const RE2& one) { return RE2::FullMatch(rest, one); });
  if (cache == kCaches.end() || (!has_operation && !has_result)) return std::nullopt;
  std::uint64_t operation =
      store.empty() ? PERF_COUNT_HW_CACHE_OP_PREFETCH : PERF_COUNT_HW_CACHE_OP_WRITE;
  if (!has_operation || !load.empty()) operation = PERF_COUNT_HW_CACHE_OP_READ;
  return (cache - kCaches.begin()) | operation << 8 |
         (miss.empty() ? 0 : PERF_COUNT_HW_CACHE_RESULT_MISS << 16);
}

std::vector<GenericEvent> MakeEvents() {
  constexpr std::uint32_t kHardware = PERF_TYPE_HARDWARE;
  constexpr std::uint32_t kSoftware = PERF_TYPE_SOFTWARE;
  constexpr ModeSupport kKernelOnly = ModeSupport::kKernelOnly;
  // clang-format off
  std::vector<GenericEvent> events = {
      {{"cycles", "cpu-cycles"}, kHardware, PERF_COUNT_HW_CPU_CYCLES,
       "Core cycles while not halted."},
      {{"instructions"}, kHardware, PERF_COUNT_HW_INSTRUCTIONS, "Instructions retired."},
      {{"cache-references"}, kHardware, PERF_COUNT_HW_CACHE_REFERENCES,
       "Cache accesses; which level depends on the CPU."},
      {{"cache-misses"}, kHardware, PERF_COUNT_HW_CACHE_MISSES,
       "Cache misses; which level depends on the CPU."},
      {{"branches", "branch-instructions"}, kHardware, PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
       "Branches retired."},
      {{"branch-misses"}, kHardware, PERF_COUNT_HW_BRANCH_MISSES, "Branches mispredicted."},
      {{"bus-cycles"}, kHardware, PERF_COUNT_HW_BUS_CYCLES, "Cycles of the bus clock."},
      {{"stalled-cycles-frontend", "idle-cycles-frontend"}, kHardware,
       PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, "Cycles in which the front end delivered nothing."},
      {{"stalled-cycles-backend", "idle-cycles-backend"}, kHardware,
       PERF_COUNT_HW_STALLED_CYCLES_BACKEND, "Cycles in which the back end accepted nothing."},
      {{"ref-cycles"}, kHardware, PERF_COUNT_HW_REF_CPU_CYCLES,
       "Cycles at the base frequency while not halted."},
      {{"cpu-clock"}, kSoftware, PERF_COUNT_SW_CPU_CLOCK, "Nanoseconds by the CPU's clock.",
       ModeSupport::kIgnores},
      {{"task-clock"}, kSoftware, PERF_COUNT_SW_TASK_CLOCK, "Nanoseconds spent on a CPU.",
       ModeSupport::kIgnores},
      {{"page-faults", "faults"}, kSoftware, PERF_COUNT_SW_PAGE_FAULTS, "Page faults of any kind."},
      {{"minor-faults"}, kSoftware, PERF_COUNT_SW_PAGE_FAULTS_MIN,
       "Page faults served from memory."},
      {{"major-faults"}, kSoftware, PERF_COUNT_SW_PAGE_FAULTS_MAJ,
       "Page faults that waited for storage."},
      {{"context-switches", "cs"}, kSoftware, PERF_COUNT_SW_CONTEXT_SWITCHES,
       "Switches from one task to another.", kKernelOnly},
      {{"cpu-migrations", "migrations"}, kSoftware, PERF_COUNT_SW_CPU_MIGRATIONS,
       "Moves of a task to another CPU.", kKernelOnly},
      {{"cgroup-switches"}, kSoftware, kCgroupSwitches,
       "Switches to a task of another cgroup.", kKernelOnly},
      {{"alignment-faults"}, kSoftware, PERF_COUNT_SW_ALIGNMENT_FAULTS,
       "Unaligned accesses that the kernel fixed up."},
      {{"emulation-faults"}, kSoftware, PERF_COUNT_SW_EMULATION_FAULTS,
       "Instructions that the kernel emulated."},
  };
  // clang-format on
  AddCacheEvents(events);
  return events;
}

}  // namespace

const std::vector<GenericEvent>& GenericEvents() {
  static const std::vector<GenericEvent> kEvents = MakeEvents();
  return kEvents;
}

std::vector<std::string> ArmsNamesOf(const GenericEvent& event) {
  static const std::map<std::string, std::vector<std::string>> kNames = {
      {"cycles", {"cpu_cycles"}},
      {"instructions", {"inst_retired"}},
      {"cache-references", {"l1d_cache"}},
      {"cache-misses", {"l1d_cache_refill"}},
      {"branches", {"br_retired", "pc_write_retired"}},
      {"branch-misses", {"br_mis_pred"}},
      {"bus-cycles", {"bus_cycles"}},
      {"stalled-cycles-frontend", {"stall_frontend"}},
      {"stalled-cycles-backend", {"stall_backend"}},
      {"L1-dcache-loads", {"l1d_cache"}},
      {"L1-dcache-load-misses", {"l1d_cache_refill"}},
      {"L1-icache-loads", {"l1i_cache"}},
      {"L1-icache-load-misses", {"l1i_cache_refill"}},
      {"LLC-loads", {"ll_cache_rd"}},
      {"LLC-load-misses", {"ll_cache_miss_rd"}},
      {"dTLB-loads", {"l1d_tlb"}},
      {"dTLB-load-misses", {"l1d_tlb_refill"}},
      {"iTLB-loads", {"l1i_tlb"}},
      {"iTLB-load-misses", {"l1i_tlb_refill"}},
      {"branch-loads", {"br_pred"}},
      {"branch-load-misses", {"br_mis_pred"}}};
  const auto names = kNames.find(event.names[0]);
  return names != kNames.end() ? names->second : std::vector<std::string>();
}

const GenericEvent* FindGenericEvent(absl::string_view name) {
  for (const GenericEvent& event : GenericEvents()) {
    for (const std::string& candidate : event.names) {
      if (absl::EqualsIgnoreCase(candidate, name)) return &event;
    }
  }
  const std::optional<std::uint64_t> config = ParseCacheEvent(name);
  for (const GenericEvent& event : GenericEvents()) {
    if (event.type == PERF_TYPE_HW_CACHE && event.config == config) return &event;
  }
  return nullptr;
}

}  // namespace pmu
