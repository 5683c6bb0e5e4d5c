// What users of other Prometheus exporters expect of this one.

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "pmu/base/files.h"
#include "re2/re2.h"
#include "tests/support/daemon.h"
#include "tests/support/prometheus.h"

namespace testing_support {
namespace {

using absl::StrCat;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

constexpr const char* kTwoTargets =
    "targets: {a: {cpus: 0, bundles: [scheduler, page-faults]}, b: {cpus: 0, bundles: scheduler}}";

TEST(Collect, GivesOnlyTheNamedBundlesAndTargets) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  daemon.Start(kTwoTargets);
  const auto served = [&](const std::string& query) {
    const Scrape scrape(Get(daemon.port, "/metrics?" + query).body);
    std::vector<std::string> pairs;
    for (const auto& [name, bundle] : {std::pair{"pmu_cpu_context_switches_total", "scheduler"},
                                       {"pmu_cpu_minor_faults_total", "page-faults"}}) {
      for (const Scrape::Sample& sample : scrape.Select(name))
        pairs.push_back(StrCat(sample.labels.at("target"), " ", bundle));
    }
    EXPECT_EQ(scrape.Select("pmu_bundle_up").size(), pairs.size());
    return pairs;
  };
  EXPECT_THAT(served("collect[]=scheduler"), UnorderedElementsAre("a scheduler", "b scheduler"));
  EXPECT_THAT(served("collect[]=a"), UnorderedElementsAre("a scheduler", "a page-faults"));
  EXPECT_THAT(served("collect%5B%5D=b&collect[]=page%2dfaults"),
              UnorderedElementsAre("b scheduler", "a page-faults"));
  EXPECT_EQ(served("").size(), 3);
  const Reply mistyped = Get(daemon.port, "/metrics?collect[]=schedular");
  EXPECT_EQ(mistyped.status, 400);
  EXPECT_THAT(mistyped.body, HasSubstr("did you mean \"scheduler\""));
}

TEST(Prometheus, ChoosesBundlesByItsParams) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  daemon.Start(kTwoTargets);
  Prometheus prometheus;
  std::string config = Prometheus::ScrapeConfig(daemon.port);
  RE2::Replace(&config, "job_name: pmu,", "\\0 params: {'collect[]': [page-faults]},");
  prometheus.Start(config);
  ASSERT_TRUE(Eventually([&] { return prometheus.Value("up") == 1; }));
  EXPECT_EQ(prometheus.Value("count(pmu_bundle_up)"), 1);
  EXPECT_EQ(prometheus.Value("pmu_bundle_up{bundle='page-faults'}"), 1);
}

TEST(ProcessMetrics, AgreeWithWhatTheKernelShowsToOthers) {
  Daemon daemon;
  const auto started = static_cast<double>(std::time(nullptr));
  daemon.Start("min_interval: 0s\ntargets: {t: {cpus: 0, bundles: scheduler}}", [] {
    const rlimit limit{700, 700};
    ::setrlimit(RLIMIT_NOFILE, &limit);
  });
  const std::string folder = StrCat("/proc/", daemon.process->pid());
  const auto cpu_seconds = [&] {
    clockid_t clock = 0;
    ::clock_getcpuclockid(daemon.process->pid(), &clock);
    timespec time{};
    ::clock_gettime(clock, &time);
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
  };
  daemon.Metrics();
  const double before = cpu_seconds();
  const Scrape scrape = daemon.Metrics();
  EXPECT_GT(scrape.Value("process_cpu_seconds_total"), before);
  EXPECT_LT(scrape.Value("process_cpu_seconds_total"), cpu_seconds());
  EXPECT_GE(scrape.Value("process_start_time_seconds"), started - 1);
  EXPECT_LE(scrape.Value("process_start_time_seconds"), std::time(nullptr) + 1);
  EXPECT_EQ(scrape.Value("process_max_fds"), 700);
  // The connections of the two scrapes may not be closed yet.
  EXPECT_NEAR(scrape.Value("process_open_fds"), pmu::ListDirectory(folder + "/fd").size(), 2);
  for (const auto& [name, field] : {std::pair{"process_resident_memory_bytes", "VmRSS"},
                                    {"process_virtual_memory_bytes", "VmSize"}}) {
    const double bytes = 1024 * std::stod(pmu::FieldOf(pmu::ReadValue(folder + "/status"), field));
    EXPECT_NEAR(scrape.Value(name), bytes, bytes / 5) << name;
  }
}

// tests/guest/arm/systemd.sh has a real systemd.
TEST(ServiceManager, IsToldOnceTheDaemonIsReady) {
  Daemon daemon;
  const std::string path = daemon.dir / "notify";
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  const pmu::UniqueFd socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ASSERT_EQ(::bind(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
  const auto with_socket = [&] { ::setenv("NOTIFY_SOCKET", path.c_str(), 1); };
  std::array<char, 64> state{};
  const auto is_told = [&] {
    return ::recv(socket.get(), state.data(), state.size() - 1, MSG_DONTWAIT) > 0;
  };
  EXPECT_EQ(RunExporter({"--config.file", "none.yaml"}, with_socket).status, 1);
  EXPECT_FALSE(is_told());
  daemon.Start("", with_socket);
  ASSERT_TRUE(Eventually(is_told));
  EXPECT_STREQ(state.data(), "READY=1");
  EXPECT_EQ(Get(daemon.port, "/-/ready").status, 200);
}

TEST(ManPage, RendersWithoutWarningsAndHasEveryFlag) {
  const TempDir dir;
  const Finished page = RunToEnd({"env", "MANWIDTH=200", "LC_ALL=C", "man", "--warnings", "-l",
                                  dir.Write("page.1", RunExporter({"--help-man"}).out)});
  EXPECT_EQ(page.err, "");
  int flags = 0;
  for (const Arguments& command :
       {Arguments{"--help"}, {"stat", "--help"}, {"show", "event", "--help"}}) {
    const std::string help = RunExporter(command).out;
    re2::StringPiece rest(help);
    for (std::string flag; RE2::FindAndConsume(&rest, R"(\n  (--[\w.-]+))", &flag); ++flags)
      EXPECT_THAT(page.out, HasSubstr(flag));
  }
  EXPECT_GT(flags, 20);
  EXPECT_THAT(page.out, HasSubstr("pmu_exporter show statistics"));
}

TEST(OwnFolder, WorksButIsNotListed) {
  for (const char* flag : {"--help", "--help-man", "--completion-script-bash"}) {
    EXPECT_THAT(
        RunExporter({flag}).out,
        testing::AllOf(HasSubstr("health"), testing::Not(testing::ContainsRegex("own.?-folder"))));
  }
  const TempDir dir;
  const uid_t owner = ::geteuid() == 0 ? 1234 : ::geteuid();
  EXPECT_EQ(RunExporter({"own-folder", StrCat(owner), dir.path()}).status, 0);
  EXPECT_EQ(RunToEnd({"stat", "-c", "%u", dir.path()}).out, StrCat(owner, "\n"));
}

TEST(Completion, OffersCommandsFlagsAndValues) {
  const TempDir dir;
  const std::string script = dir.Write("script", RunExporter({"--completion-script-bash"}).out);
  const auto offers = [&](const std::string& words) -> std::vector<std::string> {
    const std::string steps =
        StrCat("source ", script, "; COMP_WORDS=(pmu_exporter ", words,
               "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _pmu_exporter; echo \"${COMPREPLY[@]}\"");
    return absl::StrSplit(RunToEnd({"bash", "-c", steps}).out, absl::ByAnyChar(" \n"),
                          absl::SkipEmpty());
  };
  EXPECT_THAT(offers("st"), UnorderedElementsAre("stat", "start", "stop"));
  EXPECT_THAT(offers("show s"), UnorderedElementsAre("source", "statistics"));
  EXPECT_THAT(offers("--web.l"), UnorderedElementsAre("--web.listen-address"));
  EXPECT_THAT(offers("show statistics --w"), UnorderedElementsAre("--watch"));
  EXPECT_THAT(offers("--config.file st"), testing::IsEmpty());
  EXPECT_THAT(offers("--log.level = d"), UnorderedElementsAre("debug"));
  EXPECT_THAT(offers("stat -- ls --b"), testing::IsEmpty());
}

// zsh completes only at a terminal, so its own module plays one.
TEST(Completion, WorksInZsh) {
  const TempDir dir;
  dir.Write("script", RunExporter({"--completion-script-zsh"}).out);
  dir.Write("mine.yaml", "");
  const std::string steps = R"(zmodload zsh/zpty; zpty shell zsh -f -i
zpty -w shell 'autoload -U compinit; compinit -D; source script; pmu_exporter() { echo "got<$*>" }'
zpty -w shell $'pmu_exporter sho\tbun\t--conf\tmi\t'
zpty -r shell text '*got<s*>*'; print -r -- $text)";
  EXPECT_THAT(RunToEnd({"env", "-C", dir.path(), "timeout", "30", "zsh", "-fc", steps}).out,
              HasSubstr("got<show bundle --config.file mine.yaml>"));
}

}  // namespace
}  // namespace testing_support
