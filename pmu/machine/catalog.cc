#include "pmu/machine/catalog.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "pmu/base/text.h"

namespace pmu {

bool CoreName::IsAmong(const std::vector<std::string>& cpus) const {
  if (!model.empty() && (Contains(cpus, model) || Contains(cpus, ToString()))) return true;
  return std::ranges::any_of(cpus, [this](absl::string_view cpu) {
    const std::size_t slash = cpu.find('/');
    const absl::string_view wanted = cpu.substr(0, slash);
    // Under --cpu, a hybrid CPU that the catalog lacks has one kind of core, without a name.
    const bool is_of_kind =
        slash == absl::string_view::npos ||
        cpu.substr(slash + 1) == (core_type.empty() ? "performance" : core_type);
    return is_of_kind && absl::StartsWith(id, wanted) &&
           (id.size() == wanted.size() || id[wanted.size()] == '-');
  });
}

std::string CoreName::ToString() const {
  return core_type.empty() ? model : absl::StrCat(model, "/", core_type);
}

const CatalogEvent::Encoding* CatalogEvent::EncodingFor(const CoreName& core) const {
  if (!vendor.empty() && vendor != core.vendor) return nullptr;
  for (const Encoding& encoding : encodings) {
    if (encoding.cpus.empty() || core.IsAmong(encoding.cpus)) return &encoding;
  }
  return nullptr;
}

const Vendor* Catalog::VendorOf(const CpuId& id) const {
  for (const Vendor& vendor : vendors) {
    if (absl::StartsWithIgnoreCase(id.vendor, vendor.id_prefix)) return &vendor;
  }
  return nullptr;
}

const CpuModel* Catalog::ModelOf(const CpuId& id) const {
  for (const CpuModel& model : models) {
    if (model.example.vendor == id.vendor && id.Matches(model.ids)) return &model;
  }
  return nullptr;
}

const CpuModel* Catalog::FindModel(absl::string_view name) const {
  for (const CpuModel& model : models) {
    if (absl::EqualsIgnoreCase(model.name, name)) return &model;
  }
  return nullptr;
}

const CatalogSource* Catalog::FindSource(absl::string_view family) const {
  for (const CatalogSource& known : sources) {
    if (family == known.source.name || (!family.empty() && family == known.other_name))
      return &known;
  }
  return nullptr;
}

std::vector<std::string> Catalog::Summarize(const std::vector<std::string>& cpus) const {
  constexpr std::size_t kLongList = 8;
  std::vector<std::string> names;
  for (const std::string& cpu : cpus) {
    std::string name = cpu;
    std::size_t largest = 1;
    for (const auto& [group, members] : groups) {
      if (cpus.size() <= kLongList || members.size() <= largest || !Contains(members, cpu))
        continue;
      if (!std::ranges::all_of(members, [&](const auto& one) { return Contains(cpus, one); }))
        continue;
      name = group;
      largest = members.size();
    }
    if (!Contains(names, name)) names.push_back(name);
  }
  return names;
}

std::vector<std::string> Catalog::CpuNames() const {
  std::vector<std::string> names;
  for (const CpuModel& model : models) {
    names.push_back(model.name);
    for (const auto& [core_type, counters] : model.counters) {
      if (!core_type.empty()) names.push_back(absl::StrCat(model.name, "/", core_type));
    }
  }
  for (const auto& [name, members] : groups) names.push_back(name);
  return names;
}

}  // namespace pmu
