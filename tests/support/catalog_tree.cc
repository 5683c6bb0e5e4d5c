#include "tests/support/catalog_tree.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "exporter/base/json.h"
#include "tests/support/shipped.h"

namespace testing_support {
namespace {

// The general counters that Intel's table allows each event, as lines of a host tree.
std::string LimitsOf(const pmu::Core& core, int general) {
  const std::uint64_t all = (1U << general) - 1;
  std::string lines;
  for (const char* folder : {"vendor-tables", "more-tables"}) {
    const std::string root = TestData(absl::StrCat("events/", folder, "/intel-perfmon"));
    const std::string map = pmu::ReadFile(root + "/mapfile.csv").value();
    for (const absl::string_view line :
         absl::StrSplit(map, absl::ByAnyChar("\r\n"), absl::SkipEmpty())) {
      const std::vector<std::string> row = absl::StrSplit(line, ',');
      const bool is_ours =
          row[3] == "core" ||
          (row[3] == "hybridcore" && row[6] == (core.core_type == "efficiency" ? "Atom" : "Core"));
      if (!is_ours || !core.id.Matches(row[0])) continue;
      const exporter::Json table =
          exporter::ParseJson(pmu::ReadFile(root + row[2], 1 << 24).value_or("{}"));
      for (const exporter::Json& event : table.value("Events", exporter::Json::array())) {
        std::uint64_t mask = 0;
        const std::string counters = event["Counter"];
        for (const absl::string_view one : absl::StrSplit(counters, ',')) {
          if (one.size() == 1) mask |= 1U << (one[0] - '0');
        }
        const auto number = [&](const char* key) {
          return std::stoul(event.value(key, "0"), nullptr, 16);
        };
        // A limit is looked up by event and umask alone, so events that are limited for their MSR
        // stay out.
        if (mask == 0 || mask == all || number("MSRValue") != 0) continue;
        absl::StrAppend(&lines, "limit ", core.source.name, " ", absl::Hex(mask), " 0x",
                        absl::Hex(number("UMask") << 8 | number("EventCode"), absl::kZeroPad4),
                        "\n");
      }
    }
  }
  return lines;
}

std::string TextOf(const pmu::FormatField& field) {
  std::vector<int> bits;
  for (int bit = 0; bit < 64; ++bit) {
    if ((field.mask >> bit & 1) != 0) bits.push_back(bit);
  }
  return absl::StrCat("config", field.word > 0 ? absl::StrCat(field.word) : "", ":",
                      absl::StrJoin(bits, ","));
}

}  // namespace

std::string TreeOf(const pmu::CpuModel& model) {
  const pmu::Machine machine = pmu::MachineFromCatalog(*Shipped().catalog, {}, model.name).value();
  const pmu::CpuId& id = model.example;
  std::string tree = absl::StrCat("include linux\ncpus 2 ", model.has_smt ? 2 : 1,
                                  "\n[proc]\nsys/kernel/nmi_watchdog = 1\ncpuinfo = ");
  absl::StrAppend(&tree,
                  id.IsArm()
                      ? absl::StrCat("CPU implementer : ", id.vendor, "\\nCPU part : ", id.model)
                      : absl::StrCat("vendor_id : ", id.vendor, "\\ncpu family : ", id.family,
                                     "\\nmodel : ", id.model, "\\nstepping : ", id.stepping),
                  "\n");
  const auto add_source = [&](const pmu::Source& source) {
    const char* number = source.name.starts_with("uncore_") ? "_0" : "";
    absl::StrAppend(&tree, "[@", source.name, number, "]\ntype = ", source.type, "\n");
    if (source.kind == pmu::Source::Kind::kUncore) tree += "cpumask = 0\n";
    for (const auto& [term, field] : source.format)
      absl::StrAppend(&tree, "format/", term, " = ", TextOf(field), "\n");
    for (const pmu::Alias& alias : source.aliases)
      absl::StrAppend(&tree, "events/", alias.name, " = ", alias.terms, "\n");
  };
  for (const pmu::Source& source : machine.sources) add_source(source);
  for (const pmu::Core& core : machine.cores) {
    add_source(core.source);
    if (core.source.name != "cpu")
      absl::StrAppend(&tree, "cpus = ",
                      id.IsArm()                       ? "0-1"
                      : core.core_type == "efficiency" ? "1"
                                                       : "0",
                      "\n");
    absl::StrAppend(&tree, "pmu ", core.source.name, " ", model.counters.at(core.core_type));
    if (core.name.vendor == "intel") {
      absl::StrAppend(&tree, " 0xc0 0x3c 0x300",
                      core.source.FindAlias("slots") != nullptr ? " 0x400" : "",
                      "\nevents/cpu-cycles = event=0x3c\nevents/instructions = event=0xc0\n"
                      "events/branches = event=0xc4\nevents/branch-misses = event=0xc5\n",
                      LimitsOf(core, model.counters.at(core.core_type)));
    } else if (core.name.vendor == "amd") {
      tree +=
          "\nevents/cpu-cycles = event=0x76\nevents/instructions = event=0xc0\nevents/branches = "
          "event=0xc2\n";
    } else {
      tree += " 0x11\n";
      // The test data has no table for some cores. They declare the Neoverse N1's common events.
      pmu::Machine listed = WithVendorTables(model.name);
      if (listed.cores[0].table_events.empty()) listed = WithVendorTables("neoverse-n1");
      for (const pmu::TableEvent& event : listed.cores[0].table_events) {
        if ((event.code[0] & ~0x4000U) < 0x40)
          absl::StrAppend(&tree, "events/", event.name, " = event=", event.code[0], "\n");
      }
    }
  }
  return tree + (model.name == "haswell-ep" ? "halving cpu 0xd0 0xd1 0xd2 0xd3\n" : "");
}

}  // namespace testing_support
