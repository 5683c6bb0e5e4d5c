#pragma once

#include <linux/perf_event.h>
#include <sys/syscall.h>

#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "pmu/base/unique_fd.h"

namespace testing_support {

// In both emulators an instruction takes a nanosecond. The tests that both guests run expect these
// of a Neoverse N1, and of a Zen whose NMI watchdog is on.
#ifdef __x86_64__
inline constexpr double kCyclesPerInstruction = 1.25;
inline constexpr int kFreeCounters = 5;
inline constexpr const char* kInstructionsCode = "0xc0";
#else
inline constexpr double kCyclesPerInstruction = 1;
inline constexpr int kFreeCounters = 6;
inline constexpr const char* kInstructionsCode = "0x8";
#endif
inline constexpr double kIpc = 1 / kCyclesPerInstruction;

// Discovery is rare, since it would add to the counts.
inline constexpr const char* kCalm = "min_interval: 0s\ndiscovery_interval: 1h\ntargets:\n";

// How long an x86 guest's kernel leaves a group on the counters while others wait.
inline constexpr int kUsualTurnMs = 4;
inline void SetLengthOfTurns(int milliseconds) {
  for (const std::string source : {"cpu", "cpu_core", "cpu_atom"})
    std::ofstream("/sys/devices/" + source + "/perf_event_mux_interval_ms") << milliseconds;
}

// A bundle of distinct counters of one event. The emulator has few events, and takes no notice of
// these bits.
inline std::string CopiesOfInstructions(const std::string& name, int count, int first) {
  std::string text = "requires: {vendor: [amd, arm, intel]}\ncounters:\n";
  for (int i = 0; i < count; ++i) {
    absl::StrAppend(&text, "  ", name, i, ": cpu/event=", kInstructionsCode, ",config2=", first + i,
                    "/\n");
  }
  return text;
}

// Takes general counters of a CPU for good, as the NMI watchdog or another program would.
inline std::vector<pmu::UniqueFd> PinCounters(int cpu, int count, std::uint64_t hybrid_pmu = 0) {
  std::vector<pmu::UniqueFd> pinned;
  for (int i = 0; i < count; ++i) {
    perf_event_attr attributes{.type = PERF_TYPE_HARDWARE,
                               .size = sizeof attributes,
                               .config = hybrid_pmu << 32 | PERF_COUNT_HW_INSTRUCTIONS};
    attributes.pinned = 1;
    pinned.emplace_back(static_cast<int>(
        ::syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
  }
  return pinned;
}

inline void SetCpuOneOnline(bool is_online) {
  std::ofstream("/sys/devices/system/cpu/cpu1/online") << is_online;
}

}  // namespace testing_support
