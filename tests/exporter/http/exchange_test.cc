// What is legal is taken from RFC 9110 and RFC 9112.

#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tests/support/http_exchanges.h"

namespace exporter {
namespace {

using absl::StrCat;
using testing_support::ExchangesIn;

constexpr const char* kGetMetrics = "GET /metrics HTTP/1.1\r\nHost: x\r\n";
constexpr const char* kGetOther = "GET /other HTTP/1.1\r\nHost: x\r\n\r\n";

// The path of each request, or the status with which it is refused.
std::string OutcomesOf(const std::string& bytes) {
  return absl::StrJoin(ExchangesIn(bytes), " ", [](std::string* text, const auto& seen) {
    absl::StrAppend(text, seen.status == 200 ? seen.request.path : StrCat(seen.status));
  });
}

std::string FillerHeaders(int count) {
  std::string lines;
  for (int i = 0; i < count; ++i) absl::StrAppend(&lines, "X", i, ": y\r\n");
  return lines;
}

TEST(Exchange, TakesEveryLegalFormOfARequestAndThenTheNext) {
  for (const std::string& head :
       {StrCat(kGetMetrics, "X-Note:\ta\tb\t\r\n"), StrCat(kGetMetrics, "Empty:\r\n"),
        StrCat(kGetMetrics, "X-Note: gr\xfc\xdf\r\n"), StrCat("\r\n", kGetMetrics),
        StrCat("\r\n\r\n\r\n", kGetMetrics), StrCat(kGetMetrics, "Content-Length: 0\r\n"),
        StrCat(kGetMetrics, "Connection: Upgrade\r\nUpgrade: h2c\r\n"),
        StrCat("GET /metrics HTTP/1.2\r\n"), StrCat("GET /a/../m%65trics?x=/y HTTP/1.1\r\n"),
        StrCat("GET http://elsewhere/metrics HTTP/1.1\r\n"),
        StrCat("GET HTTPS://[::1]:8443/metrics?a HTTP/1.1\r\n")})
    EXPECT_EQ(OutcomesOf(StrCat(head, "\r\n", kGetOther)), "/metrics /other") << head;
  EXPECT_EQ(OutcomesOf("GET http://x HTTP/1.1\n\nOPTIONS * HTTP/1.1\n\n"), "/ *");
}

TEST(Exchange, SeesAHeaderAfterAnyNumberOfOthers) {
  for (int others = 0; others < 200; ++others) {
    const auto seen =
        ExchangesIn(StrCat(kGetMetrics, FillerHeaders(others), "authorization:\tBasic x \r\n\r\n"));
    ASSERT_EQ(seen.size(), 1);
    EXPECT_EQ(seen[0].status, 200) << others;
    EXPECT_EQ(seen[0].request.authorization, "Basic x") << others;
  }
}

TEST(Exchange, NeverTakesABodyForARequest) {
  for (const auto& [framing, outcome] : std::vector<std::pair<std::string, std::string>>{
           {"Content-Length: 32\r\n", "/metrics"},
           {"Content-Length : 32\r\n", "/metrics"},
           {"Content-Length: 0\r\nContent-Length: 32\r\n", "/metrics"},
           {"Content-Length: 0, 32\r\n", "/metrics"},
           {"Content-Length: 0x20\r\n", "/metrics"},
           {"Transfer-Encoding: identity\r\n", "/metrics"},
           {"Transfer-Encoding: gzip, chunked\r\n", "/metrics"},
           {"Content-Length: 0\r\n 32\r\n", "400"},
           {"X: folded\r\n line\r\nContent-Length: 32\r\n", "400"},
           {"\xfc: y\r\nContent-Length: 32\r\n", "400"},
           {": y\r\nContent-Length: 32\r\n", "400"},
           {"X: y\rContent-Length: 32\r\n", "400"},
           {"Content-Length\t: 32\r\n", "400"}}) {
    for (const int others : {0, 62, 63, 64, 130}) {
      EXPECT_EQ(OutcomesOf(StrCat(kGetMetrics, FillerHeaders(others), framing, "\r\n", kGetOther)),
                outcome)
          << others << " " << framing;
    }
  }
}

TEST(Exchange, SaysWhyItRefusesAndThenEnds) {
  EXPECT_EQ(OutcomesOf(StrCat("PURGE /metrics HTTP/1.1\r\n\r\n", kGetOther)), "501");
  EXPECT_EQ(OutcomesOf(StrCat("GET /metrics HTTP/2.0\r\n\r\n", kGetOther)), "505");
  EXPECT_EQ(OutcomesOf(StrCat(kGetMetrics, FillerHeaders(2000), "\r\n", kGetOther)), "431");
  EXPECT_EQ(OutcomesOf(StrCat(kGetOther, "\x16\x03\x01")), "/other 400");
  EXPECT_EQ(OutcomesOf(kGetMetrics), "400");
  EXPECT_EQ(OutcomesOf(StrCat(kGetMetrics, "Connection: TE, Close\r\n\r\n", kGetOther)),
            "/metrics");
}

}  // namespace
}  // namespace exporter
