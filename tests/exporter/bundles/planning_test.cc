#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "tests/support/rig.h"
#include "tests/support/shipped.h"

namespace exporter {
namespace {

using testing_support::Rig;
using testing_support::Scrape;
using testing_support::Shipped;
using testing_support::ShippedBundles;

TEST(ShippedBundles, FitTheCountersOfEachCpuAndNameNoUnknownEvent) {
  for (const auto& bundle : ShippedBundles()) {
    EXPECT_FALSE(bundle->footer.empty()) << bundle->name;
    for (const pmu::CpuModel& model : Shipped().catalog->models) {
      for (const auto& plan : testing_support::FeasibilityOn(bundle, model.name).plans) {
        const pmu::BundleStatus status = pmu::StatusOf(plan->problem);
        EXPECT_THAT(pmu::StatusName(status), testing::AnyOf("ok", "wrong_cpu"))
            << bundle->name << " on " << model.name << ": " << plan->problem.message();
        EXPECT_TRUE(!plan->problem.ok() || !plan->metrics.empty()) << bundle->name << model.name;
      }
    }
  }
}

// The real collector counts each bundle on each host tree.
TEST(ShippedBundles, CountOnEachHostOrSayWhyNot) {
  std::string table;
  for (const char* tree : {"skylake-sp", "icelake-sp", "sapphirerapids", "alderlake", "zen4",
                           "neoverse-n1", "no-pmu", "future-intel"}) {
    Rig rig(tree);
    rig.AddThread(50, "app", 51, "w", 0);
    rig.kernel.per_tick = [](const auto& event) { return 1000 + event.config % 997; };
    for (const auto& bundle : ShippedBundles()) {
      std::string selector = "cpus: all";
      if (bundle->scopes[0] == Scope::kThread) selector = "threads: {process: app}";
      if (bundle->scopes[0] == Scope::kUncore) selector = "uncore: all";
      rig.Configure(absl::StrCat("targets: {t: {", selector, ", bundles: ", bundle->name, "}}"));
      const Scrape scrape = rig.After(0.01);
      std::set<std::string> families;
      for (const Scrape::Sample& sample : scrape.samples()) {
        if (sample.labels.contains("bundle")) families.insert(sample.name);
      }
      EXPECT_EQ(families.size() > 3, scrape.Value("pmu_bundle_up") == 1) << tree << bundle->name;
      absl::StrAppend(&table, tree, " ", bundle->name, " ", scrape.Status("t", bundle->name), "\n");
    }
  }
  testing_support::ExpectGolden("statuses.txt", table);
}

TEST(Topdown, SlotsLeadsItsGroupAlsoWhenThatIsShared) {
  Rig rig("sapphirerapids");
  rig.Configure("targets: {t: {cpus: 0, bundles: [inst-and-clock, topdown]}}");
  const auto groups = rig.kernel.GroupsOn(0);
  ASSERT_EQ(groups.size(), 1);
  EXPECT_EQ(groups[0][0].config, 0x400);
  EXPECT_EQ(rig.After(1).Select("pmu_cpu_topdown_level2_ratio").size(), 8);
}

TEST(Topdown, CorrectsOnlyEarlyRevisionsOfTheN2) {
  const auto topdown = Shipped().library.Find("topdown").value();
  pmu::Machine machine = pmu::MachineFromCatalog(*Shipped().catalog, {}, "neoverse-n2").value();
  const auto empty_slots = [&](int stepping) {
    machine.cores[0].name.stepping = stepping;
    return MakePlans(topdown, PmuDomainsFor(machine, Scope::kCpu), {machine})[0]
        ->terms.at("empty")
        .text;
  };
  EXPECT_EQ(empty_slots(2), "frontend_bound_slots - topdown_cycles");
  EXPECT_EQ(empty_slots(3), "frontend_bound_slots");
}

}  // namespace
}  // namespace exporter
