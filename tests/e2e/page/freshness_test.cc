#include <csignal>
#include <list>

#include "tests/e2e/page/status_page.h"
#include "tests/support/workload.h"

// The page never passes off old figures, or an old configuration, as the present ones.
namespace testing_support {
namespace {

INSTANTIATE_TEST_SUITE_P(Widths, StatusPage,
                         testing::Values(Browser::kDesktopWidth, Browser::kPhoneWidth),
                         testing::PrintToStringParamName());

TEST_P(StatusPage, ShowsARefusedReloadAndThenFollowsTheBundles) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  const auto write_bundle = [&](const std::string& title, const std::string& formula) {
    daemon.AddBundle("mine", absl::StrCat("counters: {ticks: cpu-clock}\nmetrics:\n  own: {title: ",
                                          title, ", formula: ", formula, "}"));
  };
  write_bundle("Old", "999700 + 0 * ticks");
  daemon.Start(absl::StrCat(kEager, "targets: {host: {cpus: all, bundles: [mine, scheduler]}}"));
  Browser& browser = Open(daemon.port);
  EXPECT_TRUE(Shows(".heat", "CPU 0\\s+1M\\b"));
  EXPECT_EQ(browser.Text("#banners"), "");

  write_bundle("New", "7 + 0 * tikcs");
  ASSERT_FALSE(daemon.Reload());
  EXPECT_TRUE(Shows("#refused", "reload at \\d.* was refused.*old files stay in force"));
  EXPECT_TRUE(Shows("#reload-error", "mine.yaml:3:\\d+: .*tikcs"));
  browser.Screenshot("refused");
  const auto reload = Browser::Json::parse(Get(daemon.port, "/api/v1/status").body)["last_reload"];
  EXPECT_EQ(reload["successful"], false);
  EXPECT_NEAR(reload["time"].get<double>(), static_cast<double>(std::time(nullptr)), 170);
  for (const char* table : {"active-bundle", "statistics"})
    EXPECT_THAT(daemon.Command({"show", table}).out,
                testing::ContainsRegex("refused.*\n.*mine.yaml:3:"));

  write_bundle("New", "7 + 0 * ticks");
  ASSERT_TRUE(daemon.Reload());
  EXPECT_TRUE(Shows(".heat", "CPU 0\\s+7\\b"));
  EXPECT_EQ(browser.Text("#banners") + browser.Text("#reload-error"), "");
  EXPECT_EQ(browser.Evaluate("$('select').selectedOptions[0].text"), "New");

  ASSERT_EQ(daemon.Command({"set", "bundle", "page-faults"}).status, 0);
  EXPECT_TRUE(Shows("select", "^Minor/s\\s+Major/s$"));
  EXPECT_TRUE(Shows(".controls", "Minor page faults"));
  EXPECT_TRUE(Shows(".heat", "CPU 0\\s+\\d"));
}

TEST_P(StatusPage, GivesTheTrueSpanAfterAQuietTimeAndThenFreshFigures) {
  SKIP_UNLESS_ROOT();
  Worker worker("once");
  Daemon daemon;
  const auto start = std::chrono::steady_clock::now();
  daemon.Start(absl::StrCat(
      kEager, "window: 1s\ntargets: {own: ", OwnThreads("bundles: page-faults", "once"), "}"));
  worker.Do([] { TouchNewPages(8000); });
  std::this_thread::sleep_for(std::chrono::seconds(8));
  // Live is turned off in the same turn as the first figures are drawn, so that they stay.
  browser_.emplace(
      daemon.port, GetParam(),
      "new MutationObserver(() => { if (document.querySelector('.span') && !window.done) {"
      "window.done = true; document.querySelector('#live').click(); }})"
      ".observe(document, {childList: true, subtree: true})");
  ASSERT_TRUE(Shows("#paused", "Live is off. The figures are from \\d"));
  int span = 0;
  ASSERT_TRUE(RE2::PartialMatch(browser_->Text(".span"), "over the last (\\d+) s. Fresher", &span));
  EXPECT_GE(span, 8);
  EXPECT_LE(std::chrono::seconds(span - 1), std::chrono::steady_clock::now() - start);
  const std::string rate = TextOf(Cell("once", "Minor/s"));
  EXPECT_NEAR(std::stod(rate) * (rate.ends_with('k') ? 1000 : 1) * span, 8000, 600);

  browser_->Click("$('#live')");
  EXPECT_TRUE(Shows(".span", "^over the last [1-6] s$"));
  EXPECT_EQ(TextOf(Cell("once", "Minor/s")), "0");
}

TEST_P(StatusPage, SaysInViewAndInPlainWordsThatTheExporterHangsOrHasEnded) {
  SKIP_UNLESS_ROOT();
  std::list<Worker> workers;
  for (int i = 0; i < 60; ++i) workers.emplace_back(absl::StrCat("worker-", i));
  Daemon daemon;
  daemon.Start(absl::StrCat(
      kEager, "targets: {own: ", OwnThreads("bundles: [scheduler, page-faults]"), "}"));
  Browser& browser = Open(daemon.port);
  ASSERT_TRUE(Shows(".controls", "50 of 6\\d rows"));
  browser.Evaluate("scrollTo(0, document.body.scrollHeight)");

  const std::string looks_old =
      "[$('#bundles td:nth-child(3)'), $('.instances td')].map("
      "e => getComputedStyle(e).color == getComputedStyle($('#host')).color).join()";

  // The page's own clock tells how long it took, which a slow test cannot add to.
  browser.Evaluate(
      "new MutationObserver(() => (window.updatedAt = Date.now())).observe($('#updated'), "
      "{childList: true});"
      "new MutationObserver(() => (window.late ||= Date.now() - updatedAt)).observe($('#fault'), "
      "{childList: true})");
  ASSERT_TRUE(browser.Await("window.updatedAt > 0"));
  daemon.process->Signal(SIGSTOP);
  EXPECT_TRUE(
      Shows("#fault", "^The exporter does not answer.* The figures are from \\d+:\\d\\d:\\d\\d"));
  EXPECT_LT(browser.Evaluate("window.late"), 15'000);
  browser.Evaluate("$('#live').click(); $('#live').click()");
  EXPECT_THAT(browser.Text("#fault"), testing::HasSubstr("does not answer"));
  daemon.process->Signal(SIGCONT);
  EXPECT_TRUE(Shows("#banners", "^$"));
  EXPECT_TRUE(browser.Await(looks_old + " == 'false,false'"));

  daemon.Stop();
  EXPECT_TRUE(
      Shows("#fault", "^The exporter cannot be reached. It may have ended. The figures are from"));
  EXPECT_EQ(browser.Evaluate(looks_old), "true,true");
  EXPECT_EQ(browser.Evaluate("$('.instances').getBoundingClientRect().top < 0"), true);
  EXPECT_TRUE(browser.Await("seen($('#fault')) && seen(" + Heading("Name") + ") && seen(" +
                            Heading("Switches/s") + ")"));
  browser.Screenshot("ended");
}

}  // namespace
}  // namespace testing_support
