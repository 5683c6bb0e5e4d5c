#include "exporter/verdict/verdict.h"

#include <gmock/gmock.h>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "exporter/base/json.h"
#include "pmu/base/text.h"
#include "pmu/events/resolver.h"
#include "tests/support/imported.h"
#include "tests/support/shipped.h"

namespace exporter {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Percentages = std::map<std::string, double>;

// The shipped categories of one CPU.
class ShippedTree {
 public:
  explicit ShippedTree(const std::string& cpu) {
    const Host host = ReadHost(testing_support::Shipped(), {"/none", "/none"}, {cpu}).value();
    const TargetConfig target{.kind = &kinds::kThreads};
    for (const auto& bundle : testing_support::ShippedBundles()) {
      if (bundle->categories.empty()) continue;
      for (const auto& plan :
           MakePlans(bundle, PmuDomainsFor(*host.machine, *target.kind), {host, target})) {
        if (plan == nullptr) continue;
        plans_.push_back(plan);
        for (const PlannedCategory& planned : plan->categories) {
          if (plan->problem.ok() && plan->MetricOf(planned))
            by_name[planned.category->name] = &planned;
        }
      }
    }
  }

  // Of a second's run. Names that are no category are passed over.
  Evidence With(const Percentages& percentages) const {
    Evidence evidence{.busy_seconds = 1};
    for (const auto& [name, percent] : percentages) {
      if (by_name.contains(name))
        evidence.shares.push_back({by_name.at(name), percent / 100, "", 1, 1});
    }
    return evidence;
  }

  std::map<std::string, const PlannedCategory*> by_name;

 private:
  std::vector<std::shared_ptr<const BundlePlan>> plans_;
};

std::vector<std::string> NamesOf(const std::vector<Share>& shares) {
  return pmu::Mapped(shares, &Share::name);
}

const Percentages kWaitsForDram = {
    {"retiring", 20},     {"bad_speculation", 5}, {"frontend_bound", 5}, {"backend_bound", 70},
    {"memory_bound", 55}, {"core_bound", 15},     {"l1_bound", 12},      {"dram_bound", 60}};

TEST(Verdicts, OfThePublishedRunsAreTheirsOrATieOrNone) {
  SKIP_WITHOUT_TEST_DATA("verdicts");
  const std::map<std::string, std::string> expected = {
      {"broadwell-verdict-frontend", "frontend_bound"},
      {"haswell-verdict-near-tie", "tie of frontend_bound, backend_bound and bad_speculation"},
      {"sapphirerapids-level2-tie", "tie of backend_bound and frontend_bound"},
      {"sapphirerapids-memory-bandwidth-bound", "dram_bound"},
      {"skylake-division-chain", "backend_bound"},
      {"skylake-verdict-dram", "dram_bound"},
      {"skylake-verdict-impossible", ""},
      {"skylake-verdict-stride-before", "memory_bound"},
      // toplev marked retiring, which is under its threshold.
      {"skylake-verdict-wrong-retiring", "branch_mispredicts"}};
  for (const auto& [name, summary] : expected) {
    const Json run =
        Json::parse(pmu::ReadFile(testing_support::TestData("verdicts/" + name + ".json")).value());
    Percentages printed;
    for (const auto& item : run["printed"].items()) {
      const std::string lower = absl::AsciiStrToLower(absl::StripPrefix(item.key(), "tma_"));
      printed[absl::StrReplaceAll(lower, {{" ", "_"}})] =
          item.value().get<double>() * (run["unit"] == "ratio" ? 100 : 1);
    }
    const ShippedTree tree(run["cpu"] == "haswell" ? "haswell-ep" : run["cpu"]);
    EXPECT_EQ(Judge(tree.With(printed)).Summary(), summary) << name;
  }
}

TEST(Verdicts, NameNothingOnlyForBeingLargestAndFollowHeavyOperationsUp) {
  const ShippedTree tree("sapphirerapids");
  Percentages shares = {{"retiring", 60},      {"bad_speculation", 10},  {"frontend_bound", 12},
                        {"backend_bound", 18}, {"light_operations", 52}, {"heavy_operations", 8}};
  EXPECT_EQ(Judge(tree.With(shares)).Summary(), "nothing stands out");
  shares["heavy_operations"] = 11;
  EXPECT_THAT(NamesOf(Judge(tree.With(shares)).path), ElementsAre("retiring", "heavy_operations"));
  EXPECT_EQ(Judge(ShippedTree("sierraforest").With(shares)).Summary(), "backend_bound");
}

TEST(Verdicts, StopAboveATieAndListEachLevelBelowItsParent) {
  const ShippedTree tree("skylake-sp");
  Percentages shares = kWaitsForDram;
  shares["l1_bound"] = 55.5;
  const Verdict verdict = Judge(tree.With(shares));
  EXPECT_THAT(NamesOf(verdict.path), ElementsAre("backend_bound", "memory_bound"));
  EXPECT_THAT(NamesOf(verdict.tied), ElementsAre("dram_bound", "l1_bound"));
  EXPECT_THAT(pmu::Mapped(verdict.steps, [](const auto& step) { return step.share.name(); }),
              ElementsAre("backend_bound", "core_bound", "memory_bound", "dram_bound", "l1_bound",
                          "bad_speculation", "frontend_bound", "retiring"));
  shares["l1_bound"] = 54.5;
  EXPECT_EQ(Judge(tree.With(shares)).Summary(), "dram_bound");
}

TEST(Verdicts, AreDeclinedForEachKindOfDoubt) {
  const ShippedTree tree("skylake-sp");
  const auto count_for = [](double enabled, double running) {
    return [=](Evidence& evidence) {
      for (Share& share : evidence.shares) share.enabled = enabled, share.running = running;
    };
  };
  const std::vector<std::pair<std::function<void(Evidence&)>, std::string>> doubts = {
      {[](Evidence& one) { one.busy_seconds = 0.09; }, "too short"},
      {[](Evidence& one) { one.slots = 8e6; }, "too short"},
      {count_for(0.05, 0.05), "too short"},
      {count_for(10, 0.4), "too multiplexed"},
      {count_for(0.15, 0.03), "too multiplexed"},
      {[&](Evidence& one) { count_for(1, 0.004)(one), one.is_sampled = true; },
       "Too few of its calls"},
      {[](Evidence& one) { one.work_share = 0.2; }, "nearly idle"},
      {[](Evidence& one) { one.awaits_load = true; }, "yet to say"},
      {[](Evidence& one) { one.shares[0].value = -0.06; }, "impossible"},
      {[](Evidence& one) {
         one.shares[0] = {one.shares[0].planned, NAN, "A gap."};
       },
       "A gap."}};
  for (const auto& [spoil, why] : doubts) {
    Evidence evidence = tree.With(kWaitsForDram);
    spoil(evidence);
    const Verdict verdict = Judge(evidence);
    EXPECT_THAT(verdict.declined, HasSubstr(why));
    EXPECT_THAT(verdict.path, IsEmpty());
  }
  Evidence enough = tree.With(kWaitsForDram);
  count_for(0.29, 0.058)(enough);
  EXPECT_EQ(Judge(enough).Summary(), "dram_bound");
}

TEST(Verdicts, KeepTheLevelsAboveADoubtfulOneAndTellALackOfCpuFirst) {
  const ShippedTree tree("skylake-sp");
  Percentages shares = kWaitsForDram;
  shares.insert({{"l2_bound", 130}, {"waits_for_cpu", 30}, {"throttled", 60}});
  const Verdict verdict = Judge(tree.With(shares));
  EXPECT_EQ(verdict.Summary(), "throttled, then waits_for_cpu, then memory_bound");
  EXPECT_THAT(verdict.stopped, HasSubstr("impossible"));

  Evidence asleep = tree.With({{"waits_for_cpu", 60}});
  asleep.why_no_tree = "No PMU.";
  EXPECT_EQ(Judge(asleep).Summary(), "waits_for_cpu");
  asleep.busy_seconds = 0.001;
  EXPECT_EQ(Judge(asleep).Summary(), "");
}

TEST(ShippedCategories, HaveTheThresholdsAndParentsThatImportFindsInEitherKindOfTable) {
  SKIP_WITHOUT_TEST_DATA("metrics");
  int compared = 0;
  for (const auto& [cpu, tables] : {std::pair{"skylake-sp", "metrics/intel-perfmon"},
                                    {"icelake-sp", "metrics/intel-perfmon"},
                                    {"sapphirerapids", "metrics/intel-perfmon"},
                                    {"graniterapids", "metrics/intel-perfmon"},
                                    {"sapphirerapids", "metrics/linux-pmu-events"}}) {
    const auto imported =
        testing_support::ParseImported(Importer(testing_support::ImportCpusOf(cpu, tables), true)
                                           .Import({"TopdownL1", "TopdownL2", "TopdownL3"})
                                           .value()
                                           .text);
    const ShippedTree tree(cpu);
    for (const auto& [name, ours] : tree.by_name) {
      if (ours->threshold_by != "intel") continue;
      SCOPED_TRACE(absl::StrCat(name, " on ", cpu, " in ", tables));
      const auto theirs = std::ranges::find(imported->categories, name, &Category::name);
      ASSERT_NE(theirs, imported->categories.end());
      EXPECT_DOUBLE_EQ(ours->threshold, theirs->vendor_threshold.choices.at(0).second);
      EXPECT_EQ(ours->category->parent, theirs->parent);
      EXPECT_EQ(ours->category->raises_parent, theirs->raises_parent);
      ++compared;
    }
  }
  EXPECT_EQ(compared, 5 * 21 - 4);  // On Ice Lake, only two of the four categories are split.
}

TEST(ShippedCategories, SampleOnlyEventsThatTheVendorListsForTheCpu) {
  SKIP_WITHOUT_TEST_DATA("events/vendor-tables");
  int checked = 0;
  for (const pmu::CpuModel& model : testing_support::ModelsWithTables()) {
    const pmu::Machine machine = testing_support::WithVendorTables(model.name);
    if (machine.IsHybrid()) continue;
    const ShippedTree tree(model.name);
    for (const auto& [name, planned] : tree.by_name) {
      EXPECT_NE(planned->category->remedy, "") << name;
      if (planned->sample.empty()) continue;
      const pmu::EventSpec event = pmu::ParseEventSpec(planned->sample).value();
      EXPECT_TRUE(pmu::Resolver(machine, machine.cores[0]).Resolve(event).ok())
          << planned->sample << " on " << model.name;
      ++checked;
    }
  }
  EXPECT_GT(checked, 150);
}

TEST(ShippedCategories, CallTheirThresholdsOursWhereTheVendorHasNone) {
  for (const char* cpu : {"zen4", "neoverse-v2", "alderlake-n"})
    EXPECT_EQ(ShippedTree(cpu).by_name.at("backend_bound")->threshold_by, "pmu_exporter") << cpu;
}

TEST(TreeFacts, OfEfficiencyCoresAreFractionsAlthoughTheirMetricsArePercentages) {
  const TreeFacts facts = ReadTreeFacts(
      {{"LegacyName", "metric_TMA_..Fetch(%)"},
       {"BriefDescription", "Slots are lost. Consider smaller code. It may help."},
       {"LocateWith", " A.B;C.D"},
       {"Threshold", {{"Formula", "metric_TMA_Front(%) >0.20 && metric_TMA_..Fetch(%) >0.15"}}}});
  EXPECT_EQ(facts.threshold, 0.15);
  EXPECT_EQ(facts.remedy, "Consider smaller code.");
  EXPECT_EQ(facts.sample, "a.b:P");
}

}  // namespace
}  // namespace exporter
