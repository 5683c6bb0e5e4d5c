#include "exporter/http/web_config.h"

#include "absl/strings/str_cat.h"
#include "exporter/config/yaml_reader.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"
#include "re2/re2.h"

namespace exporter {
namespace {

// The toolkit takes a key without a value, or with empty text, as one that is not there.
const Node* FindGiven(const Node& map, absl::string_view key) {
  const Node* node = map.Find(key);
  const bool is_empty = node == nullptr || node->kind == Node::Kind::kNull ||
                        (node->kind == Node::Kind::kScalar && node->text.empty());
  return is_empty ? nullptr : node;
}

// Unlike our own files, this one has no keys that start with "x-".
void ExpectToolkitKeys(YamlReader& reader, const Node& map, const std::vector<std::string>& keys) {
  for (const auto& [key, value] : reader.Entries(&map)) {
    if (pmu::Contains(keys, key->text)) continue;
    reader.Fail(*key, "unknown key ", pmu::Quoted(key->text),
                key->text == "tls_config" ? "; did you mean \"tls_server_config\"?"
                                          : pmu::DidYouMeanOneOf(key->text, keys));
  }
}

Pem ReadPem(YamlReader& reader, const Node& tls, const std::string& key) {
  if (const Node* file = FindGiven(tls, key + "_file"))
    return {.origin = absl::StrCat(reader.Position(*file), ": ", key, "_file"),
            .path = reader.Path(file)};
  if (const Node* text = FindGiven(tls, key))
    return {.origin = absl::StrCat(reader.Position(*text), ": ", key), .text = reader.Text(text)};
  return {};
}

void ReadClientAuth(YamlReader& reader, const Node& node, TlsConfig& tls) {
  using ClientAuth = TlsConfig::ClientAuth;
  tls.client_ca = ReadPem(reader, node, "client_ca");
  const Node* type = FindGiven(node, "client_auth_type");
  if (type != nullptr && type->text == "RequireClientCert") {  // The toolkit's older name.
    tls.client_auth = ClientAuth::kRequireAny;
  } else if (type != nullptr) {
    tls.client_auth = static_cast<ClientAuth>(
        reader.Choice(*type, "client_auth_type",
                      {"NoClientCert", "RequestClientCert", "RequireAnyClientCert",
                       "VerifyClientCertIfGiven", "RequireAndVerifyClientCert"}));
  }
  const Node* sans = FindGiven(node, "client_allowed_sans");
  if (sans != nullptr) tls.allowed_sans.emplace();
  for (const Node* san : reader.Items(sans)) tls.allowed_sans->push_back(reader.Text(san));
  const bool has_ca = !tls.client_ca.origin.empty();
  // Anyone can sign a certificate of their own that has an allowed name.
  const bool has_idle_sans = sans != nullptr && !tls.VerifiesClients();
  if (has_idle_sans || (has_ca && tls.client_auth == ClientAuth::kNone)) {
    reader.Fail(node, has_idle_sans ? "client_allowed_sans" : "client_ca_file",
                " has no effect unless client certificates are verified; use "
                "client_auth_type: RequireAndVerifyClientCert");
  }
  // The toolkit would trust the system's authorities, and so anyone with a public certificate.
  if (type != nullptr && tls.VerifiesClients() && !has_ca)
    reader.Fail(*type,
                "this client_auth_type needs the CA that signs the clients' certificates; add "
                "client_ca_file");
}

void ReadAlgorithms(YamlReader& reader, const Node& node, TlsConfig& tls) {
  for (const auto& [key, version] : {std::pair{"min_version", &tls.min_minor_version},
                                     {"max_version", &tls.max_minor_version}}) {
    if (const Node* given = FindGiven(node, key))
      *version = static_cast<int>(reader.Choice(*given, key, {"TLS10", "TLS11", "TLS12", "TLS13"}));
  }
  if (tls.min_minor_version > tls.max_minor_version)
    reader.Fail(node, "max_version is below min_version, which is TLS12 unless you set it");
  for (const Node* suite : reader.Items(node.Find("cipher_suites")))
    tls.cipher_suites.push_back({reader.Text(suite), reader.Position(*suite)});
  for (const Node* curve : reader.Items(node.Find("curve_preferences"))) {
    const std::string name = std::array{"P-256", "P-384", "P-521", "X25519"}.at(
        reader.Choice(*curve, "curve", {"CurveP256", "CurveP384", "CurveP521", "X25519"}));
    if (!pmu::Contains(tls.curves, name)) tls.curves.push_back(name);  // OpenSSL refuses a repeat.
  }
  tls.prefers_server_ciphers = reader.Boolean(node.Find("prefer_server_cipher_suites"), true);
}

std::optional<TlsConfig> ReadTls(YamlReader& reader, const Node& node) {
  ExpectToolkitKeys(reader, node,
                    {"cert_file", "key_file", "client_ca_file", "cert", "key", "client_ca",
                     "client_auth_type", "client_allowed_sans", "min_version", "max_version",
                     "cipher_suites", "curve_preferences", "prefer_server_cipher_suites"});
  // Keys without values, as from a template that was not filled in, must not give plain HTTP.
  if (node.entries.empty()) return std::nullopt;
  TlsConfig tls{.certificate = ReadPem(reader, node, "cert"), .key = ReadPem(reader, node, "key")};
  if (tls.certificate.origin.empty()) reader.Required(node, "cert_file", "server.crt");
  if (tls.key.origin.empty()) reader.Required(node, "key_file", "server.key");
  ReadClientAuth(reader, node, tls);
  ReadAlgorithms(reader, node, tls);
  return tls;
}

std::string ReadHeaders(YamlReader& reader, const Node& http) {
  ExpectToolkitKeys(reader, http, {"http2", "headers"});
  // It only offers HTTP/2. A client that is offered none speaks HTTP/1.1.
  reader.Boolean(http.Find("http2"), true);
  const Node* headers = FindGiven(http, "headers");
  if (headers == nullptr) return "";
  ExpectToolkitKeys(reader, *headers,
                    {"Content-Security-Policy", "Strict-Transport-Security",
                     "X-Content-Type-Options", "X-Frame-Options", "X-XSS-Protection"});
  std::string lines;
  for (const auto& [key, value] : headers->entries) {
    if (key->text == "X-Content-Type-Options") reader.Choice(*value, key->text, {"nosniff"});
    if (key->text == "X-Frame-Options") reader.Choice(*value, key->text, {"deny", "sameorigin"});
    std::string text = reader.Text(value.get());
    RE2::GlobalReplace(&text, "[[:cntrl:]]", " ");  // A line break would start another header.
    absl::StrAppend(&lines, key->text, ": ", text, "\r\n");
  }
  return lines;
}

RequestRate ReadRequestRate(YamlReader& reader, const Node& limit) {
  ExpectToolkitKeys(reader, limit, {"interval", "burst"});
  const RequestRate rate{
      .interval = reader.Duration(FindGiven(limit, "interval"), {}, {}),
      .burst = static_cast<int>(reader.Integer(FindGiven(limit, "burst"), 0, 1'000'000'000, 0))};
  if (rate.interval.count() > 0 && rate.burst == 0)
    reader.Fail(limit, "without a burst of 1 or more, rate_limit would refuse every request");
  return rate;
}

std::map<std::string, std::string> ReadUsers(YamlReader& reader, const Node* users) {
  std::map<std::string, std::string> hashes;
  // Neither message quotes the value, which may be a password.
  if (users != nullptr && users->kind != Node::Kind::kMap)
    reader.Fail(*users, "write one \"USER: HASH\" on each line, with a space after the colon");
  for (const auto& [user, value] : reader.Entries(users)) {
    const std::string& hash = hashes[user->text] = reader.Text(value.get());
    if (RE2::FullMatch(hash, R"(\$2[abxy]\$(0[4-9]|[12]\d|3[01])\$[./A-Za-z0-9]{53})")) continue;
    reader.Fail(*value, "the password of ", pmu::Quoted(user->text),
                " is not a bcrypt hash; make one with: htpasswd -nBC 10 USER");
  }
  return hashes;
}

}  // namespace

absl::StatusOr<WebConfig> ParseWebConfig(const std::string& path, const std::string& text) {
  YamlReader reader(path, text);
  const Node& root = reader.root();
  ExpectToolkitKeys(reader, root,
                    {"tls_server_config", "http_server_config", "basic_auth_users", "rate_limit"});
  WebConfig config;
  if (const Node* tls = FindGiven(root, "tls_server_config")) config.tls = ReadTls(reader, *tls);
  if (const Node* http = FindGiven(root, "http_server_config"))
    config.headers = ReadHeaders(reader, *http);
  if (const Node* limit = FindGiven(root, "rate_limit"))
    config.rate = ReadRequestRate(reader, *limit);
  config.password_hashes = ReadUsers(reader, FindGiven(root, "basic_auth_users"));
  PMU_RETURN_IF_ERROR(reader.status());
  return config;
}

}  // namespace exporter
