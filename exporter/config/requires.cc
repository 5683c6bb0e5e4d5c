#include "exporter/config/requires.h"

#include "absl/strings/str_join.h"
#include "exporter/config/builtin.h"
#include "pmu/base/text.h"

namespace exporter {

bool Requires::HoldsFor(const pmu::CoreName& core) const {
  return (vendors.empty() || pmu::Contains(vendors, core.vendor)) &&
         (cpus.empty() || core.IsAmong(cpus)) &&
         (core_type.empty() || core_type == core.core_type) &&
         (steppings.empty() || steppings.contains(core.stepping)) &&
         smt.value_or(core.has_smt) == core.has_smt;
}

std::string Requires::Describe() const {
  std::vector<std::string> parts;
  if (!vendors.empty()) parts.push_back("vendor " + pmu::JoinWords(vendors, "or"));
  if (!cpus.empty()) parts.push_back(pmu::JoinWords(cpus, "or"));
  if (!core_type.empty()) parts.push_back(core_type + " cores");
  if (!steppings.empty()) parts.push_back("stepping " + pmu::FormatCpuList(steppings));
  if (smt) parts.emplace_back(*smt ? "SMT on" : "SMT off");
  return parts.empty() ? "any CPU" : absl::StrJoin(parts, ", ");
}

Requires ReadRequires(YamlReader& reader, const Node* node, const pmu::Catalog& catalog) {
  Requires condition;
  if (node == nullptr) return condition;
  reader.ExpectKeys(*node, {"vendor", "cpus", "core_type", "steppings", "smt"});
  const std::vector vendors = pmu::Mapped(catalog.vendors, &pmu::Vendor::name);
  for (const Node* item : reader.Items(node->Find("vendor")))
    condition.vendors.push_back(vendors[reader.Choice(*item, "vendor", vendors)]);
  condition.cpus = ReadCpuNames(reader, node->Find("cpus"), catalog);
  if (const Node* core_type = node->Find("core_type")) {
    condition.core_type =
        pmu::CoreTypes()[reader.Choice(*core_type, "core type", pmu::CoreTypes())];
  }
  if (const Node* smt = node->Find("smt")) condition.smt = reader.Boolean(smt, false);
  for (const Node* item : reader.Items(node->Find("steppings"))) {
    absl::StatusOr<pmu::CpuList> steppings = pmu::ParseCpuList(reader.Text(item));
    if (!steppings.ok()) {
      reader.Fail(*item, "expected steppings like 0-2");
      break;
    }
    condition.steppings.merge(*steppings);
  }
  return condition;
}

}  // namespace exporter
