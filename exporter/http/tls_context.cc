#include "exporter/http/tls_context.h"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <poll.h>

#include <array>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

template <typename Object>
using OpenSslPointer = std::unique_ptr<Object, void (*)(Object*)>;

SSL_CTX* NewServerContext() {
  // The host's openssl.cnf may load modules of another OpenSSL, or change what the file asks for.
  OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
  return SSL_CTX_new(TLS_server_method());
}

std::string TakeOpenSslError() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "the connection ended";
}

absl::Status PemFault(const Pem& pem, absl::string_view problem) {
  ERR_clear_error();
  return pmu::Invalid(pem.origin, " ", problem);
}

OpenSslPointer<BIO> ReaderOf(const Pem& pem) {
  return {BIO_new_mem_buf(pem.text.data(), static_cast<int>(pem.text.size())), BIO_vfree};
}

// A file that is being written may end within a certificate, which must not pass for a short chain.
absl::StatusOr<std::vector<OpenSslPointer<X509>>> ReadCertificates(const Pem& pem) {
  const OpenSslPointer<BIO> reader = ReaderOf(pem);
  std::vector<OpenSslPointer<X509>> certificates;
  while (X509* next = PEM_read_bio_X509(reader.get(), nullptr, nullptr, nullptr))
    certificates.emplace_back(next, X509_free);
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE)
    return PemFault(pem, "holds a damaged certificate: " + TakeOpenSslError());
  if (certificates.empty())
    return PemFault(pem, "holds no certificate; it needs a line with BEGIN CERTIFICATE");
  ERR_clear_error();
  return certificates;
}

bool HasSuiteBelowTls13(SSL_CTX* context) {
  if (SSL_CTX_get_min_proto_version(context) == TLS1_3_VERSION) return false;
  const bool is_rsa = EVP_PKEY_is_a(SSL_CTX_get0_privatekey(context), "RSA") == 1;
  const auto* suites = SSL_CTX_get_ciphers(context);
  for (int i = 0; i < sk_SSL_CIPHER_num(suites); ++i) {
    if (SSL_CIPHER_get_auth_nid(sk_SSL_CIPHER_value(suites, i)) ==
        (is_rsa ? NID_auth_rsa : NID_auth_ecdsa))
      return true;
  }
  return false;
}

// DNS names, mail addresses, URIs and IP addresses, as the toolkit compares them.
std::vector<std::string> AlternativeNames(const X509* certificate) {
  const OpenSslPointer<GENERAL_NAMES> names(
      static_cast<GENERAL_NAMES*>(
          X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)),
      GENERAL_NAMES_free);
  std::vector<std::string> texts;
  for (int i = 0; i < sk_GENERAL_NAME_num(names.get()); ++i) {
    int type = 0;
    const auto* value = static_cast<const ASN1_STRING*>(
        GENERAL_NAME_get0_value(sk_GENERAL_NAME_value(names.get(), i), &type));
    if (type != GEN_DNS && type != GEN_EMAIL && type != GEN_URI && type != GEN_IPADD) continue;
    const std::string bytes(reinterpret_cast<const char*>(ASN1_STRING_get0_data(value)),
                            ASN1_STRING_length(value));
    std::array<char, INET6_ADDRSTRLEN> address{};
    if (type != GEN_IPADD) {
      texts.push_back(bytes);
    } else if (bytes.size() == sizeof(in_addr) || bytes.size() == sizeof(in6_addr)) {
      texts.emplace_back(::inet_ntop(bytes.size() == sizeof(in_addr) ? AF_INET : AF_INET6,
                                     bytes.data(), address.data(), address.size()));
    }
  }
  return texts;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const TlsContext>> MakeTlsContext(const TlsConfig& config) {
  auto context = std::make_shared<TlsContext>();
  PMU_RETURN_IF_ERROR(context->Configure(config));
  return context;
}

TlsContext::TlsContext() : context_(NewServerContext(), SSL_CTX_free) {}

absl::Status TlsContext::Configure(const TlsConfig& config) {
  if (context_ == nullptr) return absl::InternalError("cannot start TLS: " + TakeOpenSslError());
  // Prometheus keeps its connection and resumes no session, so none is stored.
  SSL_CTX_set_session_cache_mode(context_.get(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context_.get(), 0);
  SSL_CTX_set_options(context_.get(), SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(context_.get(), SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
  PMU_RETURN_IF_ERROR(ChooseAlgorithms(config));
  PMU_RETURN_IF_ERROR(UseCertificate(config));
  if (config.max_minor_version < 3 && !config.cipher_suites.empty() &&
      !HasSuiteBelowTls13(context_.get())) {
    return pmu::Invalid(config.cipher_suites[0].position,
                        ": none of these suites works with this key and max_version; add a suite "
                        "whose name contains _WITH_ and the key's type, RSA or ECDSA");
  }
  return CheckClients(config);
}

absl::Status TlsContext::ChooseAlgorithms(const TlsConfig& config) {
  SSL_CTX* context = context_.get();
  // The default is Go's: suites with forward secrecy alone.
  std::vector<std::string> suites;
  if (config.cipher_suites.empty()) suites = {"ECDHE+AESGCM", "ECDHE+CHACHA20", "ECDHE+AES+SHA1"};
  for (const auto& [name, position] : config.cipher_suites) {
    const std::string suite = OPENSSL_cipher_name(name.c_str());
    // As in Go, the suites of TLS 1.3 are always on. OpenSSL has IANA's own names for those alone.
    if (suite == name) continue;
    if (!absl::StrContains(name, "_WITH_") || absl::StrContains(name, "NULL") ||
        absl::StrContains(name, "anon") || SSL_CTX_set_cipher_list(context, suite.c_str()) != 1) {
      ERR_clear_error();
      return pmu::Invalid(position, ": unknown cipher suite ", pmu::Quoted(name),
                          "; write it like TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256");
    }
    suites.push_back(suite);
  }
  if (!suites.empty()) SSL_CTX_set_cipher_list(context, absl::StrJoin(suites, ":").c_str());
  SSL_CTX_set_min_proto_version(
      context, suites.empty() ? TLS1_3_VERSION : TLS1_VERSION + config.min_minor_version);
  SSL_CTX_set_max_proto_version(context, TLS1_VERSION + config.max_minor_version);
  // Above level 0, OpenSSL refuses the signatures of TLS 1.0 and 1.1.
  if (config.min_minor_version < 2) SSL_CTX_set_security_level(context, 0);
  if (config.prefers_server_ciphers) SSL_CTX_set_options(context, SSL_OP_CIPHER_SERVER_PREFERENCE);
  if (!config.curves.empty())
    SSL_CTX_set1_groups_list(context, absl::StrJoin(config.curves, ":").c_str());
  return absl::OkStatus();
}

absl::Status TlsContext::UseCertificate(const TlsConfig& config) {
  PMU_ASSIGN_OR_RETURN(const auto chain, ReadCertificates(config.certificate));
  bool is_used = SSL_CTX_use_certificate(context_.get(), chain.front().get()) == 1;
  for (std::size_t i = 1; i < chain.size(); ++i)
    is_used = is_used && SSL_CTX_add1_chain_cert(context_.get(), chain[i].get()) == 1;
  if (!is_used) {
    return PemFault(config.certificate,
                    absl::StrCat("cannot be used: ", TakeOpenSslError(),
                                 "; a chain needs SHA-256, and RSA keys of 2048 bits or more"));
  }
  // Without a passphrase, OpenSSL would ask for one on the terminal.
  std::string no_passphrase;
  const OpenSslPointer<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(ReaderOf(config.key).get(), nullptr, nullptr, no_passphrase.data()),
      EVP_PKEY_free);
  if (key == nullptr) {
    if (absl::StrContains(config.key.text, "ENCRYPTED"))
      return PemFault(config.key, "has a passphrase; remove the passphrase with: openssl pkey");
    return PemFault(config.key, absl::StrContains(config.key.text, "PRIVATE KEY-----")
                                    ? "holds a damaged key; copy the whole key again"
                                    : "holds no key; it needs a line with BEGIN PRIVATE KEY");
  }
  if (X509_check_private_key(chain.front().get(), key.get()) != 1 ||
      SSL_CTX_use_PrivateKey(context_.get(), key.get()) != 1)
    return PemFault(config.key,
                    "does not belong to the certificate; the server's certificate must come first "
                    "in the certificate file");
  return absl::OkStatus();
}

absl::Status TlsContext::CheckClients(const TlsConfig& config) {
  using ClientAuth = TlsConfig::ClientAuth;
  if (config.client_auth == ClientAuth::kNone) return absl::OkStatus();
  verifies_clients_ = config.VerifiesClients();
  allowed_sans_ = config.allowed_sans;
  const bool is_required = config.RequiresCertificate();
  SSL_CTX_set_verify(context_.get(),
                     SSL_VERIFY_PEER | (is_required ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0),
                     nullptr);
  const auto verify = [](X509_STORE_CTX* store, void* self) {
    return static_cast<const TlsContext*>(self)->Admits(store) ? 1 : 0;
  };
  SSL_CTX_set_cert_verify_callback(context_.get(), verify, this);
  if (config.client_ca.origin.empty()) return absl::OkStatus();
  PMU_ASSIGN_OR_RETURN(const auto authorities, ReadCertificates(config.client_ca));
  X509_STORE* store = SSL_CTX_get_cert_store(context_.get());
  // As in Go, each of them is trusted, whether or not it is a root.
  X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
  for (const OpenSslPointer<X509>& authority : authorities) {
    X509_STORE_add_cert(store, authority.get());
    SSL_CTX_add_client_CA(context_.get(), authority.get());
  }
  return absl::OkStatus();
}

bool TlsContext::Admits(X509_STORE_CTX* store) const {
  if (verifies_clients_ && X509_verify_cert(store) != 1) return false;
  if (!allowed_sans_) return true;
  for (const std::string& name : AlternativeNames(X509_STORE_CTX_get0_cert(store))) {
    if (pmu::Contains(*allowed_sans_, name)) return true;
  }
  X509_STORE_CTX_set_error(store, X509_V_ERR_HOSTNAME_MISMATCH);
  return false;
}

absl::StatusOr<TlsContext::Session> TlsContext::Handshake(int socket) const {
  Session session(SSL_new(context_.get()));
  if (session == nullptr || SSL_set_fd(session.get(), socket) != 1)
    return absl::ResourceExhaustedError(TakeOpenSslError());
  for (int result = 0; (result = SSL_accept(session.get())) != 1;) {
    const int error = SSL_get_error(session.get(), result);
    if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE) {
      const long verdict = SSL_get_verify_result(session.get());
      const std::string reason = TakeOpenSslError();
      if (verdict == X509_V_ERR_HOSTNAME_MISMATCH)
        return absl::PermissionDeniedError("the certificate has no name of client_allowed_sans");
      return absl::PermissionDeniedError(
          verdict == X509_V_OK
              ? reason
              : absl::StrCat(reason, ": ", X509_verify_cert_error_string(verdict)));
    }
    pollfd wanted{socket, static_cast<short>(error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT)};
    ::poll(&wanted, 1, -1);
  }
  return session;
}

bool TlsContext::StillAdmits(SSL* session) const {
  SSL_CTX* context = context_.get();
  if (SSL_version(session) < SSL_CTX_get_min_proto_version(context)) return false;
  X509* certificate = SSL_get0_peer_certificate(session);
  if (certificate == nullptr)
    return (SSL_CTX_get_verify_mode(context) & SSL_VERIFY_FAIL_IF_NO_PEER_CERT) == 0;
  const OpenSslPointer<X509_STORE_CTX> store(X509_STORE_CTX_new(), X509_STORE_CTX_free);
  const bool is_admitted =
      store != nullptr &&
      X509_STORE_CTX_init(store.get(), SSL_CTX_get_cert_store(context), certificate,
                          SSL_get_peer_cert_chain(session)) == 1 &&
      X509_STORE_CTX_set_default(store.get(), "ssl_client") == 1 && Admits(store.get());
  ERR_clear_error();
  return is_admitted;
}

void TlsContext::EndSession::operator()(SSL* session) const {
  if (SSL_is_init_finished(session) == 1) SSL_shutdown(session);
  SSL_free(session);
  ERR_clear_error();
}

}  // namespace exporter
