#pragma once

#include <stdexcept>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "tests/support/process.h"

// Certificates and password hashes, made by the tools that users make them with.
namespace testing_support {

// Writes NAME.crt and NAME.key, for loopback and for the DNS name NAME. Without an issuer it signs
// itself. Any of them can issue others.
inline void MakeCertificate(const TempDir& dir, const std::string& name,
                            const std::string& issuer = "") {
  // clang-format off
  Arguments command = {
      "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1",
      "-nodes", "-subj", "/CN=" + name,
      "-addext", "subjectAltName=IP:127.0.0.1,IP:::1,DNS:" + name,
      "-keyout", dir / name + ".key", "-out", dir / name + ".crt"};
  // clang-format on
  if (!issuer.empty())
    command.insert(command.end(), {"-CA", dir / issuer + ".crt", "-CAkey", dir / issuer + ".key"});
  if (const Finished made = RunToEnd(command); made.status != 0) throw std::runtime_error(made.err);
}

inline std::string BcryptHash(const std::string& password, int cost = 4) {
  const Finished made = RunToEnd({"htpasswd", "-nbBC", std::to_string(cost), "", password});
  if (made.status != 0) throw std::runtime_error(made.err);
  return std::string(absl::StripAsciiWhitespace(made.out).substr(1));
}

inline std::string BasicAuth(const std::string& user, const std::string& password) {
  return "Authorization: Basic " + absl::Base64Escape(user + ":" + password) + "\r\n";
}

}  // namespace testing_support
