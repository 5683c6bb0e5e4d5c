#include "pmu/events/event_tables.h"

#include <gmock/gmock.h>

#include <fstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "pmu/events/resolver.h"
#include "tests/support/shipped.h"
#include "tests/support/temp_dir.h"

namespace pmu {
namespace {

using testing::HasSubstr;
using testing_support::Shipped;
using testing_support::TempDir;
using testing_support::TestData;
using testing_support::WithVendorTables;

TEST(VendorTables, GiveEveryExpectedEncoding) {
  SKIP_WITHOUT_TEST_DATA("events/event-encodings.tsv");
  std::ifstream file(TestData("events/event-encodings.tsv"));
  std::map<std::string, Machine> machines;
  int rows = 0;
  std::string line;
  for (std::getline(file, line); std::getline(file, line); ++rows) {
    const std::vector<std::string> row = absl::StrSplit(line, '\t');
    if (!machines.contains(row[0])) machines[row[0]] = WithVendorTables(row[0]);
    const Machine& machine = machines[row[0]];
    const auto event = Resolver(machine, machine.cores[row[1].ends_with("cpu_atom") ? 1 : 0])
                           .Resolve(ParseEventSpec(row[2]).value());
    ASSERT_EQ(event.status(), absl::OkStatus()) << line;
    EXPECT_EQ(event->code,
              (Code{std::stoull(row[3], nullptr, 16), std::stoull(row[4], nullptr, 16)}))
        << line;
  }
  EXPECT_EQ(rows, 5244);
}

TEST(VendorTables, AgreeWithEveryBuiltInEventOnEveryCpuThatItClaims) {
  SKIP_WITHOUT_TEST_DATA("events/vendor-tables");
  const Catalog& catalog = *Shipped().catalog;
  int checked = 0;
  for (const CpuModel& model : testing_support::ModelsWithTables()) {
    for (const Core& core : WithVendorTables(model.name).cores) {
      std::map<std::string, Code> listed;
      for (const TableEvent& event : core.table_events) listed[event.name] = event.code;
      for (const CatalogEvent& known : catalog.events) {
        const CatalogEvent::Encoding* encoding = known.EncodingFor(core.name);
        if (encoding == nullptr || !known.source.empty()) continue;
        // A table need not repeat Intel's architectural events, and an Arm core need not have all
        // of the common ones. The next test holds those that bundles use.
        if (encoding->cpus.empty() && known.vendor != "amd" && !listed.contains(known.name))
          continue;
        EXPECT_EQ(EncodeTerms(core.source.format, encoding->terms).value(), listed[known.name])
            << known.name << " on " << core.Describe();
        ++checked;
      }
    }
  }
  EXPECT_GT(checked, 2100);
}

// Whether the table has the event, or has events of the same number that make up its unit mask.
bool Lists(const Core& core, const Event& event) {
  const std::uint64_t without_modifiers = event.code[0] & 0xf'0000'ffff;
  std::uint64_t listed = 0;
  for (const TableEvent& part : core.table_events) {
    if (part.code == event.code) return true;
    const bool is_part =
        (part.code[0] & ~without_modifiers) == 0 && (part.code[0] & 0xff) == (event.code[0] & 0xff);
    if (is_part) listed |= part.code[0];
  }
  return event.name.starts_with("cpu/") && listed == without_modifiers;
}

TEST(VendorTables, ListEveryCoreEventOfEveryShippedBundleOnEachCpuThatItClaims) {
  SKIP_WITHOUT_TEST_DATA("events/vendor-tables");
  int checked = 0;
  for (const CpuModel& model : testing_support::ModelsWithTables()) {
    const Machine machine = WithVendorTables(model.name);
    for (const auto& bundle : testing_support::ShippedBundles()) {
      for (const auto& plan : testing_support::FeasibilityOn(bundle, model.name).plans) {
        const Core& core = machine.cores[plan->core_type == "efficiency" ? 1 : 0];
        for (const exporter::PlannedCounter& counter : plan->counters) {
          const Event& event = counter.event;
          // The kernel chooses the codes of generic events, and defines those of the metrics
          // register.
          if (!plan->problem.ok() || event.kind != Source::Kind::kCore || event.IsGeneric() ||
              event.needs_slots)
            continue;
          EXPECT_TRUE(Lists(core, event)) << event.name << " on " << core.Describe();
          ++checked;
        }
      }
    }
  }
  EXPECT_GT(checked, 1400);
}

// Linux's tables are made from Intel's, by a script that owes nothing to our reader.
TEST(VendorTables, GiveUncoreEventsTheSameCodesFromIntelsFilesAndLinuxs) {
  SKIP_WITHOUT_TEST_DATA("metrics");
  for (const auto& [cpu, least] : {std::pair{"skylake-sp", 3000}, {"sapphirerapids", 1700}}) {
    std::array<std::map<std::string, std::pair<std::string, Code>>, 2> codes;
    for (const int side : {0, 1}) {
      Machine machine = MachineFromCatalog(*Shipped().catalog, {}, cpu).value();
      const char* folder = side == 0 ? "metrics/intel-perfmon" : "metrics/linux-pmu-events";
      ASSERT_EQ(LoadEventTables({TestData(folder)}, machine), absl::OkStatus());
      for (const UncoreEvent& listed : machine.uncore_events) {
        const Source* source = machine.FindSource(listed.family);
        if (source == nullptr) continue;
        auto& [family, code] = codes[side][listed.name] = {listed.family, {}};
        for (const Term& term : listed.terms) ApplyTerm(source->format, term, code).IgnoreError();
      }
    }
    std::vector<std::string> differing;
    int same = 0;
    for (const auto& [name, code] : codes[0]) {
      // Linux 6.12 loses a unit mask whose low byte is 0, and has older port masks for one event.
      const bool is_known_fault = ((code.second[0] & 0xff00) == 0 && code.second[0] >> 32 != 0) ||
                                  name.starts_with("UNC_IIO_COMP_BUF_OCCUPANCY");
      if (codes[1].contains(name) && codes[1][name] != code && !is_known_fault)
        differing.push_back(name);
      same += codes[1][name] == code;
    }
    EXPECT_THAT(differing, testing::IsEmpty()) << cpu;
    EXPECT_GT(same, least) << cpu;
  }
}

TEST(VendorTables, TakeAnUncoreEventAsIntelsMetricsAndPerfWriteIt) {
  SKIP_WITHOUT_TEST_DATA("metrics");
  Machine machine = MachineFromCatalog(*Shipped().catalog, {}, "skylake-sp").value();
  ASSERT_EQ(LoadEventTables({TestData("metrics/intel-perfmon")}, machine), absl::OkStatus());
  const auto resolve = [&](const char* text) {
    return Resolver(machine, machine.cores[0]).Resolve(ParseEventSpec(text).value());
  };
  for (const char* text :
       {"UNC_CHA_TOR_OCCUPANCY.IA_MISS_DRD:c1", "unc_cha_tor_occupancy.ia_miss_drd/thresh=1/",
        "cha/UNC_CHA_TOR_OCCUPANCY.IA_MISS_DRD,thresh=1/",
        "UNC_CHA_TOR_OCCUPANCY.IA_MISS:filter1=0x40433:c1"}) {
    EXPECT_EQ(resolve(text).value().code, (Code{0x1002136, 0x4043300000000})) << text;
    EXPECT_EQ(resolve(text).value().source, "uncore_cha") << text;
  }
  EXPECT_FALSE(resolve("uncore_imc/UNC_CHA_CLOCKTICKS/").ok());
  EXPECT_THAT(resolve("UNC_CHA_CLOCKTICK").status().ToString(), HasSubstr("UNC_CHA_CLOCKTICKS"));
}

absl::StatusOr<Machine> LoadedFrom(const TempDir& dir, const std::string& cpu) {
  Machine machine = MachineFromCatalog(*Shipped().catalog, {}, cpu).value();
  const absl::Status status = LoadEventTables({dir.path()}, machine);
  return status.ok() ? absl::StatusOr<Machine>(machine) : status;
}

TEST(EventTables, AreTheSameBareOrWrappedAndRefusedInAnyOtherShape) {
  const TempDir dir;
  dir.Write("mapfile.csv",
            "Family-model,Version,Filename,EventType\r\nGenuineIntel-18-1,V1,/N/t.json,core\r\n");
  const std::string events =
      R"([{"EventName": "A.B", "EventCode": "0xd1,0xd2", "UMask": "0x01", "UMaskExt": "0x02", "CounterMask": "12"}])";
  for (const std::string& text :
       {events, "\xef\xbb\xbf{\"Header\": {}, \"Events\": " + events + "}"}) {
    dir.Write("N/t.json", text);
    EXPECT_EQ(LoadedFrom(dir, "GenuineIntel-18-1")->cores[0].table_events.at(0).code[0],
              0x2000c0001d1);
  }
  for (const auto& [text, fault] : std::vector<std::pair<std::string, std::string>>{
           {R"({"Data": []})", "1:1: "},
           {"[1]", "1:1: "},
           {R"([{"EventName": "A", "UMask": "x"}])", "1:1: "},
           {"", "1:1: the JSON is cut short"},
           {"[{},\n {\"Ev", "2:6: the JSON is cut short"},
           {"[{},\n {]\n", "2:3: it is not valid JSON"},
           {"[\n1e999]\n", "2:6: it is not valid JSON"},
           {std::string(100'000, '[') + std::string(100'000, ']'),
            "1:1: it is nested too deeply"}}) {
    dir.Write("N/t.json", text);
    EXPECT_THAT(LoadedFrom(dir, "GenuineIntel-18-1").status().ToString(),
                HasSubstr("N/t.json:" + fault));
  }
}

TEST(EventTables, PassOverTheSchemaInArmsFolderAsItIsCloned) {
  SKIP_WITHOUT_TEST_DATA("events/arm-pmu-schema.json");
  const TempDir dir;
  dir.Write("pmu/pmu-schema.json", ReadValue(TestData("events/arm-pmu-schema.json")));
  EXPECT_THAT(LoadedFrom(dir, "neoverse-n1").status().ToString(), HasSubstr("pmu-schema.json"));
  std::filesystem::copy(TestData("events/vendor-tables/arm-data/pmu"), dir / "pmu");
  EXPECT_GT(LoadedFrom(dir, "neoverse-n1").value().cores[0].table_events.size(), 100);
}

TEST(EventTables, FollowLinuxsReferencesToArmsStandardEvents) {
  const TempDir dir;
  dir.Write("arm64/mapfile.csv", "# A comment\n0x00000000410fd0c0,v1,arm/n1,core\n");
  dir.Write("arm64/recommended.json", R"([{"EventName": "LD_SPEC", "EventCode": "0x70"}])");
  dir.Write("arm64/arm/n1/spec.json", R"([{"ArchStdEvent": "LD_SPEC"}, {"MetricName": "ipc"}])");
  const std::vector<TableEvent> events = LoadedFrom(dir, "neoverse-n1")->cores[0].table_events;
  ASSERT_EQ(events.size(), 1);
  EXPECT_EQ(events[0].code[0], 0x70);
}

}  // namespace
}  // namespace pmu
