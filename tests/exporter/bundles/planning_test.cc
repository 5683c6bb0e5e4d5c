#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "exporter/base/log.h"
#include "pmu/base/text.h"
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
        const pmu::BundleStatus status = plan->problem.status();
        EXPECT_THAT(pmu::StatusName(status), testing::AnyOf("ok", "wrong_cpu"))
            << bundle->name << " on " << model.name << ": " << plan->problem.message();
        EXPECT_TRUE(!plan->problem.ok() || plan->metrics.empty() == bundle->metrics.empty())
            << bundle->name << model.name;
      }
    }
  }
}

// The real collector counts each bundle on each host tree.
TEST(ShippedBundles, CountOnEachHostOrSayWhyNot) {
  std::string table;
  for (const char* tree :
       {"haswell-ep", "skylake-sp", "two-sockets", "icelake-sp", "sapphirerapids", "graniterapids",
        "alderlake", "no-efficiency-cores", "zen4", "neoverse-n1", "no-pmu", "future-intel"}) {
    Rig rig(tree);
    rig.AddThread(50, "app", 51, "w", 0);
    rig.kernel.per_tick = [](const auto& event) { return 1000 + event.config % 997; };
    for (const auto& bundle : ShippedBundles()) {
      const Scrape scrape = testing_support::CountAlone(rig, *bundle);
      std::set<std::string> families;
      for (const Scrape::Sample& sample : scrape.samples()) {
        if (sample.labels.contains("bundle") && sample.name != "pmu_bundle_problem")
          families.insert(sample.name);
      }
      EXPECT_EQ(families.size() > 3, scrape.Value("pmu_bundle_up") == 1) << tree << bundle->name;
      absl::StrAppend(&table, tree, " ", bundle->name, " ", rig.StatusBarringBounds(), "\n");
    }
  }
  testing_support::ExpectGolden("statuses.txt", table);
}

// c-states has a plan for each of two sources, and both leave out the same counters.
TEST(ShippedBundles, LogEachCounterThatIsLeftOutOnce) {
  Rig rig("future-intel");
  SetLogLevel(Level::kInfo);  // Other tests raise it.
  FlushLog();
  testing::internal::CaptureStderr();
  testing_support::CountAlone(rig, *Shipped().library.Find("c-states").value());
  FlushLog();
  const std::string log = testing::internal::GetCapturedStderr();
  EXPECT_THAT(log, testing::HasSubstr("core_c3_ticks is left out"));
  EXPECT_EQ(log.find("core_c3_ticks is left out"), log.rfind("core_c3_ticks is left out")) << log;
}

TEST(ShippedBundles, ClaimAnUnknownCpuOnlyForWhatItsArchitectureOrTheKernelDefines) {
  for (const char* cpu : {"GenuineIntel-19-1", "AuthenticAMD-26-50", "0x41-0xfff"}) {
    for (const auto& bundle : ShippedBundles()) {
      const bool is_general = pmu::Contains(
          std::vector<std::string>{"inst-and-clock", "branch-mispred", "frequency", "packet-cost",
                                   "page-faults", "scheduler", "core-noise", "worker-load",
                                   "cpu-time", "cpu-neighbours", "interruptions", "syscalls"},
          bundle->name);
      if (!is_general) {
        EXPECT_EQ(pmu::StatusName(testing_support::FeasibilityOn(bundle, cpu).status), "wrong_cpu")
            << bundle->name << " on " << cpu;
      }
    }
  }
}

// Release 9a272ac counts these bundles here, so dashboards may rely on them.
TEST(ShippedBundles, ClaimTheOlderCpusThatHaveTheirEvents) {
  const auto status = [](const char* bundle, const std::string& cpu) {
    return pmu::StatusName(
        testing_support::FeasibilityOn(Shipped().library.Find(bundle).value(), cpu).status);
  };
  for (const char* cpu : {"GenuineIntel-6-2D-7", "GenuineIntel-6-3E-4"}) {
    for (const char* bundle : {"memory-bandwidth", "energy", "c-states"})
      EXPECT_EQ(status(bundle, cpu), "ok") << bundle << " on " << cpu;
  }
  // Cortex-A55, A76, A78, A720 and X1, and the Kunpeng 920.
  for (const char* cpu :
       {"0x41-0xd05", "0x41-0xd0b", "0x41-0xd41", "0x41-0xd81", "0x41-0xd44", "0x48-0xd01"}) {
    for (const char* bundle : {"cache-hierarchy", "instruction-cache", "stalls", "tlb"})
      EXPECT_EQ(status(bundle, cpu), "ok") << bundle << " on " << cpu;
  }
}

TEST(Requires, NamesACpuThatTheCatalogLacksByItsId) {
  const auto status = [](const std::string& written, const std::string& cpu) {
    const std::string text = "requires: {cpus: [" + written + "]}\ncounters: {a: r3c}";
    const auto bundle =
        std::make_shared<const Bundle>(ParseBundle("b.yaml", text, *Shipped().catalog).value());
    return pmu::StatusName(testing_support::FeasibilityOn(bundle, cpu).status);
  };
  EXPECT_EQ(status("genuineintel-6-c5", "GenuineIntel-6-C5-2"), "ok");
  EXPECT_EQ(status("GenuineIntel-6-C5-1", "GenuineIntel-6-C5-2"), "wrong_cpu");
  EXPECT_EQ(status("GenuineIntel-6-C", "GenuineIntel-6-C5-2"), "wrong_cpu");
  EXPECT_EQ(status("GenuineIntel-6-C5/performance", "GenuineIntel-6-C5"), "ok");
  EXPECT_EQ(status("GenuineIntel-6-97/efficiency", "alderlake"), "partial");
  EXPECT_EQ(status("0x41-0xFFF", "0x41-0xfff"), "ok");
}

// The ranges are those of arch/x86/kernel/cpu/amd.c.
TEST(Catalog, NamesAmdsCoresAsTheKernelDoes) {
  for (const auto& [family, first, last, name] : {std::tuple{23U, 0x00U, 0x2fU, "zen1"},
                                                  {23, 0x50, 0x5f, "zen1"},
                                                  {23, 0x30, 0x4f, "zen2"},
                                                  {23, 0x60, 0x7f, "zen2"},
                                                  {25, 0x00, 0x0f, "zen3"},
                                                  {25, 0x20, 0x5f, "zen3"},
                                                  {25, 0x10, 0x1f, "zen4"},
                                                  {25, 0x60, 0xaf, "zen4"},
                                                  {26, 0x00, 0x2f, "zen5"},
                                                  {26, 0x40, 0x4f, "zen5"},
                                                  {26, 0x60, 0x7f, "zen5"},
                                                  {26, 0xd0, 0xd7, "zen5"}}) {
    for (unsigned model = first; model <= last; ++model) {
      const pmu::CpuModel* found = Shipped().catalog->ModelOf({"AuthenticAMD", family, model});
      EXPECT_EQ(found != nullptr ? found->name : "", name) << family << " " << model;
    }
  }
}

TEST(Topdown, CorrectsOnlyEarlyRevisionsOfTheN2) {
  const auto topdown = Shipped().library.Find("topdown").value();
  pmu::Machine machine = pmu::MachineFromCatalog(*Shipped().catalog, {}, "neoverse-n2").value();
  const auto empty_slots = [&](int stepping) {
    machine.cores[0].name.stepping = stepping;
    const Host host{std::make_shared<const pmu::Machine>(machine)};
    const TargetConfig target{.kind = &kinds::kCpus};
    return MakePlans(topdown, PmuDomainsFor(machine, *target.kind), {host, target})[0]
        ->terms.at("empty")
        .text;
  };
  EXPECT_EQ(empty_slots(2), "frontend_bound_slots - topdown_cycles");
  EXPECT_EQ(empty_slots(3), "frontend_bound_slots");
}

}  // namespace
}  // namespace exporter
