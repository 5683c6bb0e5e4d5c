#include "exporter/selftest/selftest.h"

#include <gmock/gmock.h>

#include "tests/support/fake_host.h"
#include "tests/support/shipped.h"

namespace exporter {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;
using testing::Pair;
using testing_support::FakeEvent;
using testing_support::Shipped;
using Verdicts = std::map<std::string, std::string>;

// A Golden Cove core, as it should count one step of each workload.
double GoldenCoveCount(const std::string& workload, std::uint64_t config) {
  // Retiring, bad speculation, front end and back end, and then the part of each at level 2.
  static const std::map<std::string, std::array<double, 8>> kSlots = {
      {"multiplies", {3, 0, 0.5, 32.5, 0, 0, 0.2, 0}},
      {"adds", {13, 0, 1, 4, 0, 0, 0.5, 0}},
      {"cold-loads", {8, 0, 2, 2000, 0, 0, 1, 1900}},
      {"far-jumps", {1, 4, 150, 1, 0, 4, 140, 0}},
      {"random-branches", {12, 50, 20, 20, 0, 49, 15, 0}},
      {"steady-branches", {12, 0, 2, 22, 0, 0, 1, 0}}};
  const std::array<double, 8>& slots = kSlots.at(workload);
  const double all = slots[0] + slots[1] + slots[2] + slots[3];
  if (config >= 0x8000 && config <= 0x8700 && (config & 0xff) == 0)
    return slots.at(config >> 8 & 7);
  const bool is_random = workload == "random-branches";
  const std::map<std::uint64_t, double> others = {{0x400, all},
                                                  {0x3c, all / 6},
                                                  {0xc0, 4},
                                                  {0xc4, 2},
                                                  {0x20c4, is_random ? 1.5 : 2},
                                                  {0xc5, is_random ? 0.5 : 0}};
  return others.contains(config) ? others.at(config) : 0;
}

class Selftest : public testing::Test {
 protected:
  // `spoil` turns a right count into what the PMU reads.
  Verdicts Run(const std::function<double(std::uint64_t config, double count)>& spoil) {
    host_.workbench.is_open = true;
    host_.kernel.per_tick = [&](const FakeEvent& event) {
      return static_cast<std::uint64_t>(
          1000 * spoil(event.config, GoldenCoveCount(host_.workbench.running, event.config)));
    };
    std::vector<std::shared_ptr<const Bundle>> bundles;
    for (const char* name : {"inst-and-clock", "branch-mispred", "topdown", "core-power"})
      bundles.push_back(Shipped().library.Find(name).value());
    Host host = ReadHost(Shipped(), host_.roots()).value();
    host.unreliable = unreliable_;
    results_ = RunChecks(bundles, host, host_.kernel, host_.workbench);
    Verdicts verdicts;
    for (const CheckResult& result : results_)
      verdicts[result.bundle + ": " + result.check] = std::string(VerdictName(result.verdict));
    return verdicts;
  }

  testing_support::FakeHost host_{"sapphirerapids"};
  std::map<std::string, Reason> unreliable_;
  std::vector<CheckResult> results_;
};

TEST_F(Selftest, FindsAnHonestPmuRightOrPlausible) {
  Verdicts verdicts = Run([](std::uint64_t, double count) { return count; });
  EXPECT_EQ(verdicts["inst-and-clock: instructions"], "right");
  EXPECT_EQ(verdicts["inst-and-clock: cycles"], "right");
  EXPECT_EQ(verdicts["topdown: the categories fill the slots"], "right");
  EXPECT_EQ(verdicts["topdown: random branches speculate"], "plausible");
  EXPECT_EQ(verdicts.extract("core-power: ").mapped(), "not_checked");
  EXPECT_THAT(verdicts, testing::Each(Pair(testing::_, testing::AnyOf("right", "plausible"))));
  EXPECT_EQ(verdicts.size(), 15);
}

TEST_F(Selftest, CatchesACounterThatIsDeadOrReadsHalf) {
  for (const double share : {0.0, 0.5}) {
    for (const auto& [spoilt, check] : {std::pair{0xc0U, "inst-and-clock: instructions"},
                                        {0x3c, "inst-and-clock: cycles"},
                                        {0xc4, "branch-mispred: branches"},
                                        {0x8000, "topdown: retiring slots"}}) {
      const Verdicts verdicts = Run([&, code = spoilt](std::uint64_t config, double count) {
        return config == code ? share * count : count;
      });
      EXPECT_EQ(verdicts.at(check), "wrong") << share;
      EXPECT_EQ(verdicts.at("branch-mispred: taken branches"), "right");
    }
  }
}

TEST_F(Selftest, CatchesTopdownSlotsThatAllReadAlike) {
  // As all of the slots, as nothing, as a quarter each, and as what really retires.
  for (const double each : {36.0, 0.0, 9.0, 3.0}) {
    const Verdicts verdicts =
        Run([&](std::uint64_t config, double count) { return config >= 0x8000 ? each : count; });
    EXPECT_THAT(verdicts, Contains(Pair(testing::StartsWith("topdown: "), "wrong"))) << each;
    EXPECT_EQ(verdicts.at("inst-and-clock: cycles"), "right");
  }
}

TEST_F(Selftest, DoesNotTakeDeadCountersThatAgreeForRight) {
  const Verdicts verdicts = Run([](std::uint64_t, double) { return 0; });
  EXPECT_THAT(verdicts, Not(Contains(Pair(testing::_, "right"))));
}

TEST_F(Selftest, DoesNotCallCyclesWrongThatASiblingOrHypervisorMayHaveAdded) {
  const Verdicts verdicts =
      Run([](std::uint64_t config, double count) { return config == 0x3c ? 2 * count : count; });
  EXPECT_EQ(verdicts.at("inst-and-clock: cycles"), "not_checked");
}

TEST_F(Selftest, CallsEachBundleWrongOnAPmuThatFailedTheCheckAtStart) {
  unreliable_["cpu"] = {Cause::kUnreliable, "counter 5 is dead"};
  const Verdicts verdicts = Run([](std::uint64_t, double count) { return count; });
  EXPECT_EQ(verdicts.at("inst-and-clock: every counter counts"), "wrong");
  EXPECT_EQ(verdicts.at("topdown: every counter counts"), "wrong");
  EXPECT_EQ(verdicts.at("inst-and-clock: instructions"), "right");
  EXPECT_EQ(results_[0].note, "counter 5 is dead");
}

TEST_F(Selftest, CallsNothingWrongThatMissesBoundsThatAreOnlyReasoning) {
  const Verdicts verdicts =
      Run([](std::uint64_t config, double count) { return config == 0xc5 ? 0 : count; });
  EXPECT_EQ(verdicts.at("branch-mispred: random branches miss"), "not_checked");
  EXPECT_THAT(verdicts, Not(Contains(Pair(testing::_, "wrong"))));
  EXPECT_THAT(results_, Contains(testing::Property(&CheckResult::HasMissedItsBounds, true)));
}

TEST_F(Selftest, ChecksNothingWhileAnotherHoldsTheCounters) {
  host_.pmu().held = 8;
  host_.pmu().fixed = {0x3c};
  EXPECT_THAT(Run([](std::uint64_t, double) { return 0; }),
              testing::Each(Pair(testing::_, "not_checked")));
  EXPECT_THAT(results_[0].note, HasSubstr("not_scheduled"));
}

TEST(ShippedChecks, RunOnEachHostForEachBundleThatCountsThere) {
  for (const char* tree : {"haswell-ep", "two-sockets", "icelake-sp", "graniterapids", "alderlake",
                           "zen4", "neoverse-n1"}) {
    testing_support::FakeHost host(tree);
    host.workbench.is_open = true;
    host.kernel.per_tick = [](const FakeEvent& event) { return 1000 + event.config % 997; };
    std::set<std::string> judged;
    std::set<std::string> counting;
    for (const CheckResult& result :
         RunChecks(testing_support::ShippedBundles(), ReadHost(Shipped(), host.roots()).value(),
                   host.kernel, host.workbench)) {
      if (!result.expected.empty()) judged.insert(result.bundle);
      // No workload is a dataplane, drives a device or runs on two sockets. The scheduler's times
      // come from no counter.
      const std::set<std::string> without = {"worker-load",  "pcie-bandwidth", "ddio",
                                             "socket-links", "cpu-time",       "cpu-neighbours",
                                             "interruptions"};
      if (!result.note.starts_with("wrong_cpu") && !result.note.starts_with("no_pmu") &&
          !without.contains(result.bundle))
        counting.insert(result.bundle);
    }
    EXPECT_EQ(judged, counting) << tree;
    EXPECT_GE(judged.size(), 11) << tree;
  }
}

}  // namespace
}  // namespace exporter
