#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace pmu {

// The privilege levels in which an event counts.
enum class Modes { kBoth, kUser, kKernel };

// On a host with virtual machines: whose work an event counts.
enum class Side { kBoth, kHost, kGuests };

// One item of "event=0x28,umask=0x07,inv". Without a value it is a flag or an event's name.
struct Term {
  std::string name;
  std::optional<std::uint64_t> value;
};

// An event as a user writes it, taken apart but not yet looked up on any machine.
struct EventSpec {
  enum class Form {
    kName,        // cycles, CORE_POWER.THROTTLE
    kTracepoint,  // sched:sched_switch
    kTerms,       // cpu/event=0x28,umask=0x07/, msr/tsc/, r0728, UOPS_ISSUED.ANY:c1
    kPfm,         // pfm:NAME
  };

  std::string text;
  Form form = Form::kName;
  std::string source;  // For a tracepoint, its subsystem.
  std::string name;
  std::vector<Term> terms;
  std::optional<Modes> modes;
  Side side = Side::kBoth;
  std::string vendors_name;  // For a code that a bundle has taken from the vendor's table.

  // Whether this is a bare number for a core PMU, which means something else on each CPU.
  bool IsRawCoreCode() const;
};

absl::StatusOr<EventSpec> ParseEventSpec(absl::string_view text);

absl::StatusOr<std::vector<Term>> ParseTerms(absl::string_view text);

// Replaces the term of that name, or adds it.
void SetTerm(std::vector<Term>& terms, const Term& term);

// Whether the kernel gives this name to the PMU of a core.
bool IsCoreSourceName(absl::string_view name);

}  // namespace pmu
