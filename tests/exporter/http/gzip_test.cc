// ISA-L has assembly for each architecture, so the guest runs these tests too.

#include "exporter/http/gzip.h"

#include <gtest/gtest.h>

#include <random>

#include "absl/strings/str_cat.h"
#include "tests/support/process.h"

namespace exporter {
namespace {

TEST(Gzip, GivesWhatTheGzipProgramReadsBack) {
  const testing_support::TempDir dir;
  std::mt19937_64 random(1);
  Gzip gzip;
  for (const std::size_t size : {0, 1, 9, 300, 65'535, 65'536, 700'000, 4000}) {
    std::string lines;
    while (lines.size() < size)
      absl::StrAppend(&lines, "pmu_x{cpu=\"", random() % 64, "\"} ", random() >> random() % 64,
                      "\n");
    std::string noise(size, '\0');
    for (char& byte : noise) byte = static_cast<char>(random());
    for (const std::string& text : {lines.substr(0, size), noise, std::string(size, '\0')}) {
      // A new compressor has no room to spare from an earlier text.
      for (const std::string& packed : {gzip.Compress(text), Gzip().Compress(text)}) {
        const auto back = testing_support::RunToEnd({"gzip", "-dc", dir.Write("text.gz", packed)});
        EXPECT_TRUE(back.status == 0 && back.out == text) << size << " bytes: " << back.err;
      }
    }
    EXPECT_LT(gzip.Compress(lines).size(), size / 2 + 200);
  }
}

TEST(Gzip, IsSentOnlyWhereItIsAccepted) {
  for (const char* header : {"gzip", "deflate, GZIP", "gzip;q=0.5, br", "zstd,gzip; q=1.0"})
    EXPECT_TRUE(AcceptsGzip(header)) << header;
  for (const char* header : {"", "identity", "gzip;q=0", "gzip;q=0.000", "notgzip"})
    EXPECT_FALSE(AcceptsGzip(header)) << header;
}

}  // namespace
}  // namespace exporter
