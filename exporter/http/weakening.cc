#include "exporter/http/weakening.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

bool HasAllOf(const std::vector<std::string>& list, const std::vector<std::string>& wanted) {
  return std::ranges::all_of(wanted, [&](const auto& name) { return pmu::Contains(list, name); });
}

// An empty list restricts nothing.
bool IsWiderList(const std::vector<std::string>& old, const std::vector<std::string>& next) {
  return !old.empty() && (next.empty() || !HasAllOf(old, next));
}

bool HasWeakerSuites(const TlsConfig& old, const TlsConfig& next) {
  const auto before = pmu::Mapped(old.cipher_suites, &TlsConfig::Named::name);
  const auto after = pmu::Mapped(next.cipher_suites, &TlsConfig::Named::name);
  const auto lacks_forward_secrecy = [](const std::string& suite) {
    return absl::StrContains(suite, "_WITH_") && !absl::StrContains(suite, "ECDHE");
  };
  return before.empty() ? std::ranges::any_of(after, lacks_forward_secrecy)
                        : IsWiderList(before, after);
}

void AddTlsWeakenings(const TlsConfig& old, const TlsConfig& next, std::vector<std::string>& ways) {
  if (old.VerifiesClients() && !next.VerifiesClients())
    ways.emplace_back("stops verifying clients");
  if (old.RequiresCertificate() && !next.RequiresCertificate())
    ways.emplace_back("lets in clients without a certificate");
  if (old.allowed_sans && !(next.allowed_sans && HasAllOf(*old.allowed_sans, *next.allowed_sans)))
    ways.emplace_back("allows more clients than client_allowed_sans did");
  if (next.min_minor_version < old.min_minor_version ||
      next.max_minor_version < old.max_minor_version)
    ways.emplace_back("lowers the version of TLS");
  if (HasWeakerSuites(old, next)) ways.emplace_back("allows more cipher_suites");
  if (IsWiderList(old.curves, next.curves)) ways.emplace_back("allows more curves");
}

}  // namespace

std::optional<std::string> Weakening(const WebConfig& old, const WebConfig& next) {
  std::vector<std::string> ways;
  if (old.tls && next.tls) AddTlsWeakenings(*old.tls, *next.tls, ways);
  if (!old.password_hashes.empty() && next.password_hashes.empty())
    ways.emplace_back("turns passwords off");
  const auto lines = [](const WebConfig& config) -> std::vector<std::string> {
    return absl::StrSplit(config.headers, "\r\n");
  };
  if (!HasAllOf(lines(next), lines(old))) ways.emplace_back("drops or changes a header");
  if (old.rate.interval.count() > 0 &&
      (next.rate.interval < old.rate.interval || next.rate.burst > old.rate.burst))
    ways.emplace_back("loosens rate_limit");
  if (ways.empty()) return std::nullopt;
  return pmu::JoinWords(ways);
}

}  // namespace exporter
