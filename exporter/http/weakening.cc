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

std::optional<std::string> TlsWeakening(const TlsConfig& old, const TlsConfig& next) {
  if (old.VerifiesClients() && !next.VerifiesClients()) return "stops verifying clients";
  if (old.RequiresCertificate() && !next.RequiresCertificate())
    return "lets in clients without a certificate";
  if (old.allowed_sans && !(next.allowed_sans && HasAllOf(*old.allowed_sans, *next.allowed_sans)))
    return "allows more clients than client_allowed_sans did";
  if (next.min_minor_version < old.min_minor_version ||
      next.max_minor_version < old.max_minor_version)
    return "lowers the version of TLS";
  if (HasWeakerSuites(old, next)) return "allows more cipher_suites";
  if (IsWiderList(old.curves, next.curves)) return "allows more curves";
  return std::nullopt;
}

}  // namespace

std::optional<std::string> Weakening(const WebConfig& old, const WebConfig& next) {
  if (!old.password_hashes.empty() && next.password_hashes.empty()) return "turns passwords off";
  const auto lines = [](const WebConfig& config) -> std::vector<std::string> {
    return absl::StrSplit(config.headers, "\r\n");
  };
  if (!HasAllOf(lines(next), lines(old))) return "drops or changes a header";
  if (old.rate.interval.count() > 0 &&
      (next.rate.interval < old.rate.interval || next.rate.burst > old.rate.burst))
    return "loosens rate_limit";
  return old.tls && next.tls ? TlsWeakening(*old.tls, *next.tls) : std::nullopt;
}

}  // namespace exporter
