#include "absl/strings/match.h"
#include "exporter/config/builtin.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

pmu::Format ReadFormat(YamlReader& reader, const Node* node) {
  pmu::Format format;
  for (const auto& [key, value] : reader.Entries(node)) {
    const absl::StatusOr<pmu::FormatField> field = pmu::ParseFormatField(reader.Text(value.get()));
    if (!field.ok()) reader.Fail(*value, field.status().message());
    format[key->text] = field.value_or(pmu::FormatField{});
  }
  return format;
}

pmu::CpuModel ReadModel(YamlReader& reader, const std::string& name, const Node& node) {
  reader.ExpectKeys(
      node, {"description", "ids", "example", "counters", "pfm", "smt", "equal_counters", "slots"});
  pmu::CpuModel model{.name = name,
                      .description = reader.Text(node.Find("description")),
                      .ids = reader.Text(&reader.Required(node, "ids", "GenuineIntel-6-8F"))};
  const std::optional<pmu::CpuId> example =
      pmu::ParseCpuId(reader.Text(node.Find("example"), model.ids));
  if (!example) reader.Fail(node, "ids is a pattern; add an example that it matches");
  model.example = example.value_or(pmu::CpuId{});
  model.pfm_name = reader.Text(node.Find("pfm"));
  model.slots = static_cast<int>(reader.Integer(node.Find("slots"), 1, 64, 0));
  model.has_smt = reader.Boolean(node.Find("smt"), false);
  model.has_equal_counters = reader.Boolean(node.Find("equal_counters"), false);
  const Node& counters = reader.Required(node, "counters", "8");
  if (counters.kind == Node::Kind::kScalar)
    model.counters[""] = static_cast<int>(reader.Integer(&counters, 1, 64, 1));
  for (const auto& [key, value] : counters.entries)
    model.counters[key->text] = static_cast<int>(reader.Integer(value.get(), 1, 64, 1));
  return model;
}

absl::Status ReadCpus(pmu::Catalog& catalog) {
  YamlReader reader("config/cpus.yaml", std::string(BuiltinText("config/cpus.yaml")));
  reader.ExpectKeys(reader.root(), {"vendors", "cpus", "groups"});
  for (const auto& [key, value] : reader.Entries(reader.root().Find("vendors"))) {
    reader.ExpectKeys(*value, {"id_prefix", "source", "format", "fixed_counters"});
    catalog.vendors.push_back({.name = key->text,
                               .id_prefix = reader.Text(value->Find("id_prefix")),
                               .source = reader.Text(value->Find("source")),
                               .format = ReadFormat(reader, value->Find("format"))});
    for (const Node* counter : reader.Items(value->Find("fixed_counters"))) {
      std::vector<std::string>& takes = catalog.vendors.back().fixed_counters.emplace_back();
      for (const Node* event : reader.Items(counter)) takes.push_back(reader.Text(event));
    }
  }
  for (const auto& [key, value] : reader.Entries(reader.root().Find("cpus")))
    catalog.models.push_back(ReadModel(reader, key->text, *value));
  for (const auto& [key, value] : reader.Entries(reader.root().Find("groups"))) {
    std::vector<std::string> members = ReadCpuNames(reader, value.get(), catalog);
    catalog.groups[key->text] = std::move(members);
  }
  return reader.status();
}

// An event has either `code`, with optional `cpus`, or `codes`, a map from each code to its CPUs.
pmu::CatalogEvent ReadEvent(YamlReader& reader, const Node& node, pmu::CatalogEvent event,
                            const pmu::Catalog& catalog) {
  reader.ExpectKeys(node, {"description", "unit", "code", "cpus", "codes", "scale", "part_of"});
  event.part_of = reader.Text(node.Find("part_of"));
  event.description = reader.Text(&reader.Required(node, "description", "What it counts."));
  const double scale = reader.PositiveNumber(node.Find("scale"), 1);
  if (const Node* code = node.Find("code")) {
    event.encodings.push_back(
        {reader.Text(code), ReadCpuNames(reader, node.Find("cpus"), catalog), scale});
  }
  for (const auto& [code, cpus] : reader.Entries(node.Find("codes")))
    event.encodings.push_back({code->text, ReadCpuNames(reader, cpus.get(), catalog), scale});
  if (event.encodings.empty())
    reader.Fail(node, "the event has no code; add the key code or codes");
  const std::vector<std::string> units = {"arch", "fixed", "model", "misc"};
  if (const Node* unit = node.Find("unit")) event.unit = units[reader.Choice(*unit, "unit", units)];
  return event;
}

std::vector<pmu::CatalogSource::Layout> ReadLayouts(YamlReader& reader, const Node* node,
                                                    const pmu::Catalog& catalog) {
  std::vector<pmu::CatalogSource::Layout> layouts;
  for (const Node* item : reader.Items(node)) {
    reader.ExpectKeys(*item, {"cpus", "format", "counters"});
    layouts.push_back({ReadCpuNames(reader, item->Find("cpus"), catalog),
                       ReadFormat(reader, item->Find("format")),
                       static_cast<int>(reader.Integer(item->Find("counters"), 1, 32, 0))});
  }
  return layouts;
}

absl::Status ReadEvents(const BuiltinFile& file, pmu::Catalog& catalog) {
  YamlReader reader(std::string(file.path), std::string(file.text));
  reader.ExpectKeys(reader.root(), {"vendor", "events", "sources", "tracepoints"});
  for (const Node* name : reader.Items(reader.root().Find("tracepoints")))
    catalog.tracepoints.push_back(reader.Text(name));
  const auto add_events = [&](const Node& parent, const std::string& source, const char* unit) {
    const std::string vendor = reader.Text(parent.Find("vendor"));
    for (const auto& [key, value] : reader.Entries(parent.Find("events"))) {
      catalog.events.push_back(ReadEvent(
          reader, *value, {.name = key->text, .unit = unit, .vendor = vendor, .source = source},
          catalog));
    }
  };
  add_events(reader.root(), "", "model");
  for (const auto& [key, value] : reader.Entries(reader.root().Find("sources"))) {
    reader.ExpectKeys(*value,
                      {"description", "vendor", "uncore", "format", "events", "cpus", "other_name",
                       "advice", "reopen_after", "layouts", "counters", "per_package_on"});
    add_events(*value, key->text, key->text == "cpu" ? "model" : "misc");
    if (key->text == "cpu") continue;
    const bool uncore = reader.Boolean(value->Find("uncore"), false);
    catalog.sources.push_back(
        {.source = {.name = key->text,
                    .kind = uncore ? pmu::Source::Kind::kUncore : pmu::Source::Kind::kSoftware,
                    .format = ReadFormat(reader, value->Find("format")),
                    .counters = static_cast<int>(reader.Integer(value->Find("counters"), 1, 32, 0)),
                    .reopen_after = reader.Duration(value->Find("reopen_after"), {}, {})},
         .layouts = ReadLayouts(reader, value->Find("layouts"), catalog),
         .description = reader.Text(value->Find("description")),
         .cpus = ReadCpuNames(reader, value->Find("cpus"), catalog),
         .other_name = reader.Text(value->Find("other_name")),
         .advice = reader.Text(value->Find("advice"))});
    for (const Node* vendor : reader.Items(value->Find("per_package_on")))
      catalog.sources.back().per_package_on.push_back(reader.Text(vendor));
  }
  return reader.status();
}

// An ID in its usual spelling. Without a stepping it stands for all steppings.
std::optional<std::string> ReadCpuId(const std::string& text) {
  const std::size_t slash = std::min(text.find('/'), text.size());
  const std::string core_type = text.substr(slash);
  const std::optional<pmu::CpuId> id = pmu::ParseCpuId(text.substr(0, slash));
  if (!id || (!core_type.empty() && !pmu::Contains(pmu::CoreTypes(), core_type.substr(1))))
    return std::nullopt;
  const bool has_stepping = std::ranges::count(text, '-') == 3;
  return (has_stepping ? id->ToString() : id->WithoutStepping()) + core_type;
}

absl::StatusOr<pmu::Catalog> ReadCatalog() {
  pmu::Catalog catalog;
  PMU_RETURN_IF_ERROR(ReadCpus(catalog));
  for (const BuiltinFile& file : BuiltinFiles()) {
    if (absl::StartsWith(file.path, "config/events/"))
      PMU_RETURN_IF_ERROR(ReadEvents(file, catalog));
  }
  return catalog;
}

}  // namespace

absl::StatusOr<const pmu::Catalog*> BuiltinCatalog() {
  static const absl::StatusOr<pmu::Catalog> kCatalog = ReadCatalog();
  PMU_RETURN_IF_ERROR(kCatalog.status());
  return &*kCatalog;
}

std::vector<std::string> ReadCpuNames(YamlReader& reader, const Node* node,
                                      const pmu::Catalog& catalog) {
  std::vector<std::string> cpus;
  if (node == nullptr) return cpus;
  const std::vector<std::string> known = catalog.CpuNames();
  for (const Node* item : reader.Items(node)) {
    if (std::optional<std::string> id = ReadCpuId(item->text)) {
      cpus.push_back(*std::move(id));
      continue;
    }
    const std::size_t choice = reader.Choice(*item, "CPU", known);
    if (!reader.status().ok()) break;
    const std::vector<std::string> one = {known[choice]};
    const auto group = catalog.groups.find(one[0]);
    for (const std::string& cpu : group == catalog.groups.end() ? one : group->second) {
      if (!pmu::Contains(cpus, cpu)) cpus.push_back(cpu);
    }
  }
  if (cpus.empty()) reader.Fail(*node, "an empty list allows no CPU; name one, or remove the key");
  return cpus;
}

}  // namespace exporter
