#pragma once

#include <openssl/types.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "exporter/http/web_config.h"

namespace exporter {

// One version of the certificates and the TLS settings. It must outlive its sessions.
class TlsContext {
 public:
  // Tells the client of the end, and frees the session.
  struct EndSession {
    void operator()(SSL* session) const;
  };
  using Session = std::unique_ptr<SSL, EndSession>;

  TlsContext();
  absl::Status Configure(const TlsConfig& config);

  // Has no timeout: shutdown(2) on the socket ends it.
  absl::StatusOr<Session> Handshake(int socket) const;

  // Whether a client that made its handshake earlier, perhaps under other settings, would be let in
  // now.
  bool StillAdmits(SSL* session) const;

 private:
  absl::Status UseCertificate(const TlsConfig& config);
  absl::Status CheckClients(const TlsConfig& config);
  absl::Status ChooseAlgorithms(const TlsConfig& config);
  bool Admits(X509_STORE_CTX* store) const;

  std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context_;
  bool verifies_clients_ = false;
  std::optional<std::vector<std::string>> allowed_sans_;
};

// Fails if a certificate or key is unusable.
absl::StatusOr<std::shared_ptr<const TlsContext>> MakeTlsContext(const TlsConfig& config);

}  // namespace exporter
