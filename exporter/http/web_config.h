#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "exporter/http/rate_limit.h"

// The file of --web.config.file, in the format of Prometheus's exporter-toolkit.
namespace exporter {

// Certificates or a key, from a file or from the configuration's own text.
struct Pem {
  std::string origin;  // Like `web.yml:2:14: cert_file`, for messages. Empty if there is none.
  std::string path;    // Empty if the text stands in the configuration.
  std::string text;
};

struct TlsConfig {
  // In the order of the toolkit's names, from NoClientCert to RequireAndVerifyClientCert.
  enum class ClientAuth { kNone, kRequest, kRequireAny, kVerifyIfGiven, kRequireAndVerify };
  // A name with its place in the file.
  struct Named {
    std::string name;
    std::string position;
  };

  Pem certificate;
  Pem key;
  Pem client_ca;
  ClientAuth client_auth = ClientAuth::kNone;
  std::optional<std::vector<std::string>> allowed_sans;
  int min_minor_version = 2;  // Of TLS 1.
  int max_minor_version = 3;
  std::vector<Named> cipher_suites;  // By IANA's names. Empty means the default.
  std::vector<std::string> curves;   // By OpenSSL's names. Empty means the default.
  bool prefers_server_ciphers = true;

  bool VerifiesClients() const { return client_auth >= ClientAuth::kVerifyIfGiven; }
  bool RequiresCertificate() const {
    return client_auth == ClientAuth::kRequireAny || client_auth == ClientAuth::kRequireAndVerify ||
           allowed_sans.has_value();
  }
};

struct WebConfig {
  std::optional<TlsConfig> tls;
  std::string headers;                                 // Each ends in "\r\n".
  std::map<std::string, std::string> password_hashes;  // By user.
  RequestRate rate;
};

// It reads no other file, so a Pem with a path has no text yet.
absl::StatusOr<WebConfig> ParseWebConfig(const std::string& path, const std::string& text);

}  // namespace exporter
