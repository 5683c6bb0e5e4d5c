#include "tests/support/daemon.h"

#include <csignal>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "re2/re2.h"

namespace testing_support {

std::string DaemonProgram() {
  const char* other_build = std::getenv("PMU_EXPORTER_DAEMON");
  return other_build != nullptr ? other_build : BuiltProgram("pmu_exporter");
}

Daemon::Daemon() {
  std::filesystem::create_directory(dir / "bundles");
  std::filesystem::permissions(dir.path(), std::filesystem::perms::all);
}

Daemon::~Daemon() {
  if (process) Stop();
}

std::string Daemon::WriteConfig(const std::string& text) {
  return dir.Write("exporter.yaml", "bundle_dirs: [bundles]\n" + text);
}

void Daemon::Start(const std::string& config, const std::function<void()>& prepare,
                   const Arguments& more) {
  Arguments arguments = {DaemonProgram(), "--web.listen-address", absl::StrCat("127.0.0.1:", port),
                         "--control.socket", dir / "control.sock"};
  if (!config.empty()) arguments.push_back("--config.file=" + WriteConfig(config));
  arguments.insert(arguments.end(), more.begin(), more.end());
  process.emplace(arguments, prepare);
  if (!Eventually(
          [&] { return RE2::PartialMatch(log(), R"(msg=listening address=\S*:(\d+))", &port); })) {
    throw std::runtime_error("the daemon did not start: " + log());
  }
}

void Daemon::Stop() {
  process->Signal(SIGTERM);
  EXPECT_EQ(process->WaitFor(60), 0) << log();
  if (testing::Test::HasFailure()) std::cerr << log().substr(0, 8000) << '\n';
  process.reset();
}

bool Daemon::Reload() {
  const std::size_t before = log().size();
  process->Signal(SIGHUP);
  std::string outcome;
  EXPECT_TRUE(Eventually([&] {
    return RE2::PartialMatch(log().substr(before), "msg=.?(reloaded|reload failed)", &outcome);
  }));
  return outcome == "reloaded";
}

Finished Daemon::Command(Arguments arguments, const std::function<void()>& prepare) const {
  arguments.push_back("--control.socket=" + dir / "control.sock");
  return RunExporter(arguments, prepare);
}

Scrape Daemon::Metrics() const {
  const Reply reply = Get(port, "/metrics");
  EXPECT_EQ(reply.status, 200);
  return Scrape(reply.body);
}

Scrape Daemon::Await(const std::function<bool(const Scrape&)>& condition) const {
  Scrape scrape;
  EXPECT_TRUE(Eventually([&] { return condition(scrape = Metrics()); }))
      << scrape.text().substr(0, 8000);
  return scrape;
}

Scrape Daemon::AwaitStatus(const std::string& target, const std::string& bundle,
                           const std::string& status) const {
  return Await([&](const Scrape& scrape) { return scrape.Status(target, bundle) == status; });
}

Scrape Daemon::AwaitSeries(const std::string& name, const LabelMap& labels) const {
  return Await([&](const Scrape& scrape) { return scrape.Has(name, labels); });
}

void Daemon::AwaitLog(const std::string& pattern) const {
  EXPECT_TRUE(Eventually([&] { return RE2::PartialMatch(log(), pattern); })) << pattern;
}

int Daemon::PerfDescriptors() const {
  int count = 0;
  std::error_code gone;
  for (const auto& entry :
       std::filesystem::directory_iterator(absl::StrCat("/proc/", process->pid(), "/fd"))) {
    if (absl::StrContains(std::filesystem::read_symlink(entry, gone).string(), "perf_event"))
      ++count;
  }
  return count;
}

Finished RunExporter(Arguments arguments, const std::function<void()>& prepare) {
  arguments.insert(arguments.begin(), BuiltProgram("pmu_exporter"));
  return RunToEnd(arguments, prepare);
}

}  // namespace testing_support
