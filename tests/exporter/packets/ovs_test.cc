#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "exporter/packets/ovs/ovs_packets.h"
#include "exporter/packets/ovs/ovs_replies.h"
#include "tests/support/reports.h"
#include "tests/support/shipped.h"
#include "tests/support/socket_server.h"
#include "tests/support/temp_dir.h"

namespace exporter {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using testing_support::PacketsByKey;

// The output of one command in the capture.
Report ParseCaptured(const std::string& command) {
  const std::string all = pmu::ReadFile(testing_support::TestData("ovs/appctl.txt")).value();
  const std::size_t start = all.find('\n', all.find(command));
  RestartDetector::Parts parts;
  return ParsePmdStats(all.substr(start, all.find("-->", start) - start), WorkerKey::kThread,
                       parts);
}

TEST(OvsReplies, OfTheCaptureGiveEachCoresCountsAndNotTheMainThreads) {
  SKIP_WITHOUT_TEST_DATA();
  const Report reading = ParseCaptured("pmd-stats-show");
  EXPECT_THAT(PacketsByKey(reading), ElementsAre(Pair("1", 640)));
  EXPECT_THAT(reading.events.by_key.at("1").counts,
              ElementsAre(Pair(kLoopTicks, 6317229764), Pair(kWorkTicks, 6377596)));
  EXPECT_EQ(reading.KeyOf("pmd-c01/id:8"), "1");
  EXPECT_EQ(reading.KeyOf("pmd-c120/id:131"), "120");
}

// Release 4.0 answers pmd-stats-show with this other command's output.
TEST(OvsReplies, WithOnlyARoundedShareGivePacketsButNoWork) {
  SKIP_WITHOUT_TEST_DATA();
  const Report reading = ParseCaptured("pmd-perf-show");
  EXPECT_THAT(PacketsByKey(reading), ElementsAre(Pair("1", 640)));
  EXPECT_THAT(reading.events.by_key.at("1").counts, ElementsAre(Pair(kLoopTicks, 6428501310)));
  EXPECT_THAT(std::string(reading.why_absent.at(kWorkTicks).message()), HasSubstr("4.0"));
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
  OvsPackets source({.worker_key = WorkerKey::kCpu, .socket = dir / "ovs.*.ctl"});
  source.Connect();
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
