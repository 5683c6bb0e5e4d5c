#include "pmu/machine/machine.h"

#include <linux/perf_event.h>

#include <algorithm>
#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"

namespace pmu {
namespace {

void AddExpectedAliases(const Catalog& catalog, absl::string_view family, const CoreName& core,
                        Source& source) {
  for (const CatalogEvent& event : catalog.events) {
    if (event.source != family) continue;
    if (const CatalogEvent::Encoding* encoding = event.EncodingFor(core)) {
      source.aliases.push_back(
          {.name = event.name, .terms = encoding->terms, .scale = encoding->scale});
    }
  }
}

Core ExpectedCore(const Catalog& catalog, const CpuId& id, const std::string& core_type,
                  bool is_smt_on) {
  Core core{.id = id, .core_type = core_type};
  core.source = {.name = "cpu", .kind = Source::Kind::kCore, .type = PERF_TYPE_RAW};
  if (const Vendor* vendor = catalog.VendorOf(id)) {
    core.name.vendor = vendor->name;
    core.source.name = vendor->source;
    core.source.format = vendor->format;
  }
  core.name.id = id.ToString();
  core.name.core_type = core_type;
  core.name.stepping = static_cast<int>(id.stepping);
  core.name.has_smt = is_smt_on && (core_type.empty() || core_type == "performance");
  if (const CpuModel* model = catalog.ModelOf(id)) {
    core.name.model = model->name;
    core.source.slots = model->slots;
    // Parts without efficiency cores share their model number with those that have them.
    if (model->IsHybrid() && core_type.empty()) core.name.core_type = "performance";
  }
  AddExpectedAliases(catalog, "cpu", core.name, core.source);
  return core;
}

int FirstCpu(const Roots& roots, const Source& source) {
  const CpuList cpus = ReadSourceCpus(roots, source);
  return cpus.empty() ? 0 : *cpus.begin();
}

// Ranks the kinds of core. Intel's PMU names tell; on Arm only the scheduler's capacities do.
int Speed(const Roots& roots, const Source& source) {
  if (source.name == "cpu_core") return 2;
  if (source.name == "cpu_atom") return 1;
  if (source.name == kLowPowerCores) return 0;
  return ReadNumber(
      absl::StrCat(roots.sys, "/devices/system/cpu/cpu", FirstCpu(roots, source), "/cpu_capacity"),
      0);
}

}  // namespace

std::string Core::Describe() const { return name.model.empty() ? id.ToString() : name.ToString(); }

const Source* Machine::FindSource(absl::string_view name) const {
  for (const Source& source : sources) {
    if (source.name == name) return &source;
  }
  return nullptr;
}

const UncoreEvent* Machine::FindUncoreEvent(absl::string_view name) const {
  for (const UncoreEvent& event : uncore_events) {
    if (absl::EqualsIgnoreCase(event.name, name)) return &event;
  }
  return nullptr;
}

Machine ReadMachine(const Catalog& catalog, const Roots& roots) {
  Machine machine{.catalog = &catalog, .roots = roots, .tsc_hertz = ReadTscHertz(roots)};
  std::vector<Source> core_sources;
  for (Source& source : ReadSources(roots)) {
    if (source.kind == Source::Kind::kCore) {
      // A model that can have efficiency cores gets their PMU also if it has none.
      if (source.name == "cpu" || !ReadSourceCpus(roots, source).empty())
        core_sources.push_back(std::move(source));
      continue;
    }
    if (const CatalogSource* known = catalog.FindSource(source.Family())) {
      source.usual_name = known->source.name;
      source.reopen_after = known->source.reopen_after;
      source.is_per_package = !known->per_package_on.empty() &&
                              Contains(known->per_package_on, ReadCpuId(roots, 0).vendor);
    }
    machine.sources.push_back(std::move(source));
  }
  std::ranges::stable_sort(core_sources, [&](const Source& a, const Source& b) {
    return Speed(roots, a) > Speed(roots, b);
  });
  const bool is_smt_on = ReadNumber(roots.sys + "/devices/system/cpu/smt/active", 0) != 0;
  for (std::size_t i = 0; i < core_sources.size(); ++i) {
    const Source& source = core_sources[i];
    std::string core_type = source.name;  // A third kind still needs a label of its own.
    if (i == 0) core_type = core_sources.size() == 1 ? "" : "performance";
    if (i == 1) core_type = "efficiency";
    Core core =
        ExpectedCore(catalog, ReadCpuId(roots, FirstCpu(roots, source)), core_type, is_smt_on);
    // Intel's names say which kind it is, also where the faster kinds are turned off.
    if (source.name == "cpu_atom") core.name.core_type = "efficiency";
    if (source.name == kLowPowerCores) core.name.core_type = kLowPowerCores;
    core.source = source;
    core.has_pmu = true;
    machine.cores.push_back(std::move(core));
  }
  if (machine.cores.empty())
    machine.cores = {ExpectedCore(catalog, ReadCpuId(roots, 0), "", is_smt_on)};
  return machine;
}

absl::StatusOr<Machine> MachineFromCatalog(const Catalog& catalog, const Roots& roots,
                                           absl::string_view cpu, bool allows_smt) {
  const CpuModel* model = catalog.FindModel(cpu);
  const std::optional<CpuId> id = model != nullptr ? model->example : ParseCpuId(cpu);
  if (!id) {
    const std::vector names = Mapped(catalog.models, &CpuModel::name);
    return Invalid(
        "unknown CPU ", Quoted(cpu), DidYouMeanOneOf(cpu, names),
        "\nAn ID works too, like GenuineIntel-6-55-7, AuthenticAMD-25-11 or 0x41-0xd0c.");
  }
  Machine machine{.catalog = &catalog, .roots = roots, .is_from_catalog = true};
  model = catalog.ModelOf(*id);
  const bool is_smt_on = allows_smt && model != nullptr && model->has_smt;
  if (model != nullptr && model->IsHybrid()) {
    machine.cores = {ExpectedCore(catalog, *id, "performance", is_smt_on),
                     ExpectedCore(catalog, *id, "efficiency", is_smt_on)};
    machine.cores[0].source.name = "cpu_core";
    machine.cores[1].source.name = "cpu_atom";
    machine.cores[1].source.type = PERF_TYPE_MAX;  // The kernel hands out the real one at boot.
  } else {
    machine.cores = {ExpectedCore(catalog, *id, "", is_smt_on)};
  }
  for (Core& core : machine.cores) core.has_pmu = true;
  for (const CatalogSource& known : catalog.sources) {
    Source source = known.source;
    source.type = PERF_TYPE_MAX + 1 + machine.sources.size();
    for (const CatalogSource::Layout& layout : known.layouts) {
      if (!machine.cores[0].name.IsAmong(layout.cpus)) continue;
      for (const auto& [term, field] : layout.format) source.format[term] = field;
      if (layout.counters > 0) source.counters = layout.counters;
    }
    AddExpectedAliases(catalog, source.name, machine.cores[0].name, source);
    if (!source.aliases.empty() || machine.cores[0].name.IsAmong(known.cpus))
      machine.sources.push_back(std::move(source));
  }
  return machine;
}

}  // namespace pmu
