#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "exporter/packets/ovs/ovs_packets.h"
#include "exporter/packets/ovs/ovs_replies.h"
#include "tests/support/shipped.h"
#include "tests/support/socket_server.h"
#include "tests/support/temp_dir.h"

namespace exporter {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

// The output of one command in the capture.
PacketReading ParseCaptured(const std::string& command) {
  const std::string all = pmu::ReadFile(testing_support::TestData("ovs/appctl.txt")).value();
  const std::size_t start = all.find('\n', all.find(command));
  RestartDetector::Parts parts;
  return ParsePmdStats(all.substr(start, all.find("-->", start) - start),
                       PacketConfig::Instances::kThreads, parts);
}

TEST(OvsReplies, OfTheCaptureGiveEachCoresCountsAndNotTheMainThreads) {
  SKIP_WITHOUT_TEST_DATA();
  const PacketReading reading = ParseCaptured("pmd-stats-show");
  EXPECT_THAT(reading.by_instance, ElementsAre(Pair("1", 640)));
  EXPECT_THAT(reading.dataplane.by_instance.at("1").counts,
              ElementsAre(6377596, 6317229764, std::nullopt));
  EXPECT_EQ(reading.KeyOf("pmd-c01/id:8"), "1");
  EXPECT_EQ(reading.KeyOf("pmd-c120/id:131"), "120");
}

// Release 4.0 answers pmd-stats-show with this other command's output.
TEST(OvsReplies, WithOnlyARoundedShareGivePacketsButNoWork) {
  SKIP_WITHOUT_TEST_DATA();
  const PacketReading reading = ParseCaptured("pmd-perf-show");
  EXPECT_THAT(reading.by_instance, ElementsAre(Pair("1", 640)));
  EXPECT_THAT(reading.dataplane.by_instance.at("1").counts,
              ElementsAre(std::nullopt, 6428501310, std::nullopt));
  EXPECT_THAT(reading.dataplane.why_absent[pmu::kWorkTicks], HasSubstr("4.0"));
}

std::string ReplyWith(int packets) {
  return absl::StrCat(R"({"id":0,"result":"pmd thread core_id 3:\n  packets received: )", packets,
                      R"(\n}","error":null})");
}

TEST(Ovs, TakesAReplyInPiecesAndNotOneThatCameLate) {
  const testing_support::TempDir dir;
  std::atomic<int> connection = -1;
  const testing_support::SocketServer server(
      dir / "ovs.1.ctl",
      [&](int client, const auto& self) {
        connection = client;
        for (std::array<char, 256> request{};
             self.AwaitInput(client) && ::recv(client, request.data(), request.size(), 0) > 0;) {
        }
      },
      SOCK_STREAM);
  OvsPackets source({.instances = PacketConfig::Instances::kCpus, .socket = dir / "ovs.*.ctl"});
  source.Maintain({});
  while (connection < 0) ::usleep(1000);
  const auto answer = [&](const std::string& text) {
    source.Request();
    SendAll(connection, text, In(std::chrono::seconds(5)));
    return source.Read(In(std::chrono::milliseconds(20)));
  };
  const std::string late = ReplyWith(1);
  const std::size_t brace = late.find('}') + 1;
  EXPECT_THAT(answer(late.substr(0, brace)).status().ToString(), HasSubstr("in time"));
  EXPECT_THAT(answer(late.substr(brace) + ReplyWith(2)).value().by_instance,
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
