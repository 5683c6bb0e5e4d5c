#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "exporter/packets/ovs/ovs_packets.h"
#include "exporter/packets/ovs/ovs_replies.h"
#include "tests/support/reports.h"
#include "tests/support/rig.h"
#include "tests/support/shipped.h"
#include "tests/support/socket_server.h"

namespace exporter {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using testing_support::PacketsByKey;

// The output of one command in the capture.
std::string Captured(const std::string& command) {
  const std::string all = pmu::ReadFile(testing_support::TestData("ovs/appctl.txt")).value();
  const std::size_t start = all.find('\n', all.find(command));
  return all.substr(start, all.find("-->", start) - start);
}

Report Parsed(const std::string& text) {
  RestartDetector::Parts parts;
  return ParsePmdStats(text, WorkerKey::kThread, parts);
}

TEST(OvsReplies, OfTheCaptureGiveEachCoresCountsAndNotTheMainThreads) {
  SKIP_WITHOUT_TEST_DATA("ovs");
  const Report reading = Parsed(Captured("pmd-stats-show") + Captured("pmd-perf-show"));
  EXPECT_THAT(PacketsByKey(reading), ElementsAre(Pair("1", 640)));
  EXPECT_THAT(reading.events.by_key.at("1").counts,
              ElementsAre(Pair(kLoopTicks, 6317229764), Pair(kPacketCount, 640), Pair(kPolls, 640),
                          Pair(kWorkTicks, 6377596)));
  EXPECT_EQ(reading.KeyOf("pmd-c01/id:8"), "1");
  EXPECT_EQ(reading.KeyOf("pmd-c120/id:131"), "120");
}

// Release 4.0 answers pmd-stats-show with this other command's output.
TEST(OvsReplies, WithOnlyARoundedShareGivePacketsButNoWork) {
  SKIP_WITHOUT_TEST_DATA("ovs");
  const Report reading = Parsed(Captured("pmd-perf-show"));
  EXPECT_THAT(PacketsByKey(reading), ElementsAre(Pair("1", 640)));
  EXPECT_THAT(
      reading.events.by_key.at("1").counts,
      ElementsAre(Pair(kLoopTicks, 6428501310), Pair(kPacketCount, 640), Pair(kPolls, 640)));
  EXPECT_THAT(std::string(reading.why_absent.at(kWorkTicks).message()), HasSubstr("4.0"));
}

TEST(OvsPolls, FallOnlyWhenTheCountsStartAgain) {
  OvsPolls polls;
  const auto kept = [&](int busy_iterations, std::uint64_t generation) {
    Report report = Parsed(absl::StrCat("pmd thread core_id 1:\n  packets received: 9\n",
                                        "  - busy iterations: ", busy_iterations, "\n"));
    report.events.generation = generation;
    polls.KeepFromFalling(report);
    return report.events.by_key["1"].counts[kPolls];
  };
  EXPECT_THAT((std::vector{kept(7, 1), kept(5, 1), kept(8, 1), kept(2, 2)}),
              ElementsAre(7, 7, 8, 2));
}

TEST(OvsDrops, AreAbsentForTheCapturesPortsWhichDoNotCountThem) {
  SKIP_WITHOUT_TEST_DATA("ovs");
  Report report = Parsed(Captured("pmd-stats-show"));
  OvsDrops().Add(Captured("pmd-rxq-show"), Captured("dpctl/show"), report);
  EXPECT_FALSE(report.events.total.contains(kDrops));
  EXPECT_FALSE(report.events.by_key["1"].counts.contains(kDrops));
  EXPECT_THAT(std::string(report.why_absent[kDrops].message()), HasSubstr(R"(port "p1". )"));
}

// Core 1 has the port a. Cores 2 and 3 share b. No thread polls the kernel's port c.
TEST(OvsDrops, GoToTheCoreThatHasAWholePortAndElseToTheTarget) {
  OvsDrops drops;
  const auto report_of = [&](int of_a, int of_b, const std::string& type_of_b) {
    const auto port = [](const std::string& heading, int dropped) {
      return absl::StrCat("  port ", heading, "\n    RX packets:9 errors:0 dropped:", dropped,
                          " overruns:? frame:?\n    TX packets:9 errors:0 dropped:77 aborted:?\n");
    };
    Report report{.events = {.by_key = {{"1", {}}, {"2", {}}, {"3", {}}}}};
    std::string queues;
    for (const auto& [core, name] : {std::pair{1, "a"}, {2, "b"}, {3, "b"}}) {
      absl::StrAppend(&queues, "pmd thread numa_id 0 core_id ", core,
                      ":\n  isolated : false\n  port: ", name,
                      "     queue-id:  0 (enabled)   pmd usage:  5 %\n");
    }
    drops.Add(queues,
              port("1: a (dpdk: n_rxq=1)", of_a) + port("2: b (" + type_of_b + ")", of_b) +
                  port("3: c", of_a),
              report);
    return report.events;
  };
  report_of(100, 100, "dpdk");
  Report::Sheet sheet = report_of(105, 120, "dpdk");
  EXPECT_EQ(sheet.total[kDrops], 25);
  EXPECT_EQ(sheet.by_key["1"].counts[kDrops], 5);
  EXPECT_FALSE(sheet.by_key["2"].counts.contains(kDrops));
  sheet = report_of(2, 120, "afxdp: xdp-mode=native");
  EXPECT_FALSE(sheet.total.contains(kDrops));
  EXPECT_EQ(sheet.by_key["1"].counts[kDrops], 7);
}

std::string ReplyWith(int packets) {
  return absl::StrCat(R"({"id":0,"result":"pmd thread core_id 3:\n  packets received: )", packets,
                      R"(\n}","error":null})");
}

TEST(Ovs, TakesAReplyInPiecesAndNotOneThatCameLate) {
  testing_support::Rig host("zen4");
  std::atomic<int> connection = -1;
  const testing_support::SocketServer server(
      host.dir / "ovs.1.ctl",
      [&](int client, const auto& self) {
        connection = client;
        for (std::array<char, 256> request{};
             self.AwaitInput(client) && ::recv(client, request.data(), request.size(), 0) > 0;) {
        }
      },
      SOCK_STREAM);
  const TargetConfig config{
      .packets = {.worker_key = WorkerKey::kCpu, .socket = host.dir / "ovs.*.ctl"}};
  const Host machine;
  GroupTester tester(host.kernel);
  OvsPackets source(
      {config, host.Machine(), host.collector.descriptors(), host.collector.probes()});
  Round round{{nullptr, std::make_shared<GroupLayout>()}, machine, tester};
  source.Prepare(round);
  while (connection < 0) ::usleep(1000);
  const auto answer = [&](const std::string& text) {
    source.Request();
    SendAll(connection, text, In(std::chrono::seconds(5)));
    return source.Fetch(In(std::chrono::milliseconds(20)));
  };
  const std::string late = ReplyWith(1);
  const std::size_t brace = late.find('}') + 1;
  EXPECT_THAT(answer(late.substr(0, brace)).status().ToString(), HasSubstr("in time"));
  EXPECT_THAT(PacketsByKey(answer(late.substr(brace) + ReplyWith(2)).value()),
              ElementsAre(Pair("3", 2)));
  EXPECT_THAT(
      answer(R"({"id":0,"error":"please specify an existing datapath\n"})").status().ToString(),
      HasSubstr("datapath_type=netdev"));
  EXPECT_THAT(answer("{oops}").status().ToString(), HasSubstr("JSON-RPC"));
}

TEST(OvsReplies, ThatAreNoSmallObjectAreRefusedBeforeTheyAreParsed) {
  EXPECT_EQ(LengthOfOvsReply(R"( {"a":"\"}\\"}{"b")"), 14);
  EXPECT_EQ(LengthOfOvsReply(R"({"a":")" + std::string(100'000, '[')), 0);
  EXPECT_EQ(LengthOfOvsReply(R"({"a":)" + std::string(100'000, '[')), std::nullopt);
  EXPECT_EQ(LengthOfOvsReply("HTTP/1.1 400"), std::nullopt);
}

}  // namespace
}  // namespace exporter
