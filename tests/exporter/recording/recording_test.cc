#include <gmock/gmock.h>

#include <filesystem>

#include "exporter/base/json.h"
#include "exporter/recording/recording_file.h"
#include "pmu/base/files.h"
#include "tests/support/process.h"

namespace exporter {
namespace {

using testing::HasSubstr;
using testing_support::TempDir;

const std::string kKept = PMU_SOURCE_DIR "/tests/exporter/recording/kept/";

std::string FaultOf(const std::string& text) {
  return std::string(ParseRecording(text).status().message());
}

TEST(RecordingFiles, OfEachReleaseOpenWholeAndFitTheSchema) {
  const std::vector<std::string> names = pmu::ListDirectory(kKept);
  ASSERT_GE(names.size(), 3);
  for (const std::string& name : names) {
    const std::string text = pmu::ReadFile(kKept + name).value();
    EXPECT_EQ(Json::parse(RecordingText(ParseRecording(text).value())), Json::parse(text)) << name;
    EXPECT_EQ(testing_support::RunToEnd({"/usr/bin/jsonschema", "-i", kKept + name,
                                         PMU_SOURCE_DIR "/config/schema/recording.json"})
                  .status,
              0);
  }
}

TEST(RecordingFiles, ThatAreCutShortForeignOrDamagedSaySo) {
  const std::string text = pmu::ReadFile(kKept + "1-command.json").value();
  for (std::size_t size = 40; size < text.size() - 1; size += 13)
    EXPECT_THAT(FaultOf(text.substr(0, size)), HasSubstr("cut short")) << size;
  EXPECT_THAT(FaultOf(""), HasSubstr("empty"));
  EXPECT_THAT(FaultOf(R"({"targets":[]})"), HasSubstr("not a recording"));
  EXPECT_THAT(FaultOf(R"(["pmu_exporter recording"])"), HasSubstr("not a recording"));
  const auto changed = [&](const char* place, const Json& value) {
    Json document = Json::parse(text);
    document[Json::json_pointer(place)] = value;
    return FaultOf(document.dump(2));
  };
  EXPECT_THAT(changed("/version", 2), HasSubstr("version 2, and this program reads version 1"));
  EXPECT_THAT(changed("/host/cpus", "two"), HasSubstr("\"/host/cpus\" has the wrong type"));
  EXPECT_THAT(changed("/samples", 1ULL << 60), HasSubstr("is not a list of"));
  EXPECT_THAT(changed("/targets/0/bundles/0/series/0/seconds/2", "1"),
              HasSubstr("not a list of 7 numbers"));
  EXPECT_THAT(changed("/targets/0/bundles/0/series/0/seconds/2", -1), HasSubstr("negative"));
  EXPECT_EQ(changed("/host/added_later", 1), "");
  EXPECT_EQ(FaultOf("\xef\xbb\xbf" + text + "\r\n"), "");
}

TEST(RecordingFiles, AreReplacedWholeThroughALinkOrLeftAsTheyWere) {
  const TempDir dir;
  Recording recording = ReadRecording(kKept + "1-command.json").value();
  dir.Write("real", "old");
  std::filesystem::create_symlink("real", dir / "link");
  ASSERT_TRUE(WriteRecording(recording, dir / "link").ok());
  EXPECT_TRUE(ReadRecording(dir / "real").ok());
  recording.command = {std::string(kMaxRecordingBytes, 'x')};
  EXPECT_THAT(WriteRecording(recording, dir / "link").ToString(), HasSubstr("over 32 MiB"));
  EXPECT_TRUE(ReadRecording(dir / "real").ok());
  EXPECT_FALSE(CheckWritable(dir.path()).ok());
  EXPECT_THAT(pmu::ListDirectory(dir.path()), testing::ElementsAre("link", "real"));
  EXPECT_THAT(ReadRecording("/dev/zero").status().ToString(), HasSubstr("over 32 MiB"));
}

TEST(RecordingFiles, AreMadeAtTheEndOfLinksThatLeadToNoFileYet) {
  const TempDir dir;
  const Recording recording = ReadRecording(kKept + "1-command.json").value();
  for (const auto& [link, next] :
       {std::pair("first", "second"), {"second", "real"}, {"loop", "loop"}, {"odd", "no/../odd"}})
    std::filesystem::create_symlink(next, dir / link);
  ASSERT_TRUE(WriteRecording(recording, dir / "first").ok());
  EXPECT_TRUE(ReadRecording(dir / "real").ok());
  EXPECT_FALSE(CheckWritable(dir / "loop").ok());
  EXPECT_FALSE(CheckWritable(dir / "odd").ok());
}

}  // namespace
}  // namespace exporter
