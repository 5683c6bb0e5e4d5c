#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "pmu/base/files.h"
#include "tests/support/daemon.h"

namespace testing_support {
namespace {

using testing::HasSubstr;

TEST(Access, IsLimitedToTheAllowedNetworksButForHealthChecks) {
  Daemon closed;
  closed.Start("", {}, {"--web.allow", "10.0.0.0/8", "--web.allow=127.0.0.2"});
  for (const char* path : {"/metrics", "/", "/api/v1/status"})
    EXPECT_EQ(Get(closed.port, path).status, 403);
  EXPECT_EQ(Get(closed.port, "/-/ready").status, 200);
  Daemon open;
  open.Start("", {}, {"--web.allow", "10.0.0.0/8,127.0.0.0/8"});
  EXPECT_EQ(Get(open.port, "/metrics").status, 200);
}

TEST(Access, PointsToTheProxyForWhatCivetwebLacks) {
  const Finished tls = RunExporter({"--web.config.file", "web.yaml"});
  EXPECT_EQ(tls.status, 1);
  EXPECT_THAT(tls.err, HasSubstr("nginx.conf"));
  const Process six(
      {BuiltProgram("pmu_exporter"), "--web.listen-address", "[::1]:0", "--control.socket", ""});
  EXPECT_TRUE(Eventually([&] {
    return testing::Value(
        six.err(),
        testing::ContainsRegex("msg=listening|no IPv6.*nginx.conf|cannot listen.*choose another"));
  }));
}

TEST(Access, ThroughTheShippedProxyTakesAClientCertificate) {
  Daemon daemon;
  daemon.Start("");
  const TempDir dir;
  for (const char* name : {"server", "clients-ca", "stranger"}) {
    ASSERT_EQ(RunToEnd({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:prime256v1", "-nodes", "-subj",
                        absl::StrCat("/CN=", name), "-addext", "subjectAltName=IP:127.0.0.1",
                        "-keyout", dir / name + ".key", "-out", dir / name + ".crt"})
                  .status,
              0);
  }
  const int port = FreePort();
  std::string config =
      "daemon off; master_process off; pid nginx.pid; events {}\nhttp {\naccess_log off;\n";
  for (const char* kind : {"client_body", "proxy", "fastcgi", "uwsgi", "scgi"})
    absl::StrAppend(&config, kind, "_temp_path tmp;\n");
  config += absl::StrReplaceAll(pmu::ReadFile(PMU_SOURCE_DIR "/deploy/proxy/nginx.conf").value(),
                                {{"/etc/pmu_exporter/tls", dir.path()},
                                 {"listen 10443", absl::StrCat("listen 127.0.0.1:", port)},
                                 {"listen [::]", "#"},
                                 {":10180", absl::StrCat(":", daemon.port)}}) +
            "}";
  const Process nginx(
      {"/usr/sbin/nginx", "-p", dir.path(), "-e", "stderr", "-c", dir.Write("nginx.conf", config)});
  const auto fetch = [&](const std::string& client) {
    Arguments curl = {"curl", "-fsS", "--cacert", dir / "server.crt",
                      absl::StrCat("https://127.0.0.1:", port, "/metrics")};
    if (!client.empty())
      curl.insert(curl.end(), {"--cert", dir / client + ".crt", "--key", dir / client + ".key"});
    return RunToEnd(curl);
  };
  ASSERT_TRUE(Eventually([&] { return Scrape(fetch("clients-ca").out).Has("pmu_host_info"); }))
      << nginx.err();
  EXPECT_NE(fetch("").status, 0);
  EXPECT_NE(fetch("stranger").status, 0);
}

}  // namespace
}  // namespace testing_support
