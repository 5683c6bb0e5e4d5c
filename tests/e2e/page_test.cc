#include <gmock/gmock.h>

#include "exporter/base/log.h"
#include "tests/support/browser.h"
#include "tests/support/served_rig.h"
#include "tests/support/subject.h"
#include "tests/support/workload.h"

namespace testing_support {
namespace {

TEST(StatusPage, ShowsARealDaemonAndKeepsNamesAsText) {
  SKIP_UNLESS_ROOT();
  Worker odd("<img src=x>");
  const Worker idle("idle");
  Daemon daemon;
  daemon.Start(absl::StrCat(kEager, RegionsOf("packet-cost"),
                            "  host: {cpus: all, bundles: [core-power, scheduler, page-faults]}\n",
                            "  own: {threads: {pid: ", ::getpid(), "}, bundles: page-faults}"));
  const Process example({BuiltProgram("pipeline_example")}, [&] {
    ::setenv("PMU_PROBE_SOCKET", (daemon.dir / "probe.sock").c_str(), 1);
  });
  odd.Do([] { TouchNewPages(50'000); });
  Browser browser(daemon.port);
  ASSERT_TRUE(browser.Await("$$('.instances').length == 2 && $('polyline').points.length >= 3"));
  EXPECT_EQ(browser.Evaluate("$$('.heat div').length"), ::sysconf(_SC_NPROCESSORS_ONLN));
  EXPECT_THAT(browser.Evaluate("$('#bundles').innerText").dump(),
              testing::ContainsRegex("core-power.*(wrong_cpu|no_pmu|ok)"));
  const std::string first_name = "$$('.instances')[1].tBodies[0].rows[0].cells[0].textContent";
  EXPECT_EQ(browser.Evaluate(first_name), "e2e_tests/<img src=x>");
  EXPECT_EQ(browser.Evaluate("$$('img').length"), 0);
  browser.Screenshot("real");

  EXPECT_EQ(
      browser.Evaluate(
          "const sort = $$('.instances')[1].querySelector('button'); sort.click(); sort.click(); " +
          first_name),
      "e2e_tests/idle");
  EXPECT_EQ(
      browser.Evaluate("$('input[type=search]').value = 'LOOK'; $('input[type=search]').oninput(); "
                       "$('.instances').tBodies[0].rows.length"),
      1);
  EXPECT_THAT(browser
                  .Evaluate("$('select').selectedIndex = 2; $('select').onchange(); "
                            "$('select').parentNode.nextSibling.textContent")
                  .dump(),
              testing::HasSubstr("Minor page faults"));
  EXPECT_THAT(browser.errors, testing::IsEmpty());
  EXPECT_THAT(browser.requests,
              testing::Each(testing::ContainsRegex("^(http://127.0.0.1:|data:)")));
  daemon.Stop();
  EXPECT_TRUE(browser.Await("!$('#fault').hidden"));
}

TEST(StatusPage, StaysReadableWith256CpusAnd5000ThreadsInLightAndDark) {
  exporter::SetLogLevel(exporter::Level::kError);
  Rig rig("large");
  for (int tid = 1000; tid < 6000; ++tid)
    rig.AddThread(50, "server", tid, absl::StrCat("worker-", tid), tid % 256);
  rig.kernel.per_tick = [&](const auto& event) {
    return 100 +
           (event.cpu * 37 + std::max(event.tid, 0) * 11 + rig.kernel.Now().count() / 1'000'000) *
               (event.config + 3) % 190;
  };
  rig.Configure(
      "min_interval: 0s\nwindow: 0s\ntargets: {host: {cpus: all, bundles: inst-and-clock}, app: "
      "{threads: {process: server}, bundles: page-faults}}");
  const ServedRig server(rig, [&](const exporter::HttpRequest& request) {
    rig.kernel.Sleep(std::chrono::milliseconds(request.path.ends_with("status") ? 1 : 0));
  });
  Browser browser(server.address().port);
  ASSERT_TRUE(browser.Await("$('polyline').points.length >= 2"));
  EXPECT_EQ(browser.Evaluate("$$('.heat div').length"), 256);
  EXPECT_EQ(browser.Evaluate("$$('.heat div').some(cell => getComputedStyle(cell).backgroundColor "
                             "== 'rgba(0, 0, 0, 0)')"),
            false);
  EXPECT_THAT(browser.Evaluate("$('#targets').innerText").dump(), testing::HasSubstr("50 of 5000"));
  EXPECT_EQ(browser.Evaluate("document.documentElement.scrollWidth <= innerWidth"), true);
  std::set<std::string> papers;
  for (const char* scheme : {"light", "dark"}) {
    browser.SetScheme(scheme);
    papers.insert(browser.Evaluate("getComputedStyle(document.body).backgroundColor").dump());
    browser.Screenshot(scheme);
  }
  EXPECT_EQ(papers.size(), 2);
}

}  // namespace
}  // namespace testing_support
