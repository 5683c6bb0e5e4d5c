#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "pmu/base/files.h"

namespace pmu {

// What CPUID (x86) or MIDR (Arm) says that a processor is.
struct CpuId {
  std::string vendor;  // "GenuineIntel", or Arm's implementer, "0x41".
  unsigned family = 0;
  unsigned model = 0;     // On Arm, the part number.
  unsigned stepping = 0;  // On Arm, variant * 16 + revision.

  bool IsArm() const { return vendor.starts_with("0x"); }

  // "GenuineIntel-6-55-7" or "0x41-0xd0c", as in the vendors' map files.
  std::string ToString() const;
  std::string WithoutStepping() const;

  // Whether a map file's regular expression covers this CPU. It may leave the stepping out.
  bool Matches(const std::string& pattern) const;
};

// From the value of Arm's MIDR register.
CpuId FromMidr(std::uint64_t midr);

// The inverse of ToString, in any letter case. The stepping is optional.
std::optional<CpuId> ParseCpuId(absl::string_view text);

// The identity of one logical CPU. The vendor is "unknown" on other architectures.
CpuId ReadCpuId(const Roots& roots, int cpu);

// The rate of the time-stamp counter, or of Arm's generic timer. 0 if it is unknown.
double ReadTscHertz(const Roots& roots);

}  // namespace pmu
