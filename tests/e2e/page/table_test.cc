#include <csignal>
#include <list>

#include "exporter/base/log.h"
#include "tests/e2e/page/status_page.h"
#include "tests/support/served_rig.h"
#include "tests/support/subject.h"
#include "tests/support/workload.h"

// Reading, sorting, filtering and copying from a table of a real daemon.
namespace testing_support {
namespace {

using testing::HasSubstr;
using Key = Browser::Key;

TEST_P(StatusPage, KeepsNamesInViewAndGivesEachReasonALineOfItsOwn) {
  SKIP_UNLESS_ROOT();
  const Worker worker("wide");
  Daemon daemon;
  std::string metrics;
  for (int i = 0; i < 30; ++i) absl::StrAppend(&metrics, "  column_", i, ": 1234 + ticks\n");
  daemon.AddBundle("wide", "counters: {ticks: task-clock}\nmetrics:\n" + metrics);
  daemon.Start(absl::StrCat(kEager, RegionsOf("packet-cost"),
                            "  own: ", OwnThreads("bundles: wide", "wide")));
  Browser& browser = Open(daemon.port);
  EXPECT_TRUE(
      Shows("#bundles", "no_match.*PMU_PROBE_SOCKET=" + RE2::QuoteMeta(daemon.dir / "probe.sock")));
  EXPECT_GT(browser.Evaluate("$('#bundles td:last-child').offsetWidth"), 340);
  EXPECT_TRUE(Shows("#targets", "Nothing counts here now.*Column 29"));

  EXPECT_THAT(browser.Text(".wide"), HasSubstr("Scroll sideways for more columns"));
  EXPECT_EQ(browser.Evaluate("$$('.continues').length"), 1);
  if (GetParam() == Browser::kPhoneWidth) {
    EXPECT_LT(browser.Evaluate("$('.wide thead').offsetHeight"), 40);
  }

  browser.Evaluate(Cell("wide", "Column 29") + ".scrollIntoView({block: 'center', inline: 'end'})");
  EXPECT_EQ(browser.Evaluate("seen(" + Cell("wide", "Column 0") + ")"), false);
  EXPECT_EQ(browser.Evaluate("seen(" + Cell("wide", "Column 29") + ") && seen(" +
                             Cell("wide", "Name") + ")"),
            true);
  browser.Screenshot("wide");
  browser.Evaluate("$('.wide .scroller').scrollLeft = 1e6");
  EXPECT_TRUE(browser.Await("$('.continues') === null"));

  browser.Evaluate(Heading("Column 29") + ".firstChild.focus()");
  for (int column = 28; column >= 0; --column) {
    browser.Press(Key::kShiftTab);
    EXPECT_EQ(browser.Evaluate("document.activeElement.getBoundingClientRect().left + 1 >= " +
                               Heading("Name") + ".getBoundingClientRect().right"),
              true)
        << column;
  }
  EXPECT_THAT(browser.Text("#explanation"), testing::ContainsRegex("^Column 0: .*1234 . ticks"));
  browser.Press(Key::kEscape);
  EXPECT_EQ(browser.Text("#explanation"), "");
  browser.Click(Heading("Column 1") + ".firstChild");
  EXPECT_THAT(browser.Text("#explanation"), HasSubstr("Column 1: "));
}

TEST_P(StatusPage, KeepsAColumnItsSortAndTheFocusWhileTheTrafficPauses) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  daemon.Start(absl::StrCat(kEager, "window: 500ms\n", RegionsOf("scheduler, packet-cost")));
  const Process example({BuiltProgram("pipeline_example")}, [&] {
    ::setenv("PMU_PROBE_SOCKET", (daemon.dir / "probe.sock").c_str(), 1);
  });
  Browser& browser = Open(daemon.port);
  ASSERT_TRUE(Shows(".instances", "CPU s/Packet.*lookup"));
  browser.Click(Heading("CPU s/Packet") + ".firstChild");
  example.Signal(SIGSTOP);

  const std::string cell = Cell("lookup", "CPU s/Packet");
  ASSERT_TRUE(browser.Await(cell + ".innerText == '–'"));
  EXPECT_EQ(browser.Evaluate(Heading("CPU s/Packet") + ".ariaSort"), "descending");
  EXPECT_EQ(browser.Evaluate("document.activeElement.textContent"), "CPU s/Packet");
  EXPECT_THAT(browser.Text(".legend"), HasSubstr("Click a dash"));
  browser.Click(cell + ".firstChild");
  EXPECT_THAT(browser.Text("#explanation"),
              HasSubstr("lookup has no value. No packet was handled"));
  EXPECT_EQ(browser.Evaluate("seen($('#explanation'))"), true);
  browser.Screenshot("paused");
  example.Signal(SIGCONT);
  EXPECT_TRUE(browser.Await("/^\\d/.test(" + cell + ".innerText)"));
  EXPECT_EQ(browser.Text("#explanation"), "");
  EXPECT_EQ(browser.Evaluate("document.activeElement === " + cell), true);
}

TEST_P(StatusPage, SaysWhyAMetricHasNoColumnAndKeepsNamesApartAndAsText) {
  SKIP_UNLESS_ROOT();
  const Worker odd("<img src=x>");
  const Worker hebrew("שלום");
  const std::array<Worker, 2> twins = {Worker("twin"), Worker("twin")};
  Daemon daemon;
  daemon.AddBundle(
      "mine", R"(counters: {clock: task-clock, absent: {event: nonesuch/event=1/, optional: true}}
metrics: {divided: clock / 0, lost: absent / seconds, switching: {title: Switches/s, formula: 0 * clock}})");
  daemon.Start(absl::StrCat(
      kEager, "targets:\n  own: ", OwnThreads("bundles: [packet-cost, mine, scheduler]"),
      "\n  apart: ", OwnThreads("by: tid, bundles: page-faults", "שלום")));
  Browser& browser = Open(daemon.port);
  EXPECT_TRUE(Shows(".omissions", "^Not shown: [^:]*Divided[^:]*$"));
  browser.Click("$('.omissions summary')");
  EXPECT_TRUE(Shows(".omissions", "No value for CPU s/Packet[^\n]*: [^\n]*no packet source"));
  EXPECT_TRUE(Shows(".omissions", "No value for Divided: A divisor in the formula was zero"));
  EXPECT_TRUE(Shows(".omissions", "No value for Lost: absent is left out"));
  EXPECT_EQ(TextOf(Cell("twin", "Switches/s (mine)")), "0");
  EXPECT_EQ(TextOf(Cell("twin", "Switches/s (scheduler)")), "0");
  EXPECT_EQ(TextOf(Cell("twin", "Name")), "e2e_tests/twinsum of 2 threads");
  EXPECT_EQ(TextOf(Cell("<img", "Name")), "e2e_tests/<img src=x>");
  EXPECT_EQ(browser.Evaluate("$$('img').length"), 0);
  EXPECT_EQ(browser.Evaluate(
                "const [name, , tid] = [...$$('.instances')[1].querySelectorAll('bdi')].slice(2);"
                "name.textContent == 'שלום' && (middle(name)[0] < middle(tid)[0] || "
                "middle(name)[1] + 5 < middle(tid)[1])"),
            true);
  browser.Screenshot("reasons");

  browser.Click("$('input[type=search]')");
  browser.Type(" TWIN ");
  EXPECT_THAT(browser.Text(".controls"), HasSubstr("1 of 1 row"));
}

TEST_P(StatusPage, KeepsTheViewMetricFilterAndSortAcrossAReload) {
  exporter::SetLogLevel(exporter::Level::kError);
  Rig rig("skylake-sp");
  rig.Configure("targets: {host: {cpus: 0-1, bundles: page-faults}}");
  rig.After(1);
  const ServedRig server(rig, [](const exporter::HttpRequest& /*request*/) {});
  Browser& browser = Open(server.address().port);
  browser.Evaluate("$('select').selectedIndex = 1; $('select').dispatchEvent(new Event('change'))");
  browser.Click("$('.heading input')");
  browser.Click("$('input[type=search]')");
  browser.Type("cpu 1");
  browser.Click(Heading("Name") + ".firstChild");

  ReloadPage();
  EXPECT_EQ(browser.Evaluate(Heading("Name") + ".ariaSort"), "ascending");
  EXPECT_THAT(browser.Text("#targets"), HasSubstr("1 of 1 row"));
  EXPECT_EQ(browser.Evaluate("$('select').selectedOptions[0].text"), "Major/s");
}

TEST_P(StatusPage, KeepsASelectedNameWhileItsFiguresAndRankChange) {
  SKIP_UNLESS_ROOT();
  Worker first("chosen1");
  Worker second("chosen2");
  Daemon daemon;
  daemon.Start(absl::StrCat(
      kEager, "window: 1h\ntargets: {own: ", OwnThreads("bundles: page-faults", "chosen."), "}"));
  first.Do([] { TouchNewPages(100); });
  Browser& browser = Open(daemon.port);
  ASSERT_TRUE(Shows(".instances", "chosen1.*chosen2\\s+0\\s"));
  browser.Click(Cell("chosen2", "Name") + ".firstChild.lastChild", /*clicks=*/2);
  ASSERT_EQ(browser.Evaluate("getSelection().toString()"), "chosen2");

  second.Do([] { TouchNewPages(10'000); });
  EXPECT_TRUE(Shows(".instances", "chosen1.*chosen2\\s+[1-9]"));
  EXPECT_EQ(browser.Evaluate("getSelection().toString()"), "chosen2");
  browser.Click("$('h1')");
  EXPECT_TRUE(Shows(".instances", "chosen2.*chosen1"));
  EXPECT_EQ(browser.Text(".held"), "");
  browser.Click(Heading("Name") + ".firstChild");
  EXPECT_TRUE(Shows(".instances", "chosen1.*chosen2"));

  browser.Click(Cell("chosen2", "Name") + ".firstChild.lastChild", /*clicks=*/2);
  ASSERT_EQ(daemon.Command({"stop"}).status, 0);
  EXPECT_TRUE(Shows(".instances", "chosen2\\s*no longer reported"));
}

TEST_P(StatusPage, KeepsItsPlaceWhileRowsMoveOrMoreAreShown) {
  SKIP_UNLESS_ROOT();
  std::list<Worker> workers;
  for (int i = 0; i < 52; ++i) workers.emplace_back(absl::StrCat("moving-", i));
  Daemon daemon;
  daemon.Start(absl::StrCat(
      kEager, "window: 1h\ntargets: {own: ", OwnThreads("bundles: page-faults", "moving.*"), "}"));
  Browser& browser = Open(daemon.port);
  ASSERT_TRUE(Shows("#targets", "50 of 52 rows"));
  browser.Evaluate("scrollTo(0, 500); requestAnimationFrame(() => (window.isDrawn = true))");
  ASSERT_TRUE(browser.Await("window.isDrawn"));
  workers.back().Do([] { TouchNewPages(1000); });
  EXPECT_TRUE(Shows(".instances tbody", "^e2e_tests/moving-51"));
  EXPECT_EQ(browser.Evaluate("scrollY"), 500);

  browser.Evaluate("$$('button').find(b => b.textContent == 'Show more').focus()");
  browser.Press(Key::kEnter);
  EXPECT_EQ(browser.Evaluate("document.activeElement === $('.instances tbody').rows[50].cells[0]"),
            true);
  // The focus now holds the order, as a selection does.
  EXPECT_TRUE(Shows(".held", "order held"));
  EXPECT_EQ(browser.Evaluate("!seen($('.controls .note')) && seen($('.held'))"), true);
  browser.Screenshot("held");
}

TEST_P(StatusPage, FiltersCgroupsByNameOrByPathAndUnfoldsAPathByKeyboard) {
  SKIP_UNLESS_ROOT();
  const Cgroup node("kubepods");
  const Cgroup proxy(node, "kube-proxy.service");
  const Cgroup web(node, "web.service");
  Daemon daemon;
  daemon.Start(
      absl::StrCat(kEager, "targets: {t: {cgroups: '", node.name, "/*', bundles: page-faults}}"));
  Browser& browser = Open(daemon.port);
  ASSERT_TRUE(Shows(".instances", "kube-proxy.*web|web.*kube-proxy"));
  browser.Click("$('input[type=search]')");
  browser.Type("/kube");
  EXPECT_THAT(browser.Text(".controls"), HasSubstr("2 of 2 rows"));
  browser.Evaluate("document.activeElement.select()");
  browser.Type("kube");
  EXPECT_THAT(browser.Text(".controls"), HasSubstr("1 of 1 row"));

  browser.Evaluate("$$('.instances th button').at(-1).focus()");
  browser.Press(Key::kTab);
  EXPECT_EQ(TextOf("document.activeElement"), proxy.name);
  EXPECT_EQ(browser.Evaluate("(e => e.scrollWidth <= e.clientWidth)(document.activeElement)"),
            true);
}

}  // namespace
}  // namespace testing_support
