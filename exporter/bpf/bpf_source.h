#pragma once

#include "exporter/count/count_source.h"

namespace exporter {

// Without clang, the build takes what needs libbpf from absent/.

inline constexpr std::size_t kDescriptorsOfBpf = 40;  // For one program's maps and hooks, at most.

// Keeps one BPF program loaded for all targets that count cgroups or processes by BPF. It belongs
// to discovery.
class BpfLoader {
 public:
  virtual ~BpfLoader() = default;

  // Comes in each round of all targets, after they have their layouts and before they are surveyed.
  virtual void Plan(std::span<const Round* const> rounds) = 0;
  // Why a target that WantsBpf cannot have it in this round.
  virtual Reason RefusalOf(const std::string& target) const = 0;
};

std::unique_ptr<BpfLoader> MakeBpfLoader(pmu::DescriptorBudget& kernel);

bool WantsBpf(const SpecAndLayout& target);

// Counts cgroups or processes with one set of groups on each CPU, whose counts the program charges
// to whatever runs there.
std::unique_ptr<CountSource> MakeBpfSource(const SourceContext& context);

// Counts cgroups by BPF or by events, as the target's `method` says, and gives them their names.
std::unique_ptr<CountSource> MakeCgroupSource(const SourceContext& context);

// Why a target that allows BPF counts by events. Empty if it does not.
std::string WhyByEvents(const SpecAndLayout& target, const BpfLoader& loader);

}  // namespace exporter
