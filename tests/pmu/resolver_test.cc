#include "pmu/events/resolver.h"

#include <gmock/gmock.h>

#include "pmu/base/status.h"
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
      {"CORE_POWER.LVL1_TURBO_LICENSE:u", 4, 0x1828}};
  for (const auto& [text, type, config] : events) {
    const Event event = ResolveOn("skylake-sp", text).value();
    EXPECT_EQ(event.type, type) << text;
    EXPECT_EQ(event.code[0], config) << text;
  }
}

TEST(Resolver, SuggestsANameForATypo) {
  for (const auto& [typo, meant] : {std::pair{"contxt-switches", "context-switches"},
                                    {"sched:sched_swich", "sched:sched_switch"},
                                    {"msr/tcs/", "msr/tsc/"}}) {
    const absl::Status problem = ResolveOn("skylake-sp", typo).status();
    EXPECT_EQ(StatusOf(problem), BundleStatus::kUnknownEvent);
    EXPECT_THAT(std::string(problem.message()), HasSubstr(meant));
  }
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
