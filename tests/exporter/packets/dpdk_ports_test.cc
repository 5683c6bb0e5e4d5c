#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "exporter/packets/dpdk/dpdk_replies.h"
#include "re2/re2.h"
#include "tests/support/reports.h"
#include "tests/support/shipped.h"

namespace exporter {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using testing_support::CountIn;
using testing_support::PacketsByKey;
using testing_support::TotalPackets;

Report AddedUp(const std::vector<std::string>& replies,
               const decltype(PacketConfig::queues)& queues) {
  DpdkPorts ports;
  for (const std::string& reply : replies) ports[0].Update(reply);
  RestartDetector::Parts parts;
  return AddUpDpdk(ports, {.queues = queues}, {}, parts);
}

TEST(DpdkReplies, NeverGiveAFalseZero) {
  const std::string info = R"({"i":{"nb_rx_queues":2}})";
  const Report silent =
      AddedUp({info, R"({"s":{"ipackets":9,"q_ipackets":[0,0,0,0]}})"}, {{"w", {{0, 1}}}});
  EXPECT_THAT(PacketsByKey(silent), testing::IsEmpty());
  EXPECT_THAT(silent.incomplete.ToString(), HasSubstr("does not count packets for each queue"));
  const Report beyond = AddedUp({info, R"({"s":{"ipackets":9,"q_ipackets":[9,0,0,0]}})"},
                                {{"a", {{0, 0}}}, {"b", {{0, 2}}}, {"c", {{1, 0}}}});
  EXPECT_THAT(PacketsByKey(beyond), ElementsAre(Pair("a", 9)));
  EXPECT_THAT(beyond.incomplete.ToString(), HasSubstr("has 2 receive queues"));
  EXPECT_THAT(PacketsByKey(AddedUp(
                  {R"({"i":{"nb_rx_queues":1}})", R"({"s":{"ipackets":9,"q_ipackets":[0,0]}})"},
                  {{"w", {{0, 0}}}})),
              ElementsAre(Pair("w", 9)));
  EXPECT_FALSE(TotalPackets(AddedUp({R"({"s":null})", "[", R"({"s":{"ipackets":-1}})"}, {})));
}

TEST(DpdkReplies, OfTheCapturesAreReadAndTheLimitOfSixteenQueuesIsTold) {
  SKIP_WITHOUT_TEST_DATA("dpdk");
  const auto capture = [](const std::string& name) {
    return pmu::ReadFile(testing_support::TestData("dpdk/ethdev_" + name + ".json")).value();
  };
  EXPECT_THAT(PacketsByKey(AddedUp({capture("info_0"), capture("stats_0_b")},
                                   {{"a", {{0, 0}}}, {"b", {{0, 1}}}})),
              ElementsAre(Pair("a", 51165280), Pair("b", 28282976)));
  const std::vector<std::string> wide = {capture("info_0_20queues"), capture("stats_0_20queues"),
                                         capture("xstats_0_20queues")};
  EXPECT_THAT(AddedUp(wide, {{"a", {{0, 17}}}}).incomplete.ToString(), HasSubstr("first 16"));
  EXPECT_FALSE(TotalPackets(AddedUp({wide[0], wide[1]}, {})));
  EXPECT_THAT(*ParseDpdkPortList(capture("list")), ElementsAre(0));
}

Report SumOf(const DpdkPorts& ports, const PacketConfig& config = {},
             const Report::Workers& workers = {}) {
  RestartDetector::Parts parts;
  return AddUpDpdk(ports, config, workers, parts);
}

DpdkPort PortWith(const std::string& name, std::vector<int> queues,
                  const std::string& flags = "64") {
  DpdkPort port;
  port.Update(absl::StrCat(R"({"i":{"name":")", name, R"(","nb_rx_queues":)", queues.size(),
                           R"(,"dev_flags":)", flags, "}}"));
  int packets = 0;
  for (const int count : queues) packets += count;
  queues.resize(16);
  port.Update(absl::StrCat(R"({"s":{"imissed":2,"rx_nombuf":1,"ipackets":)", packets,
                           R"(,"q_ipackets":[)", absl::StrJoin(queues, ","), "]}}"));
  return port;
}

PacketConfig ChoosingPorts(const std::vector<std::string>& patterns) {
  PacketConfig config;
  for (const std::string& pattern : patterns)
    config.ports.emplace_back(std::make_shared<RE2>(pattern));
  return config;
}

// DPDK 22.11 writes the flags as a number, and 24.11 as text.
TEST(DpdkPorts, ABondIsCountedOnceAndPortsChooses) {
  const DpdkPorts ports = {{0, PortWith("0000:3b:00.0", {10}, "68")},
                           {1, PortWith("0000:3b:00.1", {20}, "\"0x44\"")},
                           {2, PortWith("net_bonding0", {30})},
                           {3, PortWith("net_tap0", {400})}};
  EXPECT_EQ(TotalPackets(SumOf(ports)), 430);
  EXPECT_EQ(CountIn(SumOf(ports).events.total, kDrops), 6);
  EXPECT_THAT(SumOf(ports).doubts, IsEmpty());
  EXPECT_EQ(TotalPackets(SumOf(ports, ChoosingPorts({"2"}))), 30);
  EXPECT_EQ(TotalPackets(SumOf(ports, ChoosingPorts({"0000:3b:.*", "0"}))), 30);
  EXPECT_EQ(TotalPackets(SumOf(ports, ChoosingPorts({"1", "2"}))), 30);
  DpdkPorts two_bonds = ports;
  two_bonds[4] = PortWith("net_bonding1", {20});
  EXPECT_THAT(SumOf(two_bonds, ChoosingPorts({"1", "2"})).doubts,
              ElementsAre(HasSubstr("count twice")));
  const Report mistyped = SumOf(ports, ChoosingPorts({"2", "7"}));
  EXPECT_FALSE(TotalPackets(mistyped));
  EXPECT_THAT(mistyped.incomplete.ToString(), HasSubstr("3 (\"net_tap0\")"));
  EXPECT_THAT(SumOf({{0, PortWith("net_0000:3b:00.0_representor_0", {5}, "16")}}).doubts,
              ElementsAre(HasSubstr("representor")));
}

TEST(DpdkPorts, IxgbesSingleCounterGivesTheRightFigureOrAMessage) {
  DpdkPorts ports = {{0, PortWith("0000:01:00.0", {900, 0})}};
  const PacketConfig two_workers{.queues = {{"a", {{0, 0}}}, {"b", {{0, 1}}}}};
  EXPECT_TRUE(NeedsExtendedStatistics(0, ports[0], two_workers));
  // With another driver, this is what a single flow looks like.
  EXPECT_THAT(PacketsByKey(SumOf(ports, two_workers)), ElementsAre(Pair("a", 900), Pair("b", 0)));
  EXPECT_THAT(SumOf(ports, two_workers).notes, ElementsAre(HasSubstr("ixgbe")));
  ports[0].Update(R"({"x":{"rx_fcoe_mbuf_allocation_errors":0}})");
  EXPECT_THAT(PacketsByKey(SumOf(ports, two_workers)), IsEmpty());
  EXPECT_THAT(SumOf(ports, two_workers).incomplete.ToString(), HasSubstr("all queues as queue 0"));
  EXPECT_THAT(PacketsByKey(SumOf(ports, {.queues = {{"a", {{0, 0}, {0, 1}}}}})),
              ElementsAre(Pair("a", 900)));
  ports[0].queue_count = 20;
  EXPECT_EQ(TotalPackets(SumOf(ports)), 900);
}

TEST(DpdkPorts, AQueueThatHasPacketsAndIsNotListedIsNamed) {
  const DpdkPorts ports = {
      {0, PortWith("a", {5, 6, 0})}, {1, PortWith("b", {7})}, {2, PortWith("c", {0})}};
  PacketConfig config{.queues = {{"w", {{0, 0}}}}};
  const auto names_both = ElementsAre(HasSubstr("leaves out \"0:1\" and \"1:0\","));
  EXPECT_THAT(SumOf(ports, config, {{"w", {"w"}}}).doubts, names_both);
  const Report with_another_worker = SumOf(ports, config, {{"v", {"v"}}, {"w", {"w"}}});
  EXPECT_THAT(with_another_worker.doubts, IsEmpty());
  EXPECT_THAT(with_another_worker.notes, names_both);
  config.queues["v"] = {{0, 1}};
  config.ports = ChoosingPorts({"a"}).ports;
  EXPECT_THAT(SumOf(ports, config).doubts, IsEmpty());
}

TEST(DpdkPorts, DropsGoToAWorkerOnlyIfItHasItsPortsToItself) {
  const DpdkPorts ports = {{0, PortWith("a", {5, 6})}, {1, PortWith("b", {7})}};
  const Report::Sheet reading =
      SumOf(ports, {.queues = {{"u", {{0, 0}}}, {"v", {{0, 1}}}, {"w", {{1, 0}}}}}).events;
  EXPECT_FALSE(CountIn(reading.by_key.at("u").counts, kDrops));
  EXPECT_EQ(CountIn(reading.by_key.at("w").counts, kDrops), 3);
  EXPECT_EQ(reading.total.at(kDrops), 6);
  EXPECT_FALSE(CountIn(SumOf(ports, {.queues = {{"u", {{0, 0}}}}}).events.total, kDrops));
}

}  // namespace
}  // namespace exporter
