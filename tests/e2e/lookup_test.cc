#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/daemon.h"
#include "tests/support/shipped.h"

namespace testing_support {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

nlohmann::json Shown(Arguments arguments) {
  arguments.insert(arguments.begin(), "show");
  arguments.emplace_back("--json");
  const Finished run = RunExporter(arguments);
  EXPECT_EQ(run.status, 0) << run.err;
  return nlohmann::json::parse(run.out);
}

TEST(ShowEvent, LooksUpByNamePatternAndCode) {
  const auto named =
      Shown({"event", "core_power.lvl0_turbo_license", "--cpu", "GenuineIntel-6-55-7"});
  EXPECT_EQ(named[0]["config"], "0x728");
  EXPECT_EQ(named[0]["unit"], "model");
  EXPECT_EQ(Shown({"event", "0x728", "--cpu", "skylake-sp"}), named);
  EXPECT_EQ(Shown({"event", "CORE_POWER.*", "--cpu", "icelake-sp"}).size(), 3);
  const auto hybrid = Shown({"event", "BR_INST_RETIRED.NEAR_TAKEN", "--cpu", "alderlake"});
  EXPECT_EQ(hybrid[1]["pmu"], "cpu_atom");
  EXPECT_EQ(hybrid[1]["config"], "0xc0c4");
}

TEST(ShowEvent, GivesWithVerboseWhatTheListHasNoRoomFor) {
  const auto details = [](const char* event) {
    return RunExporter({"show", "event", event, "--verbose", "--cpu", "sapphirerapids"}).out;
  };
  EXPECT_THAT(details("cpu/event=0x2a,umask=1,config1=0x10001/"),
              ContainsRegex("Config1 +0x10001\n"));
  EXPECT_THAT(details("context-switches"), ContainsRegex("Modes +only kernel\n"));
  EXPECT_THAT(details("task-clock"), ContainsRegex("Modes +always both\n"));
  EXPECT_THAT(details("topdown-retiring"), HasSubstr("a group that slots leads"));
}

TEST(ShowEvent, SaysWhatIsUnknown) {
  for (const auto& [query, said] : {std::pair{"cylces", "did you mean \"cycles\""},
                                    {"0x728", "unknown code"},
                                    {"CORE_POWER.THROTTLE", "does not exist on sapphirerapids"},
                                    {"CORE_POWER.THROTTLE", "--cpu"},
                                    {"pfm:NOTHING", "libpfm4 cannot encode"}}) {
    const Finished run = RunExporter({"show", "event", query, "--cpu", "sapphirerapids"});
    EXPECT_EQ(run.status, 1);
    EXPECT_THAT(run.err, HasSubstr(said));
  }
}

#ifdef __x86_64__  // libpfm4 holds the tables of its own architecture alone.
TEST(ShowEvent, AsksLibpfm) {
  EXPECT_EQ(Shown({"event", "pfm:L2_RQSTS:MISS:c=2", "--cpu", "skylake-sp"})[0]["config"],
            "0x2003f24");
}
#endif

TEST(ShowEvent, TakesTheVendorsTables) {
  SKIP_WITHOUT_TEST_DATA("events/vendor-tables");
  EXPECT_EQ(Shown({"event", "--event-tables", TestData("events/vendor-tables/linux-pmu-events"),
                   "op_cache_hit_miss.op_cache_miss", "--cpu", "zen4"})[0]["config"],
            "0x20000048f");
}

TEST(ShowSource, ListsEventsWithTheirTermsAndTheInstances) {
  EXPECT_THAT(RunExporter({"show", "source"}).out, ContainsRegex("software +10 "));
  const std::string cpu = RunExporter({"show", "source", "cpu", "--cpu", "skylake-sp"}).out;
  EXPECT_THAT(cpu, ContainsRegex("IDQ.MS_SWITCHES +event=0x79, umask=0x30, edge=1, cmask=0x01"));
  EXPECT_THAT(cpu, HasSubstr("Instance type"));
  EXPECT_THAT(RunExporter({"show", "source", "dataplane"}).out, HasSubstr("dataplane/work-ticks/"));
  EXPECT_EQ(RunExporter({"show", "source", "sofware"}).status, 1);
}

TEST(ShowBundle, GivesStatusEventsAndFormulas) {
  const auto power = Shown({"bundle", "core-power", "--cpu", "icelake-sp"})[0];
  EXPECT_EQ(power["status"], "ok");
  EXPECT_EQ(power["counters"][2]["config"], "0x1828");
  EXPECT_EQ(power["metrics"][0]["formula"], "license0_cycles / active");
  EXPECT_THAT(RunExporter({"show", "bundle", "--cpu", "zen4"}).out,
              ContainsRegex("core-power .* wrong_cpu"));
  EXPECT_THAT(RunExporter({"show", "bundle", "topdwon"}).err, HasSubstr("\"topdown\""));
}

TEST(ShowBundle, GivesItsSettingsAndTheChecksForTheCpu) {
  const TempDir dir;
  const std::string file = dir.Write("mine.yaml", R"(requires: {vendor: [intel, amd]}
modes: [user]
split: true
counters: {c: cycles, absent: {event: no-such-event, optional: true}}
checks:
  skipped: {workload: multiplies, formula: absent, min: 1}
  steady:
    - {requires: {vendor: amd}, workload: multiplies, formula: c / workload.steps, min: 5, max: 9}
    - {workload: multiplies, formula: c / workload.steps, equals: 6, tolerance: 2%})");
  EXPECT_THAT(
      RunExporter({"show", "bundle", file, "--cpu", "skylake-sp"}).out,
      testing::AllOf(HasSubstr("Requires: vendor intel or amd\n  Modes: user\n  Split: "),
                     ContainsRegex("steady +multiplies +c / workload.steps +6 within 2%\n")));
  const auto on_zen = Shown({"bundle", file, "scheduler", "--cpu", "zen4"});
  ASSERT_EQ(on_zen[0]["checks"].size(), 1);
  EXPECT_EQ(on_zen[0]["checks"][0]["expected"], "at least 5 and at most 9");
  EXPECT_EQ(on_zen[0]["split"], true);
  EXPECT_EQ(on_zen[1]["split"], false);
}

TEST(Reload, KeepsTheOldConfigurationIfAnEventTableIsBroken) {
  Daemon daemon;
  daemon.Start("targets: {old: {cpus: all, bundles: scheduler}}");
  daemon.dir.Write("tables/mapfile.csv", ".*,V1,/t.json,core\n");
  daemon.dir.Write("tables/t.json", "{}");
  daemon.WriteConfig("event_tables: tables\ntargets: {new: {cpus: all, bundles: scheduler}}");
  EXPECT_FALSE(daemon.Reload());
  EXPECT_TRUE(daemon.Metrics().Has("pmu_bundle_up", {{"target", "old"}}));
}

}  // namespace
}  // namespace testing_support
