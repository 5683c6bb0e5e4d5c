#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "exporter/discover/finder.h"

namespace exporter {

// The scheduler's own accounts, in nanoseconds. Reading them interrupts no CPU.

struct Schedstat {
  std::uint64_t used = 0;
  std::uint64_t delayed = 0;  // It was runnable and not running, whether throttled or not.
};

std::optional<Schedstat> ParseSchedstat(absl::string_view line);
// None if the thread has ended, or the kernel keeps no such account.
std::optional<Schedstat> ReadSchedstat(const std::string& task_folder);
std::string FolderOfThread(const Instance& thread, const pmu::Roots& roots);

// The number on the line "key number" of a file such as cpu.stat.
std::optional<std::uint64_t> NumberAfter(absl::string_view text, absl::string_view key);

std::optional<std::uint64_t> UsedTimeOfCgroup(const Instance& cgroup, const pmu::Roots& roots);

// Since a thread or cgroup was made, or 0 if that cannot be told.
std::uint64_t UsedTimeOf(const Instance& instance, const pmu::Roots& roots);

}  // namespace exporter
