#include <gmock/gmock.h>

#include <csignal>

#include "exporter/base/json.h"
#include "tests/support/cpu_load.h"
#include "tests/support/daemon.h"

// What needs no PMU. The x86 guest has the tree.
namespace testing_support {
namespace {

using exporter::Json;
using testing::ContainsRegex;
using testing::HasSubstr;

TEST(Explain, TellsAWaitingCommandSoFirstAndExitsAsItDoes) {
  SKIP_UNLESS_ROOT();
  const CpuCgroup cgroup("both");
  const CpuLoad hog(cgroup, "hog", LastCpu());
  hog.Begin();
  const Finished run =
      RunExporter({"explain", "--", "timeout", "0.5", "sh", "-c", "while :; do :; done"},
                  [&] { PinTo(LastCpu()), cgroup.TakeCaller(); });
  EXPECT_EQ(run.status, 124);
  EXPECT_THAT(run.out, ContainsRegex("^timeout, using [0-9.]+ CPUs\nCause: waits_for_cpu, [0-9.]+% "
                                     "[^\n]*\nRemedy: Give it CPUs"));
}

TEST(Explain, TellsACommandWhoseProcessesShareALimitThatItIsThrottled) {
  SKIP_UNLESS_ROOT();
  const CpuCgroup cgroup("capped");
  cgroup.LimitTo(0.1);
  const std::string loop = "timeout 1.5 sh -c 'while :; do :; done'";
  const std::string script = absl::StrCat("echo $$ >", cgroup.cpu_folder(), "/cgroup.procs; ", loop,
                                          " & ", loop, "; wait");
  EXPECT_THAT(RunExporter({"explain", "--", "sh", "-c", script}).out,
              HasSubstr("\nCause: throttled"));
}

TEST(Explain, TellsEachPodWhatItLacksWithTheBusiestFirst) {
  SKIP_UNLESS_ROOT();
  const CpuCgroup capped("capped");
  const CpuCgroup busy("busy");
  const CpuCgroup idle("idle");
  capped.LimitTo(0.05);
  const CpuLoad slow(capped, "slow", LastCpu());
  const CpuLoad first(busy, "first", 0);
  const CpuLoad second(busy, "second", 0);
  Daemon daemon;
  daemon.Start(
      absl::StrCat("targets: {t: {cgroups: '", Cgroup::Prefix(), "*', bundles: page-faults}}"));
  for (const CpuLoad* load : {&slow, &first, &second}) load->Begin();
  const Finished run = daemon.Command({"explain", "--target", "t", "--json", "--duration", "1s"});
  const Json verdicts = Json::parse(run.out);
  ASSERT_EQ(verdicts.size(), 3) << run.out << run.err;
  EXPECT_EQ(verdicts[0]["name"], busy.name);
  EXPECT_EQ(verdicts[0]["first"], Json({"waits_for_cpu"}));
  EXPECT_EQ(verdicts[1]["first"].at(0), "throttled");
  EXPECT_EQ(verdicts[2]["first"], Json::array());
}

TEST(Explain, AndRecordLeaveTheDaemonAsItWasHoweverTheyEnd) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  daemon.AddBundle("own",
                   "counters: {f: minor-faults, c: cpu-clock}\nmetrics: {m: f / c}\n"
                   "categories: {faulting: {metric: m, threshold: 1%}}");
  daemon.Start(absl::StrCat(kEager, "targets: {t: {cpus: 0, bundles: scheduler}}"));
  const int descriptors = daemon.PerfDescriptors();
  const std::string active = daemon.Command({"show", "active-bundle"}).out;
  for (const int signal : {SIGINT, SIGKILL}) {
    for (Arguments arguments :
         {Arguments{"explain"}, {"record", "--bundle=own", "-o", daemon.dir / "r"}}) {
      arguments.insert(arguments.begin(), DaemonProgram());
      arguments.insert(arguments.end(), {"--target=t", "--duration=1h",
                                         "--control.socket=" + daemon.dir / "control.sock"});
      Process client(arguments, [] { std::signal(SIGINT, SIG_DFL); });
      ASSERT_TRUE(Eventually([&] { return daemon.PerfDescriptors() > descriptors; }));
      EXPECT_EQ(daemon.Command({"show", "active-bundle"}).out, active);
      EXPECT_THAT(daemon.Metrics().text(), testing::Not(HasSubstr("\"own")));
      client.Signal(signal);
      client.Wait();
      EXPECT_TRUE(Eventually([&] { return daemon.PerfDescriptors() == descriptors; }));
    }
  }
  EXPECT_EQ(::access((daemon.dir / "r").c_str(), F_OK), -1);
  EXPECT_EQ(daemon.Metrics().Sum("pmu_exporter_gaps_total"), 0);
}

// The tree is of software events, so that it counts here.
TEST(Explain, GoesDownAUsersTreeOnAProcessAndOnItsRegions) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  const std::string counters = "counters: {c: task-clock}\nmetrics: {m: c / c / 2}\ncategories:\n";
  daemon.AddBundle("topdown", counters + "  top: {metric: m, threshold: 10%}");
  daemon.AddBundle("below",
                   counters + "  deep: {metric: m, parent: top, threshold: 10%, sample: cs}");
  daemon.Start(absl::StrCat(kEager,
                            "probe_socket: probe.sock\ntargets: {t: {regions: {process: "
                            "pipeline_exampl}, max_overhead: 100%, bundles: page-faults}}"));
  const Process program({BuiltProgram("pipeline_example")}, [&] {
    ::setenv("PMU_PROBE_SOCKET", (daemon.dir / "probe.sock").c_str(), 1);
  });
  daemon.AwaitStatus("t", "page-faults", "ok");
  const std::string pid = std::to_string(program.pid());
  EXPECT_THAT(RunExporter({"explain", "--pid", pid, "--duration=300ms", "--bundle",
                           daemon.dir / "bundles/topdown.yaml", "--bundle",
                           daemon.dir / "bundles/below.yaml"})
                  .out,
              ContainsRegex("deep, 50.0%.*\nFind the code: perf record -e cs -p " + pid));
  const Json regions =
      Json::parse(daemon.Command({"explain", "--target=t", "--duration=300ms", "--json"}).out);
  EXPECT_EQ(regions.size(), 3);
  EXPECT_EQ(regions[0]["path"], Json({"top", "deep"})) << regions;
  // The thread is looked up by a command within the line.
  const std::string locate = regions[0]["locate"];
  const std::size_t start = locate.find("-t ") + 3;
  const Finished thread = RunToEnd(
      {"sh", "-c", "cat /proc/" + locate.substr(start, locate.rfind(" -- ") - start) + "/comm"});
  EXPECT_EQ(thread.out, "worker-0\n") << locate;
}

TEST(Explain, NamesWhatIsWrongWithItsArguments) {
  const TempDir dir;
  const std::string orphan = dir.Write("b.yaml",
                                       "counters: {c: cs}\nmetrics: {m: c}\ncategories: {a: "
                                       "{metric: m, parent: memroy_bound, threshold: 1%}}");
  const std::string loop = dir.Write(
      "loop.yaml",
      "counters: {c: cs}\nmetrics: {m: c}\ncategories:\n"
      "  a: {metric: m, parent: b, threshold: 1%}\n  b: {metric: m, parent: a, threshold: 1%}");
  for (const auto& [arguments, message] : std::vector<std::pair<Arguments, std::string>>{
           {{"explain"}, "name one thing"},
           {{"explain", "--bundle", loop, "--", "/none"}, "a loop lies above"},
           {{"explain", "--pid", "1", "--", "true"}, "name one thing"},
           {{"explain", "--pid", "4194305"}, "no process has the id"},
           {{"explain", "--pid", "1", "--duration", "5"}, "like 30s"},
           {{"explain", "--bundle", orphan, "--", "/none"},
            "no bundle has its parent \"memroy_bound\""}}) {
    const Finished run = RunExporter(arguments);
    EXPECT_NE(run.status, 0);
    EXPECT_THAT(run.err, HasSubstr(message));
  }
}

}  // namespace
}  // namespace testing_support
