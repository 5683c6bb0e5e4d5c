#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "pmu/base/cpu_list.h"
#include "pmu/base/files.h"
#include "pmu/encoding/format.h"

namespace pmu {

// An event that the kernel names in a source's `events` folder.
struct Alias {
  std::string name;
  std::string terms;
  double scale = 1;
  bool is_level = false;    // A momentary value, such as a temperature, and not a count.
  std::string description;  // Only where it is not the kernel's.
};

// The events that one source offers. Most sources are PMUs of the kernel.
struct Source {
  enum class Kind {
    kCore,      // Has a few counters in each core.
    kSoftware,  // Needs no counter, so it can join any group: software, tracepoint, msr.
    kUncore,    // Counts for a whole core or package, on the CPUs of its `cpumask`.
    kReported,  // Not the kernel's. A program or a file reports its counts.
  };

  std::string name;
  Kind kind = Kind::kSoftware;
  std::uint32_t type = 0;
  Format format;
  std::vector<Alias> aliases;
  std::string usual_name;  // The catalog's name for its family, if it has one.
  // Intel's driver runs a CPU that it does not know without its rules on which counter takes what.
  bool is_generic_driver = false;
  // Each package has one such meter, although the cpumask may list a CPU for each of its dies.
  bool is_per_package = false;
  int counters = 0;  // Of an uncore unit from the catalog. 0 if it is not known.
  int slots = 0;     // An Arm core's issue slots in a cycle. 0 if it does not tell.
  // How long a group keeps the counters while others wait.
  std::chrono::milliseconds rotation{};
  // If set, the counters stop at their highest value, and must be opened anew within this time.
  std::chrono::nanoseconds reopen_after{};
  std::string description;  // Only where it is not the kernel's.

  // The name that stands for all units of a kind, which differ in a number or a hexadecimal
  // address: "uncore_imc" for "uncore_imc_3", and "smmuv3_pmcg" for "smmuv3_pmcg_5fffe0102".
  absl::string_view Family() const;

  // Whether a user who writes `written` means this source, alone or among its family.
  bool AnswersTo(absl::string_view written) const;

  // In any letter case. Null if there is none.
  const Alias* FindAlias(absl::string_view alias) const;
};

std::vector<std::string> ListSourceNames(const Roots& roots);
std::vector<Source> ReadSources(const Roots& roots);

// The CPUs on which a source's events open. It changes as CPUs go offline. Empty means any.
CpuList ReadSourceCpus(const Roots& roots, const Source& source);

int ReadPackageOf(const Roots& roots, int cpu);

}  // namespace pmu
