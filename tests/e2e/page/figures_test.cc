#include <csignal>

#include "exporter/base/log.h"
#include "tests/e2e/page/status_page.h"
#include "tests/support/cpu_load.h"
#include "tests/support/fake_vpp.h"
#include "tests/support/served_rig.h"
#include "tests/support/workload.h"

// What the page shows for each kind of target.
namespace testing_support {
namespace {

TEST_P(StatusPage, ShowsWorkerLoadProcessesPodsByNameAndMissingInstances) {
  SKIP_UNLESS_ROOT();
  const Worker worker("vpp_wk_0");
  const std::string uid(32, '1');
  const Cgroup node("node");
  const Cgroup pod(node, "pod" + uid);
  const Cgroup service(node, "ssh.service");
  Daemon daemon;
  daemon.dir.Write("var/log/pods/shop_web_" + uid + "/app/0.log", "");
  SegmentGraph graph{.missed = {{0}, {0}}};
  const FakeVpp vpp(daemon.dir / "stats.sock", std::string(1 << 16, '\0'));
  const auto forward = [&] {
    graph.Refresh({{"dpdk-input", 9'000'000, 1'000'000, 5000},
                   {"ip4-input", 9000, 1'000'000, 1'000'000'000},
                   {"ip4-lookup", 9000, 1'000'000, 3'000'000'000}});
    graph.missed[1][0] += 1;
    vpp.Overwrite(SegmentBuilder({"eth0"}, {{0}, {graph.nodes[0].vectors}}, 4, graph).bytes);
  };
  forward();
  daemon.Start(
      absl::StrCat(
          kEager, "targets:\n  router: ",
          OwnThreads("packets: {vpp: {socket: stats.sock}}, bundles: worker-load", "vpp_wk_0"),
          "\n  graph: {nodes: {vpp: {socket: stats.sock}}, bundles: worker-load}",
          "\n  tests: {processes: {pid: ", ::getpid(), "}, bundles: scheduler}",
          "\n  pods: {cgroups: '", node.name, "/*', bundles: page-faults}",
          "\n  capped: {cpus: all, max_instances: 1, bundles: scheduler}",
          "\n  sampled: {regions: {process: '.*'}, max_overhead: 0.2%, bundles: page-faults}",
          "\nprobe_socket: probe.sock"),
      {}, {"--path.rootfs", daemon.dir.path()});
  Browser& browser = Open(daemon.port);
  browser.Evaluate("$('.omissions').open = true");
  EXPECT_TRUE(Shows(".omissions", "No value for Load.*has not yet published"));
  daemon.process->Signal(SIGSTOP);  // A real VPP never changes all of its segment at once.
  forward();
  daemon.process->Signal(SIGCONT);

  EXPECT_TRUE(Shows(".instances", "Load.*vpp_wk_0\\s+\\d+\\.\\d%\\s+111\\s+\\S+\\s+<0.1%"));
  EXPECT_TRUE(Shows(
      "#targets > :nth-child(2)",
      "ip4-lookup\\s+\\S+%\\s+111\\s+[\\d.]+k.*ip4-input\\s+\\S+%\\s+111.*dpdk-input\\s+0.0%"));
  EXPECT_TRUE(Shows("#targets > :nth-child(3)", "by process.*e2e_tests\\s+\\d"));
  EXPECT_TRUE(Shows("#targets > :nth-child(4)",
                    "shop/web\\s+" + pod.name + ".*ssh.service\\s+" + service.name));
  EXPECT_TRUE(Shows("#bundles", absl::StrCat("partial\\s+1 counting, ",
                                             ::sysconf(_SC_NPROCESSORS_ONLN) - 1, " missing")));
  EXPECT_TRUE(Shows("#targets > :nth-child(5)", "\\d instances? missing"));
  const Process example({BuiltProgram("pipeline_example")}, [&] {
    ::setenv("PMU_PROBE_SOCKET", (daemon.dir / "probe.sock").c_str(), 1);
  });
  EXPECT_TRUE(Shows("#targets > :nth-child(6)", "lookup\\s+\\S+\\*.*\\* An estimate: "));
  browser.Screenshot("kinds");
  browser.Evaluate("scrollTo(0, 10000)");
  browser.Screenshot("kinds-below");
}

TEST_P(StatusPage, StaysReadableWith256CpusAnd5000ThreadsInLightAndDark) {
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
      "min_interval: 0s\ntargets: {host: {cpus: all, bundles: inst-and-clock}, app: "
      "{threads: {process: server}, bundles: page-faults}}");
  const ServedRig server(rig, [&](const exporter::HttpRequest& request) {
    rig.kernel.Sleep(std::chrono::milliseconds(request.path.ends_with("status") ? 1 : 0));
  });
  Browser& browser = Open(server.address().port);
  ASSERT_TRUE(browser.Await("$$('polyline').at(-1).points.length >= 2"));
  browser.Click("$('#live')");
  EXPECT_EQ(browser.Evaluate("$$('.heat div').length"), 256);
  EXPECT_EQ(browser.Evaluate("$$('.heat div').some(cell => getComputedStyle(cell).backgroundColor "
                             "== 'rgba(0, 0, 0, 0)')"),
            false);
  EXPECT_TRUE(Shows("#targets", "50 of 5000 rows"));
  std::set<std::string> papers;
  for (const char* scheme : {"light", "dark"}) {
    browser.SetScheme(scheme);
    papers.insert(browser.Evaluate("getComputedStyle(document.body).backgroundColor").dump());
  }
  EXPECT_EQ(papers.size(), 2);
  browser.Screenshot("large");
}

TEST_P(StatusPage, MarksTheVerdictOfTopdownOrSaysWhyThereIsNone) {
  exporter::SetLogLevel(exporter::Level::kError);
  Rig rig("skylake-sp");
  rig.AddThread(50, "app", 51, "stalled", 1);
  rig.AddThread(50, "app", 52, "asleep", -1);
  rig.kernel.per_tick = [](const auto& event) { return event.config == 0x3c ? 1'000'000 : 1000; };
  rig.Configure("targets: {app: {threads: {process: app}, bundles: topdown}}");
  rig.After(1);
  const ServedRig server(rig, [](const exporter::HttpRequest& /*request*/) {});
  Open(server.address().port);
  ASSERT_TRUE(Shows(".instances", "Verdict"));
  EXPECT_EQ(TextOf(Cell("stalled", "Verdict")), "memory bound");
  EXPECT_THAT(browser_->Evaluate(Cell("asleep", "Verdict") + ".firstChild.title").dump(),
              testing::HasSubstr("too short a time"));

  // The legend is only for the rows that are shown.
  EXPECT_THAT(browser_->Text(".legend"), testing::HasSubstr("Click a dash"));
  browser_->Click("$('input[type=search]')");
  browser_->Type("nonesuch");
  EXPECT_EQ(browser_->Text(".legend"), "");
}

TEST_P(StatusPage, NamesTheCulpritOfAWait) {
  SKIP_UNLESS_ROOT();
  const CpuCgroup victim("victim");
  const CpuCgroup hog("hog.service");
  const CpuLoad sleeper(victim, "victim", LastCpu(), [] { ::usleep(1000), SpinFor(0.01); });
  const CpuLoad spinner(hog, "hog", LastCpu());
  Daemon daemon;
  daemon.Start(absl::StrCat(kEager, "targets: {t: {cgroups: '", Cgroup::Prefix(),
                            "*', bundles: [cpu-time, cpu-neighbours]}}"));
  for (const CpuLoad* load : {&sleeper, &spinner}) load->Begin();
  Open(daemon.port);
  EXPECT_TRUE(Shows(".instances", "Culprits.*victim.*hog.service\\S* \\d+%"));
}

}  // namespace
}  // namespace testing_support
