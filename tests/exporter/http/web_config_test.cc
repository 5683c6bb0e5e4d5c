#include "exporter/http/web_config.h"

#include <gmock/gmock.h>

#include "absl/strings/str_replace.h"
#include "exporter/http/weakening.h"
#include "re2/re2.h"

namespace exporter {
namespace {

using std::chrono::milliseconds;

constexpr absl::string_view kStrictWebConfig = R"(tls_server_config:
  cert_file: a.crt
  key_file: a.key
  client_auth_type: RequireAndVerifyClientCert
  client_ca_file: ca.crt
  client_allowed_sans:
    - prometheus.example.com
  min_version: TLS13
  cipher_suites: [TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256]
  curve_preferences: [X25519]
basic_auth_users:
  ann: $2y$04$aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
rate_limit:
  burst: 10
  interval: 1s
http_server_config:
  headers:
    Strict-Transport-Security: max-age=600
)";

std::string WeakeningBy(absl::string_view old_text, absl::string_view new_text) {
  const std::string whole(kStrictWebConfig);
  const std::string edited = absl::StrReplaceAll(whole, {{old_text, new_text}});
  EXPECT_NE(edited, whole);
  return Weakening(ParseWebConfig("web.yml", whole).value(),
                   ParseWebConfig("web.yml", edited).value())
      .value_or("");
}

// Each line is tried as the file's last, so that no later line hides its loss.
TEST(Weakening, IsSeenInAFileThatIsCutShortAtAnyByte) {
  for (std::size_t end = kStrictWebConfig.find("client_auth"); end < kStrictWebConfig.size();
       ++end) {
    const std::size_t line_end = kStrictWebConfig.find('\n', end);
    const auto whole = ParseWebConfig("web.yml", std::string(kStrictWebConfig.substr(0, line_end)));
    const auto cut = ParseWebConfig("web.yml", std::string(kStrictWebConfig.substr(0, end)));
    // A key without its value, or a burst without its interval, protects nothing yet. A path that
    // is cut short names no file.
    const bool is_exempt =
        RE2::PartialMatch(std::string(kStrictWebConfig.substr(0, line_end)), "(:|burst: 10|crt)$");
    if (end == line_end || is_exempt || !whole.ok() || !cut.ok()) continue;
    EXPECT_TRUE(Weakening(*whole, *cut)) << kStrictWebConfig.substr(0, end);
  }
}

TEST(Weakening, NamesWhatIsLostAndPassesNewCredentials) {
  EXPECT_EQ(WeakeningBy("TLS13", "TLS12"), "lowers the version of TLS");
  EXPECT_EQ(WeakeningBy("ECDHE_RSA", "RSA"), "allows more cipher_suites");
  EXPECT_EQ(WeakeningBy("burst: 10", "burst: 11"), "loosens rate_limit");
  EXPECT_EQ(WeakeningBy("  ann:", "  #"), "turns passwords off");
  EXPECT_EQ(
      WeakeningBy("  min_version: TLS13\n  cipher_suites: [TLS_ECDHE", "  cipher_suites: [TLS"),
      "lowers the version of TLS and allows more cipher_suites");
  for (const auto& [old_text, new_text] :
       {std::pair{"ann", "bob"}, {"$aaa", "$bbb"}, {"ca.crt", "new.crt"}, {"1s", "2s"}})
    EXPECT_EQ(WeakeningBy(old_text, new_text), "") << old_text;
}

TEST(RateLimiter, AllowsTheBurstAndThenOneForEachInterval) {
  RateLimiter limiter({.interval = milliseconds(100), .burst = 3});
  const auto allowed_at = [&](int time) {
    int count = 0;
    while (limiter.Allows(std::chrono::steady_clock::time_point(milliseconds(time)))) ++count;
    return count;
  };
  for (const auto& [time, allowed] :
       {std::pair{1000, 3}, {1099, 0}, {1100, 1}, {1350, 2}, {1400, 1}, {9000, 3}})
    EXPECT_EQ(allowed_at(time), allowed) << time;
}

}  // namespace
}  // namespace exporter
