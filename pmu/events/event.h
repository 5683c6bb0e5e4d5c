#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "pmu/encoding/event_spec.h"
#include "pmu/encoding/format.h"
#include "pmu/machine/source.h"

namespace pmu {

// How an event responds when it is asked to count only in user or only in kernel mode.
enum class ModeSupport {
  kFilters,
  kKernelOnly,  // It happens only in the kernel, so user mode alone would be a false zero.
  kIgnores,     // The clocks accept the request, and count both levels all the same.
  kRefuses,     // msr and uncore sources answer EINVAL.
};

// An event resolved on one machine: all that is needed to open it and to read its value.
struct Event {
  std::string name;
  std::string source;
  Source::Kind kind = Source::Kind::kSoftware;
  std::uint32_t type = 0;
  Code code{};
  // The code that the kernel turns a generic event into, where sysfs tells.
  std::optional<std::uint64_t> native_config;
  ModeSupport mode_support = ModeSupport::kFilters;
  Modes modes = Modes::kBoth;
  Side side = Side::kBoth;
  double scale = 1;
  bool needs_slots = false;                 // Opens only in a group that Intel's `slots` leads.
  bool is_core_wide = false;                // With Intel's `any`, it counts for both SMT siblings.
  std::chrono::nanoseconds reopen_after{};  // As its source's.

  bool IsGeneric() const;  // The kernel chooses its code.
  bool IsReported() const { return kind == Source::Kind::kReported; }
  bool NeedsPmuCounter() const { return kind != Source::Kind::kSoftware && !IsReported(); }

  // Whether any code adds to it, as to cycles or a clock, and unlike to page faults.
  bool CountsAnyWork() const {
    return kind == Source::Kind::kCore || mode_support == ModeSupport::kIgnores || source == "msr";
  }

  // The levels that the count really covers.
  Modes CountedModes() const {
    return mode_support == ModeSupport::kIgnores ? Modes::kBoth : modes;
  }

  // Equal for events that count the same thing, however they were written.
  std::string Key() const;
};

// The event that must lead the group of one that needs_slots.
Event SlotsFor(const Event& metric);

// An event that counts nothing, for testing permissions and for padding groups.
Event DummyEvent(Modes modes);

}  // namespace pmu
