#include "exporter/regions/net_counts.h"

#include <gmock/gmock.h>

#include <random>

namespace exporter {
namespace {

using std::chrono::seconds;

// A region with one empty group, of which a probe samples one stretch in a thousand.
struct SampledRegion {
  void AddSample(std::uint64_t packets, std::uint64_t time) {
    constexpr std::uint64_t kWeight = 1000;
    for (std::uint64_t& word : words) word += kWeight * time;
    ++read.samples;
    read.stretches = read.weights += kWeight;
    read.sampled_packets += kWeight * packets;
    read.squared_packets += kWeight * packets * packets;
    read.packets_times_time += kWeight * packets * time;
  }

  // For each stretch. None if it is withheld.
  std::optional<double> TimeAfter(pmu::Nanos elapsed, double packets_each) {
    read.packets = std::llround(packets_each * static_cast<double>(read.stretches));
    read.words = words;
    read.groups.resize(1);
    DeltaAccumulator::Deltas deltas;
    NetCounts net(std::array<const GroupSpec*, 1>{&group}, {});
    if (memory) net.FollowOwnCost(*memory);
    net.Begin(std::vector<const RegionMemory::RegionDelta*>(alike, &read), elapsed);
    const DeltaAccumulator::Estimate estimate = net.Of(0, deltas);
    doubt_each = estimate.doubts[0] / read.stretches;
    if (estimate.is_impossible) return std::nullopt;
    return static_cast<double>(deltas[0].value().enabled) / static_cast<double>(read.stretches);
  }

  std::size_t alike = 1;  // How many such regions the thread has.
  std::uint64_t doubt_each = 0;
  std::optional<RegionMemory> memory;  // Without it, the probe costs nothing.
  GroupSpec group;
  std::array<std::uint64_t, kProbeGroupTimes> words{};
  RegionMemory::RegionDelta read{.is_sampled = true};
};

TEST(SampledCounts, AreThoseOfAnAverageStretchIfTheSamplesFoundMorePackets) {
  for (const std::uint64_t per_packet : {0, 150}) {
    SampledRegion region;
    std::mt19937 random(1);
    for (int i = 0; i < 1000; ++i) {
      const std::uint64_t packets = 3 + random() % 6;
      region.AddSample(packets, 490 + random() % 21 + per_packet * packets);
    }
    EXPECT_NEAR(region.TimeAfter(seconds(1), 0.1).value(), 500 + 0.1 * per_packet, 5);
  }
}

TEST(SampledCounts, NeverPassTheTimeThatThereWasAndAreWithheldIfTheyWouldByFar) {
  SampledRegion region;
  for (int i = 0; i < 1000; ++i) region.AddSample(1, 12'000);
  EXPECT_EQ(region.TimeAfter(seconds(13), 1), 12'000);
  EXPECT_NEAR(region.TimeAfter(seconds(10), 1).value(), 10'000, 20);
  EXPECT_EQ(region.TimeAfter(seconds(1), 1), std::nullopt);
}

TEST(SampledCounts, AreInDoubtByWhatAThreadsRegionsTogetherHaveTooMuch) {
  SampledRegion region;
  for (int i = 0; i < 1000; ++i) region.AddSample(1, 400);
  for (const auto& [alike, doubt] : {std::pair{2, 0}, {5, 400}}) {
    region.alike = alike;
    EXPECT_EQ(region.TimeAfter(seconds(1), 1), 400);
    EXPECT_NEAR(region.doubt_each, doubt, 2);
  }
}

// With a probe that costs 2.1 µs, samples gave 550 ns to calls that took 370 ns.
TEST(SampledCounts, AreTooShortAtAQuarterOfTheProbesCostAndNotAtHalf) {
  const std::vector<std::size_t> sizes = {0};
  std::vector<std::uint64_t> words(RegionMemory::SizeFor(sizes, true) / sizeof(std::uint64_t));
  const std::size_t empty_regions =
      kProbeHeaderWords + kProbeMaxRegions * probe_record_words(kProbeGroupTimes, true);
  words[empty_regions + kProbeRecordSequence] = 2;
  words[empty_regions + kProbeRecordGroups] = words[empty_regions + kProbeRecordGroups + 1] = 2100;
  for (const auto& [time, is_too_short] : {std::pair{550, true}, {1050, false}}) {
    SampledRegion region;
    region.AddSample(1, 2100 + time);
    region.memory.emplace(std::as_bytes(std::span(words)), sizes, true);
    EXPECT_EQ(region.TimeAfter(seconds(1), 1), time);
    EXPECT_EQ(time < 4 * static_cast<int>(region.doubt_each), is_too_short);
  }
}

TEST(SampledCounts, StayWithheldAfterASampleHasMetOneOfAFewLongCalls) {
  SampledRegion usual;
  for (int i = 0; i < 500; ++i) usual.AddSample(1, 1000);
  SampledRegion with_long_call = usual;
  with_long_call.AddSample(1, 20'000'000);
  NetCounts net(std::array<const GroupSpec*, 1>{&usual.group}, {});
  const auto is_withheld = [&](SampledRegion& region, int second) {
    region.read.words = region.words;
    region.read.packets = region.read.stretches;
    region.read.groups.resize(1);
    net.Begin(std::array<const RegionMemory::RegionDelta*, 1>{&region.read}, seconds(second));
    DeltaAccumulator::Deltas deltas;
    return net.Of(0, deltas).is_impossible;
  };
  EXPECT_FALSE(is_withheld(usual, 1));
  EXPECT_TRUE(is_withheld(with_long_call, 2));
  EXPECT_TRUE(is_withheld(usual, 60));
  EXPECT_FALSE(is_withheld(usual, 600));
}

// A region of which the samples give 0.1 s to each second.
struct LongStretches {
  LongStretches() {
    for (int i = 0; i < 100; ++i) region.AddSample(1, 1000);
    region.read.words = region.words;
    region.read.packets = region.read.stretches;
    region.read.groups.resize(1);
  }

  // The arguments are milliseconds of the next second.
  bool IsWithheld(std::uint64_t shown, std::uint64_t least, std::uint64_t most) {
    region.read.long_time = shown * 1'000'000;
    region.read.least_long_time = least * 1'000'000;
    region.read.most_long_time = most * 1'000'000;
    net.Begin(std::array<const RegionMemory::RegionDelta*, 1>{&region.read}, seconds(++second));
    DeltaAccumulator::Deltas deltas;
    return net.Of(0, deltas).is_impossible;
  }

  SampledRegion region;
  NetCounts net{std::array<const GroupSpec*, 1>{&region.group}, {}};
  int second = 0;
};

TEST(SampledCounts, AreWithheldWhileTheyMissOrOverrateLongStretches) {
  LongStretches region;
  EXPECT_TRUE(region.IsWithheld(600, 0, 0));
  EXPECT_FALSE(region.IsWithheld(0, 0, 0));
  EXPECT_TRUE(LongStretches().IsWithheld(0, 90, 100));
}

TEST(SampledCounts, AreWithheldOnceSmallMissesAddUp) {
  LongStretches region;
  EXPECT_FALSE(region.IsWithheld(60, 0, 0));
  EXPECT_TRUE(region.IsWithheld(60, 0, 0));
}

TEST(SampledCounts, StayIfLongStretchesAreASmallPartOrAreSampledWell) {
  LongStretches small_part;
  LongStretches sampled_well;
  for (int second = 0; second < 100; ++second) {
    EXPECT_FALSE(small_part.IsWithheld(20, 0, 0));
    EXPECT_FALSE(sampled_well.IsWithheld(70, second % 2 * 100, second % 2 * 140));
  }
}

}  // namespace
}  // namespace exporter
