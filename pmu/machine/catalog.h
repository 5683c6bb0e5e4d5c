#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "pmu/encoding/format.h"
#include "pmu/machine/cpu_id.h"
#include "pmu/machine/source.h"

namespace pmu {

// The third kind of core of Arrow Lake H. It is the name of its source, and its core type.
inline constexpr const char* kLowPowerCores = "cpu_lowpower";

// Those that a bundle can require.
inline const std::vector<std::string>& CoreTypes() {
  static const std::vector<std::string> kTypes = {"performance", "efficiency", kLowPowerCores};
  return kTypes;
}

// A kind of core, in the catalog's words.
struct CoreName {
  std::string vendor;     // "intel", "amd" or "arm"; empty if unknown.
  std::string model;      // "alderlake"; empty if the catalog lacks it.
  std::string core_type;  // Such as "performance", where the model has several.
  int stepping = 0;
  bool has_smt = false;  // Two logical CPUs share each of these cores.
  std::string id;        // As CpuId::ToString gives it.

  // Whether one of `cpus` is this core. Each is a model or an ID, and may end in "/core_type".
  bool IsAmong(const std::vector<std::string>& cpus) const;

  std::string ToString() const;
};

struct Vendor {
  std::string name;
  std::string id_prefix;  // Of CpuId::vendor.
  std::string source;     // What the kernel calls the core PMU.
  Format format;
  // For each fixed counter, the events that it can count: generic ones by name, others as "0xc0".
  std::vector<std::vector<std::string>> fixed_counters;
};

struct CpuModel {
  std::string name;
  std::string description;
  std::string ids;  // Regular expression over CpuId. The first model that matches wins.
  CpuId example;
  std::string pfm_name;  // libpfm4's name for its PMU, if it has one.
  // General counters of one logical CPU with SMT on, by core type; by "" if there is one type.
  std::map<std::string, int> counters;
  int slots = 0;         // As Source::slots.
  bool has_smt = false;  // On a hybrid CPU, only the performance cores have it.
  // Every event may use every counter, so a kernel that does not know the model does no harm.
  bool has_equal_counters = false;

  bool IsHybrid() const { return counters.size() > 1; }
};

struct CatalogEvent {
  struct Encoding {
    std::string terms;
    std::vector<std::string> cpus;  // Empty means every model of the vendor.
    double scale = 1;
  };

  std::string name;
  std::string description;
  std::string unit;    // arch, fixed, model or misc.
  std::string vendor;  // Empty means any.
  // Set for an event that the kernel names, and which counts only if sysfs lists it there.
  std::string source;
  std::vector<Encoding> encodings;
  std::string part_of;  // An event without which a core cannot count this one.

  // Null if this core lacks the event.
  const Encoding* EncodingFor(const CoreName& core) const;
};

// A source beside the core PMU, as the kernel shows it on hardware that has it.
struct CatalogSource {
  // Terms that some CPUs add, or have in other bits.
  struct Layout {
    std::vector<std::string> cpus;
    Format format;
    int counters = 0;  // If set, it replaces the source's.
  };

  Source source;
  std::vector<Layout> layouts;
  std::string description;
  std::vector<std::string> cpus;  // The CPUs that have the source although it names no event.
  std::vector<std::string>
      per_package_on;      // Each CpuId::vendor for which Source::is_per_package holds.
  std::string other_name;  // What the kernel calls it on some machines.
  std::string advice;      // How to get it on bare metal.
};

// What is known about CPUs without looking at one. It is filled from config/.
struct Catalog {
  std::vector<Vendor> vendors;
  std::vector<CpuModel> models;
  // Names that each stand for several CPUs.
  std::map<std::string, std::vector<std::string>> groups;
  std::vector<CatalogSource> sources;
  std::vector<CatalogEvent> events;
  std::vector<std::string> tracepoints;

  // Each returns null if there is none. Names match in any letter case.
  const Vendor* VendorOf(const CpuId& id) const;
  const CpuModel* ModelOf(const CpuId& id) const;
  const CpuModel* FindModel(absl::string_view name) const;
  const CatalogSource* FindSource(absl::string_view family) const;

  // For a message: each of `cpus` once. In a long list, groups stand for their members.
  std::vector<std::string> Summarize(const std::vector<std::string>& cpus) const;

  // All that may stand in a list of CPUs: models, "model/core_type" and groups.
  std::vector<std::string> CpuNames() const;
};

}  // namespace pmu
