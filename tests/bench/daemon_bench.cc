// The real daemon, beside node_exporter and beside the bare system calls. It needs root. Arguments
// choose among the benchmarks.

#include <linux/perf_event.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>

#include <list>

#include "exporter/base/ticker.h"
#include "pmu/events/tracepoints.h"
#include "pmu/perf/group.h"
#include "re2/re2.h"
#include "tests/bench/measure.h"
#include "tests/support/credentials.h"
#include "tests/support/crowd.h"
#include "tests/support/fake_dpdk.h"
#include "tests/support/fake_vpp.h"
#include "tests/support/interrupts.h"
#include "tests/support/prometheus.h"

namespace testing_support {
namespace {

using absl::PrintF;
using absl::StrCat;

// Of the scheduler, the block layer and file systems.
std::vector<std::string> Tracepoints() {
  // node_exporter looks for them under debugfs alone.
  ::unshare(CLONE_NEWNS);
  ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr);
  ::mount("nodev", "/sys/kernel/debug", "debugfs", 0, nullptr);
  ::mount("nodev", "/sys/kernel/debug/tracing", "tracefs", 0, nullptr);
  std::vector<std::string> names = pmu::ListTracepoints(pmu::FindTracepointDirectory({}).value());
  std::erase_if(names, [](const std::string& name) {
    return !RE2::PartialMatch(name, "^(sched|block|ext4|jbd2|xfs|btrfs|iomap|filemap|writeback):");
  });
  std::stable_partition(names.begin(), names.end(),
                        [](const auto& name) { return name.starts_with("sched:"); });
  names.resize(250);
  return names;
}

double SlowestScrape(int port, double seconds, const std::string& headers = "") {
  double slowest = 0;
  for (const double end = SecondsOf(CLOCK_MONOTONIC) + seconds; SecondsOf(CLOCK_MONOTONIC) < end;
       ::usleep(10'000)) {
    const double start = SecondsOf(CLOCK_MONOTONIC);
    if (Request(port, "GET", "/metrics", headers).status != 200)
      throw std::runtime_error("a scrape failed");
    slowest = std::max(slowest, SecondsOf(CLOCK_MONOTONIC) - start);
  }
  return slowest;
}

void BesideNodeExporter() {
  const int port = FreePort();
  Arguments theirs = {"prometheus-node-exporter", "--collector.disable-defaults",
                      "--collector.perf", "--web.disable-exporter-metrics",
                      StrCat("--web.listen-address=127.0.0.1:", port)};
  std::string bundle = "counters:\n";
  for (const std::string& name : Tracepoints()) {
    absl::StrAppend(&bundle, "  tracepoint", theirs.size(), ": '", name, "'\n");
    theirs.push_back("--collector.perf.tracepoint=" + name);
  }
  Daemon daemon;
  daemon.AddBundle("many", bundle);
  daemon.Start("min_interval: 0s\ntargets: {host: {cpus: all, bundles: many}}");
  std::optional<Process> node(theirs);
  Eventually([&] { return Get(port, "/metrics").status == 200; });
  PrintF("250 tracepoints: %d series here, %d in node_exporter\n",
         daemon.Metrics().samples().size(), Scrape(Get(port, "/metrics").body).samples().size());
  for (const bool gzip : {false, true}) {
    std::array<std::vector<double>, 2> costs;
    for (int round = 0; round < 9; ++round) {
      costs[0].push_back(ScrapeCost(*daemon.process, daemon.port, 200, gzip));
      costs[1].push_back(ScrapeCost(*node, port, 200, gzip));
    }
    PrintF("  %s: %.0f us a scrape against %.0f us, %.1f times less\n", gzip ? "gzip" : "plain",
           Median(costs[0]) * 1e6, Median(costs[1]) * 1e6, Median(costs[1]) / Median(costs[0]));
  }
  PrintF("  memory: %.1f MB against %.1f MB, %.2f of it\n", Megabytes(*daemon.process),
         Megabytes(*node), Megabytes(*daemon.process) / Megabytes(*node));
  node.reset();
  daemon.WriteConfig("min_interval: 0s\ntargets: {host: {cpus: all, bundles: scheduler}}");
  daemon.process->Signal(SIGHUP);
  PrintF("  slowest scrape while a reload closes them: %.1f ms\n",
         SlowestScrape(daemon.port, 5) * 1e3);
}

void Interrupts() {
  BusyCpu busy;
  const std::string config =
      "min_interval: 0s\ntargets: {host: {cpus: all, bundles: [inst-and-clock, core-power, "
      "scheduler, page-faults]";
  Daemon daemon;
  daemon.Start(config + "}}", BusyCpu::KeepAway);
  const double per_scrape = busy.InterruptsPerScrape(daemon.port, 1000);
  const double between = busy.InterruptsDuring([] { ::sleep(10); });
  // The rest of the host sends a few, too.
  daemon.process->Signal(SIGSTOP);
  const double background = busy.InterruptsDuring([] { ::sleep(10); });
  daemon.process->Signal(SIGCONT);
  daemon.WriteConfig(StrCat(config, ", exclude_cpus: ", busy.cpu, "}}"));
  daemon.Reload();
  PrintF(
      "interrupts of a busy CPU: %.3f a scrape, %.0f in 10 s without one and %.0f with the "
      "daemon stopped, %.3f a scrape when excluded\n",
      per_scrape, between, background, busy.InterruptsPerScrape(daemon.port, 1000));
}

void Idle() {
  Daemon daemon;
  daemon.Start("");
  const double percent = IdlePercent(daemon);
  PrintF("idle, default configuration: %.4f%% of a CPU, %.1f MB\n", percent,
         Megabytes(*daemon.process));
}

pmu::Group OpenOn(const Worker& worker, const std::vector<pmu::Event>& events) {
  auto group =
      std::get<pmu::Group>(pmu::Group::Open(pmu::RealKernel(), events, {.pid = worker.tid()}));
  group.Enable();
  return group;
}

double CostOfBareReads(std::vector<pmu::Group>& groups, int rounds) {
  const double before = SecondsOf(CLOCK_THREAD_CPUTIME_ID);
  for (int i = 0; i < rounds; ++i) std::ranges::for_each(groups, &pmu::Group::Read);
  return (SecondsOf(CLOCK_THREAD_CPUTIME_ID) - before) / rounds;
}

void ThousandThreads() {
  std::list<Worker> workers;
  std::vector<pmu::Group> groups;
  std::vector<pmu::Event> events(6, pmu::DummyEvent(pmu::Modes::kBoth));
  for (std::size_t i = 0; i < events.size(); ++i) events[i].code[0] = 1 + i;  // The six below.
  while (workers.size() < 1000)
    groups.push_back(OpenOn(workers.emplace_back(StrCat("bench-", workers.size())), events));
  Daemon daemon;
  daemon.AddBundle("six",
                   "counters: {time: task-clock, faults: faults, switches: cs, moves: migrations, "
                   "minor: minor-faults, major: major-faults}");
  daemon.Start("min_interval: 0s\ntargets: {t: {threads: {thread: 'bench-.*'}, bundles: six}}");
  for (Worker& worker : workers) worker.Do([] { TouchNewPages(20); });
  std::array<std::vector<double>, 2> costs;
  for (int round = 0; round < 9; ++round) {
    costs[0].push_back(ScrapeCost(*daemon.process, daemon.port, 50));
    costs[1].push_back(CostOfBareReads(groups, 50));
  }
  PrintF(
      "1,000 threads, 6 events: %.2f ms a scrape, %.2f ms for the bare reads, %.1f times those\n",
      Median(costs[0]) * 1e3, Median(costs[1]) * 1e3, Median(costs[0]) / Median(costs[1]));
}

// One event for each thread, so that 10,000 stay under a common limit on descriptors.
void StartWithTenSeriesAThread(Daemon& daemon) {
  daemon.AddBundle("ten",
                   "counters: {f: faults}\nmetrics: {x: {label: k, formulas: {a: f / seconds, b: "
                   "f + 1, c: f + 2, d: f + 3, e: f + 4, f: f + 5, g: f + 6}}}");
  daemon.Start("min_interval: 0s\ntargets: {t: {threads: {thread: 'bench-.*'}, bundles: ten}}");
}

void Growth() {
  std::list<Worker> workers;
  std::vector<pmu::Group> groups;
  pmu::Event faults = pmu::DummyEvent(pmu::Modes::kBoth);
  faults.code[0] = PERF_COUNT_SW_PAGE_FAULTS;
  std::array<double, 2> before{};
  for (const std::size_t count : {100, 1000, 10'000}) {
    while (workers.size() < count)
      groups.push_back(OpenOn(workers.emplace_back(StrCat("bench-", workers.size())), {faults}));
    Daemon daemon;
    StartWithTenSeriesAThread(daemon);
    std::array<std::vector<double>, 2> costs;
    for (int round = 0; round < 12; ++round, ::sleep(1)) {
      costs[0].push_back(ScrapeCost(*daemon.process, daemon.port, 10, round % 4 == 3));
      costs[1].push_back(CostOfBareReads(groups, 10));
    }
    const double peak = Megabytes(*daemon.process, "VmHWM");
    const std::array now = {Median(costs[0]), Median(costs[1])};
    PrintF(
        "%5d instances, %6d series: %6.2f ms a scrape, %5.2f ms for the bare reads, %5.1f MB at "
        "the peak\n",
        count, daemon.Metrics().samples().size(), now[0] * 1e3, now[1] * 1e3, peak);
    if (before[0] > 0)
      PrintF("  a scrape has grown %.1f times, and the bare reads %.1f times\n", now[0] / before[0],
             now[1] / before[1]);
    before = now;
  }
}

// What the series cost outside the exporter.
void InPrometheus() {
  std::list<Worker> workers;
  while (workers.size() < 10'000) workers.emplace_back(StrCat("bench-", workers.size()));
  Daemon daemon;
  StartWithTenSeriesAThread(daemon);
  Prometheus prometheus;
  prometheus.Start(Prometheus::ScrapeConfig(daemon.port, "2s"));
  const double empty = Megabytes(prometheus.process());
  ::sleep(45);
  const double used = Megabytes(prometheus.process()) - empty;
  const double series = prometheus.Value("scrape_samples_scraped");
  PrintF("Prometheus with %.0f series: %.0f MB more than with none, %.1f KB a series\n", series,
         used, used * 1024 / series);
}

void PrintSlowestScrapes(Daemon& daemon, const char* name) {
  const double steady = SlowestScrape(daemon.port, 4);
  std::jthread reloader([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ::sleep(1)) daemon.Reload();
  });
  const double reloading = SlowestScrape(daemon.port, 6);
  PrintF("slowest scrape, %s: %.0f ms, and %.0f ms among reloads, %.1f times that\n", name,
         steady * 1e3, reloading * 1e3, reloading / steady);
}

void Reloads() {
  {
    Daemon daemon;
    std::list<FakeDpdk> sources;
    std::string config = "min_interval: 0s\ntargets:\n";
    for (int i = 0; i < 8; ++i) {
      sources.emplace_back(daemon.dir / StrCat(i, ".sock")).SetQueues(0, 0);
      sources.back().milliseconds_for_a_round = 60;
      absl::StrAppend(&config, "  t", i,
                      ": {cpus: 0, bundles: scheduler, packets: {dpdk: {socket: ", i, ".sock}}}\n");
    }
    daemon.Start(config);
    PrintSlowestScrapes(daemon, "eight packet sources of 60 ms");
  }
  std::list<Worker> workers;
  while (workers.size() < 10'000) workers.emplace_back(StrCat("bench-", workers.size()));
  Daemon daemon;
  StartWithTenSeriesAThread(daemon);
  PrintSlowestScrapes(daemon, "10,000 threads");
}

void Discovery() {
  const Process others({"true"}, [] {
    for (int process = 0; process < 1000; ++process) {
      if (::fork() != 0) continue;
      for (int i = 0; i < 9; ++i) std::thread(::pause).detach();
      break;
    }
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::pause();
  });
  ::sleep(3);
  for (const char* selector : {"process", "thread"}) {
    Daemon daemon;
    daemon.Start(StrCat("targets: {t: {threads: {", selector, ": absent}, bundles: page-faults}}"));
    PrintF("discovery by %s among 10,000 threads of 1,000 processes: %.3f%% of a CPU\n", selector,
           IdlePercent(daemon));
  }
}

// A made-up VPP of 700 nodes, of which 20 are busy on each of eight workers. It refreshes for every
// sample, and its workers sleep, which takes the most reads of /proc.
void Samples() {
  std::list<Worker> workers;
  while (workers.size() < 8) workers.emplace_back(StrCat("vpp_wk_", workers.size()));
  SegmentGraph graph{.heartbeat = 2000, .last_update = 100, .busy_workers = 8};
  std::vector<SegmentGraph::Node> gains;
  for (int i = 0; i < 700; ++i) {
    graph.nodes.push_back({i == 0 ? "dpdk-input" : StrCat("some-node-of-the-graph-", i)});
    if (i < 20) gains.push_back({graph.nodes.back().name, 10'000, 50'000, 1'000'000});
  }
  const auto segment = [&] {
    return SegmentBuilder({"eth0"}, SegmentTable(9, {0}), 4, graph).bytes;
  };
  Daemon daemon;
  const FakeVpp vpp(daemon.dir / "s", segment());
  daemon.Start(
      StrCat("targets: {t: {threads: {pid: ", ::getpid(), ", thread: vpp_wk.*}, ",
             "packets: {vpp: {socket: s}}, sample_interval: 50ms, bundles: worker-load}}"));
  const exporter::Ticker refreshes("refreshes", std::chrono::milliseconds(50), [&] {
    graph.Refresh(gains, graph.heartbeat % 20 == 19 ? 1 : 0);
    vpp.Overwrite(segment());
  });
  PrintF("sampling eight workers of VPP every 50 ms: %.2f%% of a CPU\n", IdlePercent(daemon));
  daemon.AwaitSeries("pmu_thread_saturated_seconds_total");
}

void RudeClients() {
  Daemon daemon;
  daemon.Start("min_interval: 0s\ntargets: {host: {cpus: all, bundles: [scheduler, page-faults]}}");
  PrintF("slowest scrape alone: %.1f ms\n", SlowestScrape(daemon.port, 4) * 1e3);
  for (const int count : {50, 1000, 3000}) {
    const RudeCrowd crowd(daemon.port, count);
    const double slowest = SlowestScrape(daemon.port, 8);
    PrintF("  beside %d rude clients: %.1f ms, and %.1f MB at the peak\n", count, slowest * 1e3,
           Megabytes(*daemon.process, "VmHWM"));
  }
}

// The guesses come first, so the right password is not yet known when they queue.
void WrongPasswords() {
  Daemon daemon;
  const std::string file = "basic_auth_users: {p: '" + BcryptHash("right", 10) + "'}";
  daemon.Start("", {}, {"--web.config.file", daemon.dir.Write("web.yml", file)});
  std::list<pmu::UniqueFd> guessers;
  for (int i = 0; i < 1000; ++i) {
    const std::string text = StrCat("GET /metrics HTTP/1.0\r\n", BasicAuth("p", StrCat(i)), "\r\n");
    guessers.push_back(Connect(daemon.port, "127.0.0.2"));
    ::send(guessers.back().get(), text.data(), text.size(), MSG_NOSIGNAL);
  }
  PrintF("slowest scrape behind 1,000 wrong passwords: %.0f ms\n",
         SlowestScrape(daemon.port, 4, BasicAuth("p", "right")) * 1e3);
}

}  // namespace
}  // namespace testing_support

int main(int argc, char** argv) {
  using namespace testing_support;
  RunBenchmarks(argc, argv,
                {{"node", BesideNodeExporter},
                 {"interrupts", Interrupts},
                 {"idle", Idle},
                 {"threads", ThousandThreads},
                 {"growth", Growth},
                 {"prometheus", InPrometheus},
                 {"reloads", Reloads},
                 {"discovery", Discovery},
                 {"samples", Samples},
                 {"clients", RudeClients},
                 {"passwords", WrongPasswords}});
}
