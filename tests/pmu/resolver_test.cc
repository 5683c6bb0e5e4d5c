#include "pmu/events/resolver.h"

#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "pmu/base/status.h"
#include "pmu/perf/group.h"
#include "tests/support/fake_host.h"

namespace pmu {
namespace {

using testing::HasSubstr;
using testing_support::FakeHost;

absl::StatusOr<Event> ResolveOn(const std::string& tree, const std::string& text,
                                std::size_t kind = 0) {
  const FakeHost host(tree);
  const Machine machine = host.Machine();
  return Resolver(machine, machine.cores[kind]).Resolve(ParseEventSpec(text).value());
}

TEST(Resolver, TakesEveryDialect) {
  const std::vector<std::tuple<const char*, std::uint32_t, std::uint64_t>> events = {
      {"cs", 1, 3},
      {"Context-Switches", 1, 3},
      {"msr/tsc/", 9, 0},
      {"sched:sched_switch", 2, 310},
      {"inst_retired.any_p", 4, 0xc0},
      {"L1-dcache-load-misses", 3, 0x10000},
      {"r0728", 4, 0x728},
      {"cpu/event=0x28,umask=0x07,cmask=1,inv/", 4, 0x1800728},
      {"cpu/cache-misses,cmask=2/", 4, 0x200412e},
      {"cpu/event=0x28,umask=0x07,period=200003,name='A/B,c'/pp", 4, 0x728},
      {"cpu/event=0xc0,call-graph=dwarf,no-overwrite/", 4, 0xc0},
      {"/cpu/event=0x28,umask=0x07/", 4, 0x728},
      {"cpu/cmask=1,r0728/", 4, 0x1000728},
      {"cpu/cmask=1,config=0x728/", 4, 0x1000728},
      {"cpu/event=inst_retired.any_p,cmask=1/", 4, 0x10000c0},
      {"inst_retired.any_p/cmask=1/", 4, 0x10000c0},
      {"cpu/cycles,cmask=1/", 4, 0x100003c},
      {"branches/cmask=2/", 4, 0x20000c4},
      {"cycles/period=1000,no-inherit/u", 0, 0},
      {"sched:sched_switch/name=x/", 2, 310},
      {"LLC-misses", 3, 0x10002},
      {"l1d-miss-write", 3, 0x10100},
      {"Data-TLB-speculative-read", 3, 0x203},
      {"uncore_imc_*/cas_count_read/", 30, 0x304},
      {"cycles:pp", 0, 0},
      {"INST_RETIRED.ANY_P:c1", 4, 0x10000c0},
      {"INST_RETIRED.ANY_P:c12:e1:i1:SUP", 4, 0xc8400c0},
      {"INST_RETIRED.ANY_P:u0x80", 4, 0x80c0},
      {"CORE_POWER.LVL1_TURBO_LICENSE:u", 4, 0x1828}};
  for (const auto& [text, type, config] : events) {
    const Event event = ResolveOn("skylake-sp", text).value();
    EXPECT_EQ(event.type, type) << text;
    EXPECT_EQ(event.code[0], config) << text;
  }
}

// perf stat -vv shows these bits for the same modifiers.
TEST(Resolver, CountsTheHostOrItsGuestsWhereTheSourceCanTellThemApart) {
  struct Recorder : Kernel {
    int Open(const perf_event_attr& given, int, int, int, unsigned long) override {
      attributes = given;
      return -EINVAL;
    }
    int Ioctl(int, unsigned long) override { return 0; }
    ssize_t Read(int, std::span<std::uint64_t>) override { return 0; }
    bool HasEnded(int) override { return false; }
    void Close(int) override {}
    Nanos Now() override { return {}; }
    void Sleep(Nanos) override {}
    perf_event_attr attributes{};
  } kernel;
  std::set<std::string> keys;
  for (const auto& [text, excluded] : {std::pair{"cycles:H", "010"},
                                       {"cycles:G", "100"},
                                       {"cpu/event=0x3c/uG", "101"},
                                       {"cycles:HG", "000"},
                                       {"page-faults:H", "000"}}) {
    const Event event = ResolveOn("skylake-sp", text).value();
    Group::Open(kernel, {&event, 1}, {});
    const perf_event_attr& asked = kernel.attributes;
    EXPECT_EQ(absl::StrCat(+asked.exclude_host, +asked.exclude_guest, +asked.exclude_kernel),
              excluded)
        << text;
    EXPECT_TRUE(keys.insert(event.Key()).second) << text;
  }
  for (const char* text : {"page-faults:G", "task-clock:H", "msr/tsc/H"})
    EXPECT_THAT(ResolveOn("skylake-sp", text).status().ToString(), HasSubstr("its guests"));
}

TEST(Resolver, SuggestsANameForATypo) {
  for (const auto& [typo, meant] : {std::pair{"contxt-switches", "context-switches"},
                                    {"sched:sched_swich", "sched:sched_switch"},
                                    {"msr/tcs/", "msr/tsc/"}}) {
    const absl::Status problem = ResolveOn("skylake-sp", typo).status();
    EXPECT_EQ(Reason::Of(problem).status(), BundleStatus::kUnknownEvent);
    EXPECT_THAT(std::string(problem.message()), HasSubstr(meant));
  }
}

TEST(Resolver, TakesTheValuesThatTheKernelLeavesOpenInAnEventAndAsksForThoseMissing) {
  const std::string tree =
      "include neoverse-n1\nunits arm_cmn_0 1 50 4\nformat/type = config:0-15\n"
      "format/wp_dev_sel = config:48-50\nformat/wp_val = config1:0-63\n"
      "events/watchpoint_up = type=0x7770,wp_dev_sel=?,wp_val=?\n";
  EXPECT_EQ(ResolveOn(tree, "/arm_cmn_0/watchpoint_up,wp_dev_sel=1,wp_val=5/").value().code,
            (Code{1ULL << 48 | 0x7770, 5}));
  EXPECT_THAT(ResolveOn(tree, "arm_cmn/watchpoint_up,wp_val=5/").status().ToString(),
              HasSubstr("needs a value for wp_dev_sel"));
}

// Each would count something else than it says.
TEST(Resolver, RefusesTermsThatItCannotApplyToANamedEvent) {
  for (const char* text : {"cpu/LLC-load-misses,cmask=1/", "inst_retired.any_p/event=0x28/"})
    EXPECT_FALSE(ResolveOn("skylake-sp", text).ok()) << text;
}

TEST(Resolver, TakesTheScaleOfAnAlias) {
  EXPECT_EQ(ResolveOn("zen4", "power/energy-pkg/")->scale, 1.0 / (1ULL << 32));
}

TEST(Resolver, RefusesAModeOnASourceWithoutModes) {
  for (const char* text : {"msr/tsc/u", "power/energy-pkg/:u"}) {
    EXPECT_THAT(std::string(ResolveOn("zen4", text).status().message()),
                HasSubstr("remove the :u"));
  }
}

TEST(Resolver, RefusesALevelThatIsNoCount) {
  EXPECT_THAT(std::string(ResolveOn("skylake-sp", "msr/cpu_thermal_margin/").status().message()),
              HasSubstr("not a count"));
}

TEST(Resolver, NamesThePmuOfAGenericEventOnAHybrid) {
  EXPECT_EQ(ResolveOn("alderlake", "instructions", 0)->code[0], 4ULL << 32 | 1);
  EXPECT_EQ(ResolveOn("alderlake", "instructions", 1)->code[0], 10ULL << 32 | 1);
  EXPECT_EQ(ResolveOn("alderlake", "INST_RETIRED.ANY_P", 1)->type, 10);
}

TEST(Resolver, GivesEqualEventsOneKey) {
  EXPECT_EQ(ResolveOn("skylake-sp", "cycles")->Key(), ResolveOn("skylake-sp", "r3c")->Key());
  EXPECT_NE(ResolveOn("skylake-sp", "cycles")->Key(), ResolveOn("skylake-sp", "cycles:u")->Key());
}

TEST(Machine, KnowsEachHostsModel) {
  for (const char* name : {"skylake-sp", "skylake-client", "icelake-sp", "sapphirerapids",
                           "alderlake", "zen4", "neoverse-n1"}) {
    EXPECT_EQ(FakeHost(name).Machine().cores[0].name.model, name);
  }
  EXPECT_EQ(FakeHost("no-pmu").Machine().cores[0].name.model, "cascadelake-sp");
}

}  // namespace
}  // namespace pmu
