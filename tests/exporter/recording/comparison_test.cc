#include "exporter/recording/comparison.h"

#include <gmock/gmock.h>

#include <random>

#include "exporter/cli/measure/comparison_text.h"
#include "exporter/recording/recording_file.h"
#include "tests/support/shipped.h"

namespace exporter {
namespace {

using testing::Contains;
using testing::HasSubstr;
using Counts = std::map<std::string, Column>;

Recording::Series SeriesOf(const Counts& counts, const Column& packets = {}) {
  const std::size_t samples = counts.begin()->second.size();
  const Column none(samples, NAN);
  return {.name = "a",
          .extent = "instance",
          .seconds = Column(samples, 1),
          .enabled_seconds = none,
          .running_seconds = none,
          .packets = packets.empty() ? none : packets,
          .calls = none,
          .counts = counts};
}

Recording Slices(const std::vector<Recording::Series>& series, const std::string& scope = "thread",
                 const std::string& bundle = "b") {
  const std::size_t samples = series[0].seconds.size();
  return {.samples = samples,
          .targets = {{"t", scope, Column(samples, NAN), {{bundle, "ok", "", {}, series}}}}};
}

Recording Runs(const Counts& counts) {
  Recording recording = Slices({SeriesOf(counts)});
  recording.command = {"a"};
  return recording;
}

std::string TextOf(const Recording& before, const Recording& after,
                   const CompareRequest& request = {}) {
  return RenderComparison({before, after, request, Compare(before, after, request).value()}, {},
                          false);
}

Json Published(const std::string& name) {
  return Json::parse(
      pmu::ReadFile(testing_support::TestData("verdicts/" + name + ".json")).value());
}

// The listing has one run. These are three, a percent apart.
Recording RunsLike(const Json& counts) {
  const auto thrice = [](double count) { return Column{0.99 * count, count, 1.01 * count}; };
  return Runs({{"used_seconds", thrice(counts["seconds"])},
               {"cycles", thrice(counts["cycles"])},
               {"instructions", thrice(counts["instructions"])}});
}

TEST(Comparisons, CallTheZen4PairNoWorseAlthoughItsIpcHalves) {
  SKIP_WITHOUT_TEST_DATA("verdicts");
  const Json pair = Published("zen4-pair-faster-with-lower-ipc");
  const Recording scalar = RunsLike(pair["counts"]);
  const Recording vectorised = RunsLike(pair["after"]["counts"]);
  EXPECT_THAT(TextOf(scalar, vectorised),
              testing::AllOf(HasSubstr("41.36 s, then 27.02 s. -34.7%"), HasSubstr("No worse"),
                             HasSubstr("Mostly through fewer instructions: instructions -71.6%, "
                                       "cycles per instruction +129.8%, time per cycle +0.0%")));
  EXPECT_EQ(Compare(vectorised, scalar, {}).value().outcome, Outcome::kWorse);
  EXPECT_FALSE(Compare(scalar, vectorised, {.metric = "ipc"}).ok());
}

TEST(Comparisons, PutAPrefetchDownToFasterInstructionsAlthoughItAddsSome) {
  SKIP_WITHOUT_TEST_DATA("verdicts");
  const Json pair = Published("cortex-a76-pair-prefetch");
  EXPECT_THAT(TextOf(RunsLike(pair["counts"]), RunsLike(pair["after"]["counts"])),
              HasSubstr("Mostly through faster instructions: instructions +40.0%"));
}

TEST(Comparisons, FindTheFourPercentBetweenTheSlicesOfTheNeoversePair) {
  SKIP_WITHOUT_TEST_DATA("verdicts");
  const Json pair = Published("neoverse-pair-pinned-interrupts");
  const auto slices = [](const Json& run) {
    return Slices({SeriesOf({{"cycles", run["every_10_seconds"]["cycles"]}},
                            run["every_10_seconds"]["responses"])},
                  "cpu");
  };
  EXPECT_THAT(TextOf(slices(pair), slices(pair["after"])), HasSubstr("-4.4% (-4.5% to -4.3%)"));
  EXPECT_EQ(Compare(slices(pair["after"]), slices(pair), {}).value().outcome, Outcome::kWorse);
  EXPECT_EQ(Compare(slices(pair["after"]), slices(pair), {0.05}).value().outcome,
            Outcome::kNoWorse);
}

// The means are 10 and 13 with errors of 1 / sqrt(3), and t is 2.776 at 4 degrees of freedom.
TEST(Comparisons, GiveStudentsRangeForFewRunsAndPassOverAnOutlierAmongMany) {
  const Rise rise =
      RiseBetween(TrimmedMeanOf({9, 10, 11}), TrimmedMeanOf({12, 13, NAN, 14}), 0.025);
  EXPECT_NEAR(rise.value, 0.3, 1e-9);
  EXPECT_NEAR(rise.most - rise.value, 0.2776 * std::sqrt(2.0 / 3), 1e-4);
  // Winsorized, these are 2, 2, 3, 4, 5, 6 and 6, whose squares about their mean add up to 18.
  const Estimate trimmed = TrimmedMeanOf({1, 2, 3, 4, 5, 6, 700});
  EXPECT_EQ(trimmed.value, 4);
  EXPECT_NEAR(trimmed.error, std::sqrt(18.0 / (5 * 4)), 1e-9);
  EXPECT_EQ(
      Compare(Runs({{"used_seconds", {1}}}), Runs({{"used_seconds", {9}}}), {}).value().outcome,
      Outcome::kCannotTell);
}

TEST(Comparisons, SeldomFailOnNoiseAloneAndFindAFifthMoreWork) {
  std::mt19937 random(1);
  const auto runs = [&](double work) {
    Column seconds(7);
    const double drift = std::normal_distribution(1.0, 0.015)(random);
    for (double& one : seconds)
      one = work * drift * std::normal_distribution(1.0, 0.04)(random) *
            (random() % 25 == 0 ? 1.6 : 1);
    return Runs({{"used_seconds", seconds}});
  };
  int false_alarms = 0;
  int found = 0;
  for (int trial = 0; trial < 500; ++trial) {
    const Recording before = runs(1);
    false_alarms += Compare(before, runs(1), {}).value().outcome == Outcome::kWorse ? 1 : 0;
    found += Compare(before, runs(1.2), {}).value().outcome == Outcome::kWorse ? 1 : 0;
  }
  EXPECT_LT(false_alarms, 10);
  EXPECT_GT(found, 450);
}

// The first two are of one program on a shared machine, a second apart.
TEST(Comparisons, AllowForDriftOnlyWhereTheRunsScatter) {
  const auto outcome = [](const Column& before, const Column& after) {
    return Compare(Runs({{"used_seconds", before}}), Runs({{"used_seconds", after}}), {})
        .value()
        .outcome;
  };
  EXPECT_EQ(outcome({148, 155, 156, 148, 147, 151, 153}, {161, 162, 163, 165, 157, 155, 166}),
            Outcome::kCannotTell);
  EXPECT_EQ(outcome({1000, 1001, 1002}, {1050, 1051, 1052}), Outcome::kWorse);
}

TEST(Comparisons, WarnOfAFarSlowerRunThatTheyLeaveOutAndNeverFallPastZero) {
  const Recording steady = Runs({{"used_seconds", Column(7, 1)}});
  EXPECT_THAT(TextOf(steady, Runs({{"used_seconds", {1, 1, 1, 11, 1, 1, 1}}})),
              HasSubstr("was 11.0 times the usual"));
  EXPECT_THAT(TextOf(steady, Runs({{"used_seconds", {0.5, 1.5}}})), HasSubstr("(-100.0% to "));
}

TEST(Comparisons, OfManyRegionsShareTheRiskAndNameTheOneThatRose) {
  std::mt19937 random(2);
  const auto regions = [&](double cost_of_last) {
    std::vector<Recording::Series> all;
    for (int region = 0; region < 40; ++region) {
      Column seconds(10);
      for (double& one : seconds)
        one = std::normal_distribution(region == 39 ? cost_of_last : 1, 0.05)(random);
      all.push_back(SeriesOf({{"cpu_seconds", seconds}}, Column(10, 1e6)));
      all.back().labels = {{"code_region", absl::StrCat("r", region)}};
    }
    return Slices(all, "region");
  };
  int false_alarms = 0;
  for (int trial = 0; trial < 20; ++trial)
    false_alarms += Compare(regions(1), regions(1), {0}).value().outcome == Outcome::kWorse ? 1 : 0;
  EXPECT_LE(false_alarms, 2);
  EXPECT_THAT(TextOf(regions(1), regions(1.5)),
              HasSubstr("Worse: the cost rose by over 3%. The region r39 rose most."));
}

TEST(Comparisons, DoNotTakeAPollersCpuTimeOrAnUnknownLoadForACost) {
  const auto poller = [](double packets) {
    return Slices({SeriesOf({{"cpu_seconds", {1, 1, 1}}}, Column(3, packets))}, "thread",
                  "worker-load");
  };
  EXPECT_EQ(Compare(poller(2e6), poller(1e6), {}).value().outcome, Outcome::kCannotTell);
  EXPECT_THAT(
      TextOf(poller(2e6), poller(1e6), {.metric = "cpu_seconds"}),
      testing::AllOf(HasSubstr("Worse"),
                     HasSubstr("The load of t differs: 2000000 packets a second, then 1000000")));
  const auto pod = [](double seconds) {
    return Slices({SeriesOf({{"used_seconds", Column(3, seconds)}})}, "cgroup");
  };
  EXPECT_THAT(TextOf(pod(1), pod(2)), HasSubstr("Cannot tell: there is nothing to compare"));
  EXPECT_EQ(Compare(pod(1), pod(2), {.metric = "used_seconds"}).value().outcome, Outcome::kWorse);
}

TEST(Comparisons, CannotTellWhereLargerBatchesCouldHideARise) {
  const auto worker = [](double ticks, double batch) {
    const Counts counts = {{"work_ticks", Column(3, ticks * 1e6)},
                           {"polls", Column(3, 1e6 / batch)}};
    return Slices({SeriesOf(counts, Column(3, 1e6))});
  };
  const auto outcome = [&](double ticks, double batch) {
    return Compare(worker(100, 2), worker(ticks, batch), {}).value().outcome;
  };
  EXPECT_EQ(outcome(100, 3), Outcome::kCannotTell);
  EXPECT_THAT(TextOf(worker(100, 2), worker(100, 3)), HasSubstr("larger batches may hide it"));
  EXPECT_EQ(outcome(120, 3), Outcome::kWorse);
  EXPECT_EQ(outcome(60, 3), Outcome::kNoWorse);  // Even each batch has become cheaper.
  EXPECT_EQ(outcome(100, 2.1), Outcome::kNoWorse);
  EXPECT_EQ(outcome(100, 1), Outcome::kNoWorse);
}

TEST(Comparisons, JudgeACounterThatWasZeroAndWarnOfOtherConditions) {
  const Recording before =
      Runs({{"used_seconds", {1, 1, 1}}, {"wait_seconds", {0, 0, 0}}, {"faults", {0, 0, 0}}});
  Recording after =
      Runs({{"used_seconds", {1, 1, 1}}, {"wait_seconds", {1, 1, 1}}, {"faults", {50, 51, 52}}});
  after.host = {.cpu_id = "GenuineIntel-6-55-7", .kernel = "6.12"};
  EXPECT_EQ(Compare(before, before, {.metric = "faults"}).value().outcome, Outcome::kNoWorse);
  EXPECT_EQ(Compare(before, after, {.metric = "faults"}).value().outcome, Outcome::kWorse);
  EXPECT_THAT(Compare(before, after, {}).value().warnings,
              testing::ElementsAre(HasSubstr("The CPU differs"), HasSubstr("The kernel differs"),
                                   HasSubstr("waited for a CPU 0% of the time, then 50%")));
  EXPECT_THAT(std::string(Compare(before, after, {.metric = "fautls"}).status().message()),
              HasSubstr("did you mean \"faults\""));
}

// They are of a real VPP, whose `show runtime` gave the new node 88.4 ticks a packet.
TEST(Comparisons, OfTheKeptRecordingsOfVersion1NameTheNodeThatWasAdded) {
  const std::string folder = PMU_SOURCE_DIR "/tests/exporter/recording/kept/";
  const Recording before = ReadRecording(folder + "1-vpp-old.json").value();
  const Recording after = ReadRecording(folder + "1-vpp-new.json").value();
  const Comparison comparison = Compare(before, after, {}).value();
  const std::vector<Difference>& graph = comparison.targets.at(0).differences;
  EXPECT_EQ(graph.at(1).part, "ip4-rx-urpf-loose");
  EXPECT_NEAR(graph[1].after.value, 88.4, 8.8);
  double of_nodes = 0;
  for (const Difference& node : std::span(graph).subspan(1)) of_nodes += node.added_to_whole;
  EXPECT_NEAR(of_nodes, graph[0].after.value - graph[0].before.value, 0.1);
  EXPECT_THAT(comparison.warnings, Contains(HasSubstr("The batch of graph differs")));
  EXPECT_THAT(TextOf(before, after), HasSubstr("The node ip4-rx-urpf-loose was added"));
  EXPECT_THAT(TextOf(after, before), testing::ContainsRegex("ip4-rx-urpf-loose [^\n]* removed"));
}

}  // namespace
}  // namespace exporter
