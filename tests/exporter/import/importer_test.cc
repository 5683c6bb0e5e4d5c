#include "exporter/import/importer.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "absl/strings/str_replace.h"
#include "exporter/import/counter_need.h"
#include "exporter/plan/fitting.h"
#include "exporter/series/metric_evaluator.h"
#include "tests/support/imported.h"
#include "tests/support/rig.h"

// The importer on small tables of our own making.
namespace exporter {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing_support::FeasibilityOn;
using testing_support::ParseImported;

class ImportTest : public testing::Test {
 protected:
  ImportTest() {
    dir_.Write("x86/mapfile.csv",
               "GenuineIntel-6-(4F|55|8F|C5),v1,one,core\nGenuineIntel-6-6A,v1,two,core\n");
    for (const char* folder : {"one", "two"}) {
      dir_.Write(absl::StrCat("x86/", folder, "/events.json"), R"([
        {"EventName": "A", "EventCode": "0x11", "Counter": "0,1,2,3"}, {"EventName": "B", "EventCode": "0x12", "Counter": "0"},
        {"EventName": "C", "EventCode": "0x13", "Counter": "0"}, {"EventName": "U", "EventCode": "1", "Unit": "CHA"},
        {"EventName": "V", "EventCode": "0x35", "UMask": "0x1", "Unit": "CBO"}])");
    }
  }

  // Each is a name and a formula.
  void Define(const std::vector<std::pair<std::string, std::string>>& metrics,
              const char* folder = "one") {
    nlohmann::json list = nlohmann::json::array();
    for (const auto& [name, formula] : metrics)
      list.push_back({{"MetricName", name},
                      {"MetricExpr", formula},
                      {"MetricGroup", "All"},
                      {"ScaleUnit", scale_unit},
                      {"BriefDescription", description}});
    dir_.Write(absl::StrCat("x86/", folder, "/metrics.json"), list.dump());
  }

  absl::StatusOr<ImportedBundle> Import(const std::vector<std::string>& names,
                                        const std::vector<std::string>& cpus = {"skylake-sp"}) {
    std::vector<ImportCpu> all;
    all.reserve(cpus.size());
    for (const std::string& cpu : cpus)
      all.push_back(
          ReadImportCpus(*testing_support::Shipped().catalog, cpu, {dir_.path()}).value().at(0));
    return Importer(all, true).Import(names);
  }

  // With A = 6, B = 3 and C = 2.
  static NamedValues ValuesOn(const std::string& text, const std::string& cpu,
                              bool allows_smt = true) {
    const auto plan = FeasibilityOn(ParseImported(text), cpu, allows_smt).plans.at(0);
    const NamedValues counts = {{"A", 6}, {"B", 3}, {"C", 2}, {"topdown-retiring", 1}};
    NamedValues inputs;
    for (const PlannedCounter& counter : plan->counters)
      inputs[plan->Definition(counter).name] = counts.at(counter.event.name);
    const std::vector<double> values = MetricEvaluator(*plan).Evaluate(inputs);
    NamedValues named;
    for (std::size_t i = 0; i < values.size(); ++i)
      named[testing_support::VendorsNameOf(*plan->metrics[i].metric)] = values[i];
    return named;
  }

  std::string description = "Text.";
  std::string scale_unit;

 private:
  testing_support::TempDir dir_;
};

// The answers follow the precedence in tools/perf/util/expr.y.
TEST_F(ImportTest, KeepsTheMeaningOfEachOperator) {
  for (const auto& [formula, answer] :
       std::vector<std::pair<std::string, double>>{{"A - B - C", 1},
                                                   {"A - (B - C)", 5},
                                                   {"A / B / C", 1},
                                                   {"A / (B / C)", 4},
                                                   {"A * -B", -18},
                                                   {"A + -2 * B - -1", 1},
                                                   {"(A > B) > 0.5", 1},
                                                   {"A if B < C else B if A < C else C", 2},
                                                   {"A > 7 | B > 2 & C > 5", 0},
                                                   {"A > 1 ^ B > 1 | C > 1", 1},
                                                   {"A > 1 ^ B > 1", 0},
                                                   {"A * (7 % 4)", 18},
                                                   {"d_ratio(A, B - 3)", 0},
                                                   {"min(A, max(B, C)) * .5e1", 15},
                                                   {"A if B > = 3 else NaN", 6}}) {
    Define({{"m", formula}});
    EXPECT_EQ(ValuesOn(Import({"m"}).value().text, "skylake-sp").at("m"), answer) << formula;
  }
}

TEST_F(ImportTest, GivesAMetricThatIsNamedARatioAsOneWhateverItsFactor) {
  for (const char* formula : {"B / A", "100 * B / A", "1e3 * B / A", "B * 1000 / A"}) {
    Define({{"load_ratio", formula}});
    EXPECT_DOUBLE_EQ(ValuesOn(Import({"load_ratio"}).value().text, "skylake-sp").at("load_ratio"),
                     0.5)
        << formula;
  }
  Define({{"mpki", "1e3 * B / A"}});
  EXPECT_EQ(ValuesOn(Import({"mpki"}).value().text, "skylake-sp").at("mpki"), 500);
}

// The bits are those of hswep_uncore_cbox_formats_attr in the kernel's uncore_snbep.c.
TEST_F(ImportTest, SetsTheFiltersOfACacheSliceInIntelsFormAndInLinuxs) {
  for (const char* formula :
       {R"(V:opc\=0x1c8:tid\=0x3e)", R"(cbox@V\,filter_opc\=0x1c8\,filter_tid\=0x3e@)"}) {
    Define({{"m", formula}});
    const auto plan =
        FeasibilityOn(ParseImported(Import({"m"}, {"broadwell-ep"}).value().text), "broadwell-ep")
            .plans.at(0);
    EXPECT_EQ(plan->counters.at(0).event.code, (pmu::Code{1 << 19 | 0x135, 0x1c8ULL << 52 | 0x3e}))
        << formula;
  }
}

TEST_F(ImportTest, OpensNoEventOfADeadBranch) {
  Define({{"m", "A / (B if #SMT_on else C) if has_event(A) else NO_SUCH.EVENT"}});
  const std::string text = Import({"m"}).value().text;
  for (const auto& [allows_smt, divisor] : {std::pair{true, "B"}, {false, "C"}}) {
    const auto plan = FeasibilityOn(ParseImported(text), "skylake-sp", allows_smt).plans.at(0);
    ASSERT_EQ(plan->counters.size(), 2);
    EXPECT_EQ(plan->counters[1].event.name, divisor);
  }
  EXPECT_THAT(text, Not(HasSubstr("split")));
}

TEST_F(ImportTest, SplitsWhereTwoEventsNeedTheSameCounter) {
  Define({{"m", "B / C"}});
  EXPECT_TRUE(ParseImported(Import({"m"}).value().text)->may_split);
}

TEST_F(ImportTest, GivesEachCpuItsOwnFormulaAndNoMetricThatItLacks) {
  Define({{"shared", "A / B"}, {"only", "shared + 1"}, {"differs", "shared * shared"}});
  Define({{"shared", "B / A"}, {"differs", "shared * 4"}}, "two");
  const ImportedBundle bundle =
      Import({"only", "DIFFERS"}, {"skylake-sp", "icelake-sp", "sapphirerapids"}).value();
  EXPECT_EQ(ValuesOn(bundle.text, "skylake-sp"), (NamedValues{{"only", 3}, {"differs", 4}}));
  EXPECT_EQ(ValuesOn(bundle.text, "icelake-sp"), (NamedValues{{"differs", 2}}));
  EXPECT_THAT(bundle.left_out,
              testing::ElementsAre(HasSubstr("only cannot be imported for icelake-sp")));
  EXPECT_EQ(pmu::StatusName(FeasibilityOn(ParseImported(bundle.text), "zen4").status), "wrong_cpu");
}

TEST_F(ImportTest, WritesForACpuThatTheCatalogLacks) {
  Define({{"m", "A / (B + topdown\\-retiring * 0)"}, {"n", "A / B"}});
  const std::string text = Import({"m", "n"}, {"GenuineIntel-6-C5"}).value().text;
  EXPECT_EQ(ValuesOn(text, "GenuineIntel-6-C5-2").at("n"), 2);
  EXPECT_TRUE(FeasibilityOn(ParseImported(text), "GenuineIntel-6-C5")
                  .plans.at(0)
                  ->counters.at(2)
                  .event.needs_slots);
}

TEST_F(ImportTest, RefusesWithTheReason) {
  std::string chain = "A";
  for (int i = 0; i < 5000; ++i) chain += " + A";
  for (const auto& [formula, reason] : std::vector<std::pair<std::string, std::string>>{
           {"A / D", "unknown event \"D\""},
           {"A / U", "mixes events of cores and of uncore"},
           {"A % B", "remainder"},
           {"A * 1e999", "too large"},
           {"1e200 * 1e200 * A", "too large"},
           {"A + 1 / 0", "divide by zero"},
           {"A * #new", "the constant \"#new\""},
           {"A * A:R", "retire latency"},
           {"A + n", "refers to itself"},
           {"A + (B", "ends too soon"},
           {"A $ B", "cannot be read from \"$ B\""},
           {"duration_time", "counts no event"},
           {std::string(100'000, '('), "cannot be read"},
           {std::string(100'000, '-'), "cannot be read"},
           {chain, "nested too deeply"}}) {
    Define({{"m", formula}, {"n", "m"}, {"good", "A"}});
    EXPECT_THAT(std::string(Import({"good", "m"}).status().message()), HasSubstr(reason));
    EXPECT_THAT(Import({"all"}).value().left_out.at(0), HasSubstr(reason));
  }
}

TEST_F(ImportTest, RefusesAScaleThatIsOutOfRange) {
  for (const char* scale : {"1e999%", "1e-999%", "1.2.3%"}) {
    scale_unit = scale;
    Define({{"m", "A / 7"}});
    EXPECT_THAT(std::string(Import({"m"}).status().message()), HasSubstr("out of range")) << scale;
  }
}

TEST_F(ImportTest, KeepsCoresAndUncoreUnitsInBundlesOfTheirOwn) {
  Define({{"core", "A / B"}, {"one", "U / duration_time"}, {"other", "U / source_count(U)"}});
  EXPECT_THAT(std::string(Import({"core", "one"}).status().message()),
              HasSubstr("Import it into a separate bundle"));
  const ImportedBundle group = Import({"All"}).value();
  EXPECT_TRUE(ParseImported(group.text)->sums_sockets);
  EXPECT_THAT(group.text, HasSubstr("# core cannot be imported"));
}

TEST_F(ImportTest, TakesAFormulaWithoutAUnitForPercentOnlyWhileItsHundredStands) {
  Define({{"loss", "100 * B / A"}, {"cost", "loss * A / C / 100"}});
  EXPECT_EQ(ValuesOn(Import({"All"}).value().text, "skylake-sp"),
            (NamedValues{{"loss", 0.5}, {"cost", 1.5}}));
}

TEST_F(ImportTest, DoesNotWalkASharedPartOnceForEachUse) {
  std::vector<std::pair<std::string, std::string>> metrics = {{"x0", "A / B"}};
  for (int i = 1; i <= 22; ++i) {
    metrics.emplace_back(absl::StrCat("x", i),
                         absl::StrReplaceAll("X if A > 1 else X if A > 2 else X * X",
                                             {{"X", absl::StrCat("x", i - 1)}}));
  }
  Define(metrics);
  EXPECT_EQ(ValuesOn(Import({"x22"}).value().text, "skylake-sp").at("x22"), 2);
}

TEST_F(ImportTest, PrefersAGroupsOwnSpellingToALooseMatchOfAMetric) {
  Define({{"A_ll", "A"}, {"other", "B"}});
  EXPECT_EQ(ParseImported(Import({"all"}).value().text)->metrics.size(), 2);
  EXPECT_EQ(ParseImported(Import({"a ll"}).value().text)->metrics.size(), 1);
}

TEST(ImportCpus, NameAFileOfUncoreEventsThatIsDamaged) {
  const testing_support::TempDir dir;
  dir.Write("mapfile.csv", "GenuineIntel-6-8F,V1,/u.json,uncore\n");
  dir.Write("u.json", "{\"Events\": [");
  EXPECT_THAT(ReadImportCpus(*testing_support::Shipped().catalog, "sapphirerapids", {dir.path()})
                  .status()
                  .ToString(),
              HasSubstr("u.json:1:13: "));
}

TEST_F(ImportTest, KeepsAVendorsTextAsText) {
  description = "a: \"b\" # {c}\n\x1b[31m- \xc3\xa9\\";
  Define({{"9 Count\nsplit: true", "A / B"}, {"a", "cpu@A@ / C"}, {"seconds", "A * 2"}});
  const std::string text = Import({"All"}).value().text;
  EXPECT_THAT(text, Not(HasSubstr("\x1b")));
  const auto bundle = ParseImported(text);
  EXPECT_EQ(bundle->metrics.size(), 3);
  EXPECT_THAT(bundle->metrics[0].help, HasSubstr("\"b\" # {c} \\x1b[31m- \xc3\xa9\\"));
}

TEST_F(ImportTest, LeavesItsRawCodesOutWhereTheKernelDoesNotKnowTheCpu) {
  Define({{"m", "A / B"}});
  testing_support::Rig rig("include sapphirerapids\n[@cpu]\ncaps/pmu_name = generic_arch_v5+\n");
  rig.AddBundle("m", Import({"m"}, {"sapphirerapids"}).value().text);
  rig.Configure("targets: {t: {cpus: 0, bundles: m}}");
  EXPECT_EQ(rig.After(0.01).Status("t", "m"), "no_pmu");
}

// The importer takes its limits from the vendor's table, and the host trees have the kernel's.
TEST(ImportedBundles, HaveSplitJustWhereTheyWouldNotCountWithoutIt) {
  SKIP_WITHOUT_TEST_DATA("metrics");
  for (const char* cpu : {"skylake-sp", "sapphirerapids", "zen4"}) {
    const std::vector<ImportCpu> cpus =
        testing_support::ImportCpusOf(cpu, "metrics/linux-pmu-events");
    Translator translator(cpus[0], true, 0);
    testing_support::Rig rig(cpu);
    std::map<bool, int> verdicts;
    for (const VendorMetric& metric : cpus[0].table.metrics) {
      const Translation& translation = translator.Translate(metric);
      if (!translation.Refusal().empty() || translation.level != Translation::Level::kCore)
        continue;
      std::vector<pmu::Event> events;
      for (const std::string& counter : translation.counters)
        events.push_back(translator.EventOf(counter).event);
      std::erase_if(events,
                    [](const pmu::Event& event) { return event.kind != pmu::Source::Kind::kCore; });
      if (events.empty()) continue;
      const bool runs = GroupTester(rig.kernel).Test(AsGroup(events), {.pid = 0}).runs;
      EXPECT_EQ(NeedOf(translation.counters, translator).fits, runs)
          << metric.name << " on " << cpu;
      ++verdicts[runs];
    }
    EXPECT_GT(verdicts[true], 40) << cpu;
    EXPECT_TRUE(verdicts[false] > 10 || cpu == std::string("zen4")) << cpu;
  }
}

}  // namespace
}  // namespace exporter
