// --web.config.file, against a real Prometheus, curl and node_exporter.

#include <gmock/gmock.h>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "pmu/base/files.h"
#include "re2/re2.h"
#include "tests/support/credentials.h"
#include "tests/support/daemon.h"
#include "tests/support/private_network.h"
#include "tests/support/prometheus.h"

namespace testing_support {
namespace {

using absl::StrCat;
using testing::HasSubstr;

class WebConfig : public testing::Test {
 protected:
  static constexpr const char* kServer = "cert_file: server.crt, key_file: server.key";
  static constexpr const char* kVerify =
      ", client_ca_file: ca.crt, client_auth_type: RequireAndVerifyClientCert";

  WebConfig() {
    for (const char* name : {"ca", "stranger"}) MakeCertificate(dir, name);
    for (const char* name : {"server", "client", "colleague"}) MakeCertificate(dir, name, "ca");
  }

  static std::string Tls(const std::string& more = "") {
    return StrCat("tls_server_config: {", kServer, more, "}\n");
  }
  static std::string User(const std::string& password = "right") {
    return StrCat("basic_auth_users: {prometheus: '", BcryptHash(password), "'}\n");
  }
  std::string WebFlag(const std::string& text) const {
    return "--web.config.file=" + dir.Write("web.yml", text);
  }

  Arguments As(const std::string& client, Arguments more = {}) const {
    more.insert(more.end(), {"--cert", dir / client + ".crt", "--key", dir / client + ".key"});
    return more;
  }

  // The status of /metrics with the headers that the file decides, or "000" if there was no answer.
  std::string Ask(int port, const std::string& scheme, const Arguments& more = {}) const {
    Arguments curl = {"curl",
                      "-s",
                      "--http1.1",
                      "-o",
                      dir / "body",
                      "--cacert",
                      dir / "ca.crt",
                      "-w",
                      "%{http_code}%header{www-authenticate}%header{x-frame-options}"
                      "%header{strict-transport-security}",
                      StrCat(scheme, "://127.0.0.1:", port, "/metrics")};
    curl.insert(curl.end(), more.begin(), more.end());
    return RunToEnd(curl).out;
  }

  const TempDir dir;
};

Arguments NodeExporter(int port, const std::string& web_flag) {
  return {"prometheus-node-exporter", "--collector.disable-defaults", web_flag,
          StrCat("--web.listen-address=127.0.0.1:", port)};
}

TEST_F(WebConfig, PrometheusNeedsTlsItsCertificateAndItsPasswordOnBothFamilies) {
  SKIP_UNLESS_ROOT();
  const PrivateNetwork network;
  const Process daemon({DaemonProgram(), "--control.socket", "", WebFlag(Tls(kVerify) + User())});
  const auto job = [&](const char* name, const char* scheme, const std::string& client,
                       const char* password) {
    return StrCat(
        "- {job_name: ", name, ", scheme: ", scheme, ", tls_config: {ca_file: ", dir / "ca.crt",
        client.empty()
            ? ""
            : StrCat(", cert_file: ", dir / client, ".crt, key_file: ", dir / client, ".key"),
        "}, basic_auth: {username: prometheus, password: ", password,
        "}, static_configs: [{targets: ['127.0.0.1:10180', '[::1]:10180']}]}\n");
  };
  ASSERT_TRUE(Eventually([&] { return absl::StrContains(daemon.err(), "msg=listening"); }));
  Prometheus prometheus;
  prometheus.Start(StrCat(
      "global: {scrape_interval: 3s}\nscrape_configs:\n", job("good", "https", "client", "right"),
      job("no-certificate", "https", "", "right"), job("foreign", "https", "stranger", "right"),
      job("wrong-password", "https", "client", "wrong"), job("plain", "http", "client", "right")));
  ASSERT_TRUE(Eventually([&] { return prometheus.Value("count(up)") == 10; }, 60));
  EXPECT_EQ(prometheus.Value("sum(up{job='good'})"), 2);
  EXPECT_EQ(prometheus.Value("count(pmu_bundle_up{job='good', bundle='scheduler'} == 1)"), 2);
  EXPECT_EQ(prometheus.Value("sum({__name__=~'up|scrape_samples_scraped', job!='good'})"), 0);
  // Each has failed for its own reason, and not by a timeout.
  const std::map<std::string, std::string> reasons = {{"good", "^$"},
                                                      {"no-certificate", "certificate required"},
                                                      {"foreign", "certificate|authority"},
                                                      {"wrong-password", "401"},
                                                      {"plain", "400"}};
  const nlohmann::json targets = prometheus.Api("targets");
  for (const nlohmann::json& target : targets["data"]["activeTargets"])
    EXPECT_THAT(target["lastError"], testing::ContainsRegex(reasons.at(target["scrapePool"])));
}

TEST_F(WebConfig, GivesEachClientTheAnswerThatNodeExporterGives) {
  const std::string pem =
      StrCat(pmu::ReadFile(dir / "server.crt").value(), pmu::ReadFile(dir / "server.key").value());
  dir.Write("both.pem", pem);
  const std::string suite = "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256";
  const std::vector<std::string> files = {
      "",
      User(),
      Tls(),
      "tls_server_config: {cert_file: both.pem, key_file: both.pem}",
      Tls(kVerify) + User(),
      Tls(", client_auth_type: RequestClientCert"),
      Tls(", client_auth_type: RequireAnyClientCert"),
      Tls(", client_ca_file: ca.crt, client_auth_type: VerifyClientCertIfGiven"),
      Tls(", min_version: TLS13"),
      Tls(", max_version: TLS12, cipher_suites: [" + suite + "]"),
      Tls(", curve_preferences: [CurveP256, CurveP256]"),
      Tls() +
          "http_server_config: {http2: true, headers: {X-Frame-Options: deny, "
          "Strict-Transport-Security: max-age=60}}"};
  const Arguments right = {"-u", "prometheus:right"};
  const std::vector<std::pair<std::string, Arguments>> clients = {
      {"http", {}},
      {"http", right},
      {"https", {}},
      {"https", As("client")},
      {"https", As("client", right)},
      {"https", As("client", {"-u", "prometheus:wrong"})},
      {"https", As("client", {"-u", "nobody:right"})},
      {"https", As("stranger", right)},
      {"https", {"--tlsv1.3"}},
      {"https", {"--tls-max", "1.2"}},
      {"https", {"--tls-max", "1.2", "--ciphers", "ECDHE-ECDSA-AES256-GCM-SHA384"}},
      {"https", {"--tls-max", "1.1", "--ciphers", "DEFAULT:@SECLEVEL=0"}},
      {"https", {"--curves", "X25519"}}};
  std::set<std::string> seen;
  for (const std::string& file : files) {
    Daemon ours;
    ours.Start("", {}, {WebFlag(file)});
    const int port = FreePort();
    const Process theirs(NodeExporter(port, WebFlag(file)));
    ASSERT_TRUE(Eventually([&] { return bool{Connect(port)}; })) << theirs.err();
    for (const auto& [scheme, arguments] : clients) {
      const std::string expected = *seen.insert(Ask(port, scheme, arguments)).first;
      EXPECT_EQ(Ask(ours.port, scheme, arguments), expected)
          << file << scheme << " " << absl::StrJoin(arguments, " ");
    }
  }
  EXPECT_THAT(seen, testing::IsSupersetOf({"000", "200", "200denymax-age=60", "400", "401Basic"}));
}

TEST_F(WebConfig, RefusesTheFilesThatNodeExporterRefusesAndSaysWhy) {
  dir.Write("cut.key", pmu::ReadFile(dir / "server.key").value().substr(0, 100));
  dir.Write("cut.crt", pmu::ReadFile(dir / "server.crt").value().substr(0, 300));
  for (const auto& [file, message] : std::vector<std::pair<std::string, std::string>>{
           {"tls_config: {}", "1:1: unknown key \"tls_config\"; did you mean \"tls_server_config"},
           {"x-note: 1", "unknown key \"x-note\""},
           {Tls(", min_versoin: TLS12"), "did you mean \"min_version\""},
           {Tls(", min_version: TLS14"), "unknown min_version \"TLS14\""},
           {Tls(", cipher_suites: [RC4]"), "unknown cipher suite \"RC4\""},
           {Tls(", client_auth_type: Always"), "unknown client_auth_type"},
           {Tls(", client_ca_file: ca.crt"), "has no effect unless"},
           {"tls_server_config: {cert_file: server.crt}", "\"key_file\" is missing"},
           {"tls_server_config: {cert_file: none.crt, key_file: server.key}", "cannot read"},
           {"tls_server_config: {cert_file: cut.crt, key_file: server.key}", "damaged certificate"},
           {"tls_server_config: {cert_file: server.crt, key_file: cut.key}", "damaged key"},
           {"tls_server_config: {cert_file: server.crt, key_file: ca.key}", "does not belong"},
           {"basic_auth_users: {prometheus: in-the-clear}", "is not a bcrypt hash"},
           {"http_server_config: {headers: {Server: x}}", "unknown key \"Server\""}}) {
    SCOPED_TRACE(file);
    EXPECT_EQ(Process(NodeExporter(FreePort(), WebFlag(file))).WaitFor(20), 1);
    for (const Finished& run : {RunExporter({"check", WebFlag(file)}),
                                RunExporter({"--web.listen-address=127.0.0.1:0", WebFlag(file)})}) {
      EXPECT_EQ(run.status, 1);
      EXPECT_THAT(run.err, testing::AllOf(HasSubstr("web.yml:1:"), HasSubstr(message),
                                          testing::Not(HasSubstr("in-the-clear"))));
    }
  }
}

// Debian 12's node_exporter is older than this key.
TEST_F(WebConfig, LimitsTheRateOfAllButHealthChecks) {
  Daemon daemon;
  daemon.Start("", {}, {WebFlag("rate_limit: {interval: 1h, burst: 2}")});
  for (const char* expected : {"200", "200", "429"}) EXPECT_EQ(Ask(daemon.port, "http"), expected);
  EXPECT_EQ(Get(daemon.port, "/-/healthy").status, 200);
}

// node_exporter starts with these, and then admits strangers, or fails every handshake.
TEST_F(WebConfig, RefusesSettingsThatCannotDoWhatTheySay) {
  for (const auto& [file, message] : std::vector<std::pair<std::string, std::string>>{
           {Tls(", client_auth_type: RequireAnyClientCert, client_allowed_sans: [a]"),
            "client_allowed_sans has no effect unless"},
           {"tls_server_config:\n  cert_file:\n  key_file: ''\n", "\"cert_file\" is empty"},
           {"rate_limit: {interval: 1s}", "would refuse every request"},
           {Tls(", client_auth_type: RequireAndVerifyClientCert"), "add client_ca_file"},
           {Tls(", max_version: TLS12, cipher_suites: [TLS_AES_128_GCM_SHA256]"),
            "none of these suites"},
           {Tls(", max_version: TLS12, cipher_suites: [TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256]"),
            "none of these suites"}})
    EXPECT_THAT(RunExporter({"check", WebFlag(file)}).err, HasSubstr(message)) << file;
}

// Debian 12's node_exporter is older than these keys.
TEST_F(WebConfig, TakesInlineCertificatesAndAListOfClientNames) {
  const auto text = [&](const char* name) {
    return nlohmann::json(pmu::ReadFile(dir / name).value()).dump();
  };
  Daemon daemon;
  daemon.Start("", {},
               {WebFlag(StrCat("tls_server_config: {cert: ", text("server.crt"),
                               ", key: ", text("server.key"), ", client_ca: ", text("ca.crt"),
                               ", client_auth_type: RequireAndVerifyClientCert, "
                               "client_allowed_sans: [client, stranger]}"))});
  EXPECT_EQ(Ask(daemon.port, "https", As("client")), "200");
  EXPECT_EQ(Ask(daemon.port, "https", As("colleague")), "000");
  EXPECT_EQ(Ask(daemon.port, "https", As("stranger")), "000");
}

TEST_F(WebConfig, UsesRenewedFilesAtOnceAndOutlivesHalfWrittenOnes) {
  Daemon daemon;
  daemon.Start("", {}, {WebFlag(Tls() + User("first"))});
  const Arguments first = {"-u", "prometheus:first"};
  EXPECT_EQ(Ask(daemon.port, "https", first), "200");

  // The new key comes before its certificate.
  MakeCertificate(dir, "renewed", "stranger");
  std::filesystem::rename(dir / "renewed.key", dir / "server.key");
  EXPECT_EQ(Ask(daemon.port, "https", first), "200");
  daemon.AwaitLog("the old one stays in force.*does not belong");
  const auto is_in_force = [&] {
    return Scrape(pmu::ReadFile(dir / "body").value())
        .Value("pmu_exporter_config_last_reload_successful");
  };
  EXPECT_EQ(is_in_force(), 0);
  EXPECT_THAT(daemon.Command({"show", "active-bundle"}).out, HasSubstr("--web.config.file"));
  std::filesystem::rename(dir / "renewed.crt", dir / "server.crt");
  EXPECT_EQ(Ask(daemon.port, "https", first), "000");
  std::filesystem::rename(dir / "stranger.crt", dir / "ca.crt");
  EXPECT_EQ(Ask(daemon.port, "https", first), "200");
  EXPECT_EQ(is_in_force(), 1);

  for (const std::string& unfinished :
       {std::string(), User("second"), Tls() + "basic_auth_users:\n"}) {
    WebFlag(unfinished);
    EXPECT_EQ(Ask(daemon.port, "https"), "401Basic");
    EXPECT_EQ(Ask(daemon.port, "https", first), "200");
  }
  WebFlag(Tls() + User("second"));
  EXPECT_EQ(Ask(daemon.port, "https", first), "401Basic");
  EXPECT_EQ(Ask(daemon.port, "https", {"-u", "prometheus:second"}), "200");

  WebFlag(Tls());
  EXPECT_EQ(Ask(daemon.port, "https"), "401Basic");
  daemon.AwaitLog("turns passwords off; .* run: pmu_exporter reload");
  EXPECT_EQ(daemon.Command({"reload"}).status, 0);
  EXPECT_EQ(Ask(daemon.port, "https"), "200");
  EXPECT_EQ(is_in_force(), 1);
}

TEST_F(WebConfig, UsesRenewedFilesWhileTheFileItselfIsHeldBack) {
  Daemon daemon;
  daemon.Start("", {}, {WebFlag(Tls(kVerify) + User())});
  const Arguments password = {"-u", "prometheus:right"};
  std::string trusted = "client";
  std::string other = "visitor";
  MakeCertificate(dir, "visitor", "stranger");
  std::filesystem::copy(dir / "ca.crt", dir / "clients.crt");
  WebFlag(absl::StrReplaceAll(Tls(kVerify), {{"ca.crt", "clients.crt"}}) + User());
  for (const auto& [held_back, authority] : {std::pair{Tls(), "stranger.crt"}, {"[", "ca.crt"}}) {
    EXPECT_EQ(Ask(daemon.port, "https", As(trusted, password)), "200");
    WebFlag(held_back);
    EXPECT_EQ(Ask(daemon.port, "https", As(other, password)), "000");
    dir.Write("clients.crt", pmu::ReadFile(dir / authority).value());
    std::swap(trusted, other);
    EXPECT_EQ(Ask(daemon.port, "https", As(other, password)), "000");
    EXPECT_EQ(Ask(daemon.port, "https", As(trusted)), "401Basic");
  }
  daemon.AwaitLog("stops verifying clients, lets in .* and turns passwords off; ");
}

TEST_F(WebConfig, RefusesTheWholeReloadIfItHasAFault) {
  Daemon daemon;
  const std::string targets = "targets: {t: {cpus: 0, bundles: scheduler}}\n";
  daemon.Start(targets + "window: 11s", {}, {WebFlag("")});
  daemon.WriteConfig(targets + "window: 22s");
  for (const auto& [file, message] : {std::pair{Tls(), "turns TLS on"}, {"secret: 1", "secret"}}) {
    WebFlag(file);
    EXPECT_THAT(daemon.Command({"reload"}).err, HasSubstr(message));
    EXPECT_EQ(daemon.Metrics().Value("pmu_window_seconds"), 11);
    EXPECT_THAT(daemon.Command({"show", "active-bundle"}).out, testing::Not(HasSubstr(message)));
  }
  WebFlag("");
  EXPECT_EQ(daemon.Command({"reload"}).status, 0);
  EXPECT_EQ(daemon.Metrics().Value("pmu_window_seconds"), 22);
}

TEST_F(WebConfig, EndsAnOpenConnectionOnlyWhenItsClientIsNoLongerAllowed) {
  const auto trusting = [](const char* authority) {
    return Tls(
        StrCat(", client_auth_type: RequireAndVerifyClientCert, client_ca_file: ", authority));
  };
  dir.Write("both.crt", StrCat(pmu::ReadFile(dir / "ca.crt").value(),
                               pmu::ReadFile(dir / "stranger.crt").value()));
  Daemon daemon;
  daemon.Start("", {}, {WebFlag(trusting("ca.crt"))});
  const Process client(
      As("client", {"curl", "-sN", "--rate", "10/s", "--fail-early", "--cacert", dir / "ca.crt",
                    "-w", "%{stderr}%{http_code}:%{num_connects} ",
                    StrCat("https://127.0.0.1:", daemon.port, "/-/ready?[1-999]")}));
  const auto answers = [&] { return std::ranges::count(client.err(), ' '); };
  ASSERT_TRUE(Eventually([&] { return answers() > 0; }));
  dir.Write("next.yml", trusting("both.crt"));
  std::filesystem::rename(dir / "next.yml", dir / "web.yml");
  daemon.AwaitLog("read the web configuration again");
  const auto before = answers();
  ASSERT_TRUE(Eventually([&] { return answers() > before + 1; }));
  WebFlag(trusting("stranger.crt"));
  ASSERT_TRUE(Eventually([&] { return absl::StrContains(client.err(), "000:"); }));
  EXPECT_THAT(client.err(), testing::MatchesRegex("200:1 (200:0 )+000:.*"));
}

TEST_F(WebConfig, LeavesHealthChecksWithoutAPasswordOrACertificate) {
  for (const std::string& file : {User(), Tls(kVerify) + User()}) {
    Daemon daemon;
    daemon.Start("", {}, {WebFlag(file)});
    const std::string port = StrCat("--port=", daemon.port);
    EXPECT_EQ(daemon.Command({"health", port}).out, "Healthy.\n");
    EXPECT_EQ(daemon.Command({"health", port, "--ready"}).out, "Ready.\n");
    EXPECT_EQ(daemon.Command({"health", StrCat("--port=", FreePort())}).out, "Healthy.\n");
    daemon.Stop();
    EXPECT_EQ(daemon.Command({"health", port}).status, 1);
  }
}

TEST_F(WebConfig, SendsALargeBodyWholeOverTls) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  std::string bundle = "counters: {f: faults}\nmetrics:\n";
  for (int i = 0; i < 200; ++i)
    absl::StrAppend(&bundle, "  m", i, ": {formula: '1', help: ", std::string(1000, 'x'), "}\n");
  daemon.AddBundle("wordy", bundle);
  daemon.Start(
      StrCat("min_interval: 0s\ntargets: {a: {cpus: 0, bundles: wordy}, b: {threads: {pid: ",
             ::getpid(), "}, bundles: wordy}}"),
      {}, {WebFlag(Tls())});
  EXPECT_EQ(Ask(daemon.port, "https", {"--limit-rate", "400K"}), "200");
  const Scrape body(pmu::ReadFile(dir / "body", 1 << 24).value());
  EXPECT_GT(body.text().size(), 400'000);
  EXPECT_TRUE(body.Has("process_max_fds"));
}

}  // namespace
}  // namespace testing_support
