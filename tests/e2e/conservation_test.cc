#include <gmock/gmock.h>
#include <sys/sysinfo.h>

#include <nlohmann/json.hpp>
#include <random>

#include "re2/re2.h"
#include "tests/support/actor.h"
#include "tests/support/cgroup.h"
#include "tests/support/prometheus.h"
#include "tests/support/workload.h"

// Threads, execs, children, cgroups and regions come and go among reloads, stops and scrapes, on
// the real kernel. Each total must hold all the work that was done while it was watched, and no
// more. Work that could not be watched may be missing only if a scrape has said so. Two Prometheus
// servers scrape all along, and each must see every total rise from zero.
namespace testing_support {
namespace {

// Work comes in units of so many faults. Starting a thread or a program takes some more of its own,
// but between two scrapes far fewer than half a unit.
constexpr int kUnit = 2000;
constexpr const char* kWorkFamilies = "pmu_.*_(minor_faults|calls|packets)_total";

class Ledger {
 public:
  // `unsure` is for work that the exporter had no chance to watch.
  void Add(const std::string& family, const LabelMap& labels, int sure, int unsure = 0) {
    Account& account = accounts_[{family, labels}];
    account.least += sure;
    account.most += sure + unsure;
  }

  void Check(const Scrape& scrape) {
    for (auto& [key, account] : accounts_) {
      const auto& [family, labels] = key;
      SCOPED_TRACE(family + testing::PrintToString(labels));
      const bool is_faults = family.ends_with("faults_total");
      const double noise = is_faults ? kUnit / 2.0 : 0;
      const double total = scrape.Sum(family, labels);
      const std::string& target = labels.at("target");
      const LabelMap own = {{"target", target}};
      const bool is_told =
          scrape.Status(target, "page-faults") != "ok" &&
          (scrape.Sum("pmu_exporter_gaps_total", own) > last_.Sum("pmu_exporter_gaps_total", own) ||
           scrape.Sum("pmu_bundle_instances", {{"target", target}, {"state", "missing"}}) > 0);
      EXPECT_GE(total, is_told ? account.least : account.most);
      EXPECT_LE(total, account.most + noise);
      losses_told += total < account.most ? 1 : 0;
      account = {total, total};
    }
    last_ = scrape;
  }

  int losses_told = 0;

 private:
  struct Account {
    double least = 0;
    double most = 0;
  };
  std::map<std::pair<std::string, LabelMap>, Account> accounts_;
  Scrape last_;
};

using Rises = std::map<LabelMap, double>;

void AddTotals(const Scrape& scrape, Rises& rises) {
  for (Scrape::Sample sample : scrape.samples()) {
    if (!RE2::FullMatch(sample.name, kWorkFamilies)) continue;
    sample.labels["__name__"] = sample.name;
    rises[sample.labels] += sample.value;
  }
}

// What increase() gives for each series, before it extrapolates to the ends of its range.
Rises RisesIn(const Prometheus& server) {
  Rises rises;
  for (const nlohmann::json& series :
       server.Query(absl::StrCat("{__name__=~'", kWorkFamilies, "'}[1h]"))) {
    LabelMap labels = series["metric"];
    for (const char* name : {"job", "instance"}) labels.erase(name);
    std::optional<double> last;
    for (const nlohmann::json& sample : series["values"]) {
      const double value = std::stod(sample[1].get<std::string>());
      rises[labels] += value < last ? value : value - last.value_or(value);
      last = value;
    }
  }
  return rises;
}

class Conservation : public testing::TestWithParam<int> {
 protected:
  void SetUp() override {
    SKIP_UNLESS_ROOT();
    for (Prometheus& server : servers) server.Start(Prometheus::ScrapeConfig(scraped_port));
    StartDaemon();
    // Prometheus takes five seconds to load its targets.
    for (const Prometheus& server : servers)
      ASSERT_TRUE(Eventually([&] { return server.Value("up") == 1; }, 60));
    StartActor();
  }

  void StartDaemon() {
    daemon.Start(Config(), {}, {absl::StrCat("--web.listen-address=127.0.0.1:", scraped_port)});
  }

  void StartActor() {
    actor.emplace(daemon);
    // A child has the actor's name at first, so a selector by name could take it for a moment.
    daemon.dir.Write("actor.pid", absl::StrCat(actor->pid()));
    AwaitCounting("threads", 1);
    AwaitCounting("processes", 1);
  }

  void EndAllWork() {
    actor.reset();
    marker.reset();
    cgroups.clear();
    for (const char* target : {"threads", "regions", "cgroups", "bpf", "processes"})
      AwaitCounting(target, 0);
  }

  // Once all work has ended.
  void ExpectServersToSeeAll() {
    AddTotals(daemon.Metrics(), done);
    for (const Prometheus& server : servers) {
      Eventually([&] { return RisesIn(server) == done; });
      EXPECT_THAT(RisesIn(server), testing::ContainerEq(done));
    }
  }

  std::string Config() const {
    const std::string keys =
        has_second_bundle ? "bundles: [scheduler, page-faults]}\n" : "bundles: [page-faults]}\n";
    return absl::StrCat("min_interval: 0s\ndiscovery_interval: 10ms\nlinger: 1h\n",
                        "probe_socket: probe.sock\ntargets:\n",
                        "  marker: {threads: {pid: ", ::getpid(), ", thread: marker}, ", keys,
                        "  threads: {threads: {pidfile: actor.pid, thread: 'actor|a|b'}, ", keys,
                        "  one: {threads: {process: actor, thread: crowd}, max_instances: 1, ",
                        keys, "  regions: {regions: {process: actor}, max_overhead: 100%, ", keys,
                        "  processes: {processes: {process: actor}, ", keys,
                        "  cgroups: {cgroups: ['!*-brief', '", Cgroup::Prefix(),
                        "*'], method: events, ", keys, "  bpf: {cgroups: '", Cgroup::Prefix(),
                        "*', method: bpf, ", keys);
  }

  int Pick(int choices) { return static_cast<int>(random() % choices); }
  int PickThread() {
    return std::next(threads.begin(), Pick(static_cast<int>(threads.size())))->first;
  }

  // Unlike a scrape, this reads no counter, and so cannot hide a loss.
  nlohmann::json Describe(const std::string& target) const {
    const auto all = nlohmann::json::parse(daemon.Command({"show", "active-bundle", "--json"}).out);
    for (const nlohmann::json& one : all["targets"]) {
      if (one["name"] == target) return one;
    }
    return {};
  }
  void AwaitCounting(const std::string& target, std::size_t instances) const {
    ASSERT_TRUE(Eventually([&] {
      return Describe(target)["bundles"][0]["instances"]["counting"] == instances;
    })) << Describe(target);
  }

  // A new thread has its parent's name at first, and a round that saw it so gives the right number
  // of instances too. The marker is the first target, so a round that finds it changed began later.
  void AwaitFreshDiscovery() {
    marker ? marker.reset() : void(marker.emplace("marker"));
    AwaitCounting("marker", marker ? 1 : 0);
  }

  static LabelMap OfThread(const std::string& name) {
    return {{"target", "threads"}, {"thread", name}};
  }
  LabelMap OfRegion(int thread) const {
    const Thread& state = threads.at(thread);
    return {{"target", "regions"}, {"thread", state.name}, {"code_region", state.regions.back()}};
  }

  // Whichever thread of the actor does the work, its process is charged.
  void Touch(int thread, const char* verb = "touch") {
    actor->Do(verb, thread, kUnit);
    ledger.Add("pmu_process_minor_faults_total", {{"target", "processes"}}, kUnit);
  }

  void Work() {
    const int thread = PickThread();
    Touch(thread);
    ledger.Add("pmu_thread_minor_faults_total", OfThread(threads[thread].name), kUnit);
    if (!threads[thread].regions.empty()) threads[thread].faults_in_region += kUnit;
  }

  // A region is charged at the next begin or end of its thread.
  void ChargeRegion(int thread) {
    if (threads[thread].regions.empty()) return;
    ledger.Add("pmu_region_minor_faults_total", OfRegion(thread),
               std::exchange(threads[thread].faults_in_region, 0));
  }

  void BeginRegion() {
    const int thread = PickThread();
    ChargeRegion(thread);
    actor->Do("begin", thread, threads[thread].regions.emplace_back(Pick(2) == 0 ? "x" : "y"));
  }

  void EndRegion(int thread) {
    if (threads[thread].regions.empty()) return;
    ChargeRegion(thread);
    actor->Do("finish", thread, threads[thread].regions.back());
    ledger.Add("pmu_region_calls_total", OfRegion(thread), 1);
    ledger.Add("pmu_region_packets_total", OfRegion(thread), 3);
    threads[thread].regions.pop_back();
  }

  void EndRegions(int thread) {
    while (!threads[thread].regions.empty()) EndRegion(thread);
  }

  void StartOrEndThread() {
    const int thread = 1 + Pick(3);
    if (threads.contains(thread)) {
      EndRegions(thread);
      actor->Do("end", thread);
      threads.erase(thread);
    } else {
      actor->Do("spawn", thread, threads[thread].name = Pick(2) == 0 ? "a" : "b");
    }
    AwaitFreshDiscovery();
    AwaitCounting("threads", threads.size());
  }

  // An exec by another thread than the main one ends the main one's groups.
  void Exec() {
    for (const auto& [thread, state] : threads) EndRegions(thread);
    const int thread = Pick(2) == 0 ? 0 : 9;
    const std::uint64_t gaps = Describe("threads")["gaps"];
    if (thread != 0) actor->Do("spawn", thread, "unselected");
    actor->Do("exec", thread);
    threads = {{0, {"actor"}}};
    Touch(0);
    ledger.Add("pmu_thread_minor_faults_total", OfThread("actor"), thread == 0 ? kUnit : 0,
               thread == 0 ? 0 : kUnit);
    EXPECT_TRUE(Eventually([&] { return thread == 0 || Describe("threads")["gaps"] > gaps; }));
    AwaitCounting("threads", 1);
    if (++execs_since_scrape == 3) CheckScrape();
  }

  void PassALimit() {
    actor->Do("spawn", 10, "crowd");
    AwaitCounting("one", 1);
    actor->Do("spawn", 11, "crowd");
    Reload();
    for (const int thread : {10, 11}) Touch(thread);
    ledger.Add("pmu_thread_minor_faults_total", {{"target", "one"}}, kUnit, kUnit);
    // The first stays until a scrape, since a target with no instance is no_match and not partial.
    actor->Do("end", 11);
    if (Pick(2) == 0) Reload();
    CheckScrape();
    actor->Do("end", 10);
    AwaitCounting("one", 0);
  }

  void UseCgroup() {
    const std::string suffix = absl::StrCat(Pick(2));
    if (cgroups.contains(suffix) && Pick(3) == 0) {
      cgroups.erase(suffix);
      return AwaitCounting("cgroups", cgroups.size());
    }
    const Cgroup& cgroup = cgroups.try_emplace(suffix, suffix).first->second;
    AwaitCounting("cgroups", cgroups.size());
    cgroup.Run([] { TouchNewPages(kUnit); });
    for (const char* target : {"cgroups", "bpf"})
      ledger.Add("pmu_cgroup_minor_faults_total", {{"target", target}, {"cgroup", cgroup.name}},
                 kUnit);
  }

  // Only BPF is sure to see it.
  void UseBriefCgroup() {
    const Cgroup cgroup("brief");
    cgroup.Run([] { TouchNewPages(kUnit); });
    ledger.Add("pmu_cgroup_minor_faults_total", {{"target", "bpf"}, {"cgroup", cgroup.name}},
               kUnit);
  }

  void Reload() {
    has_second_bundle ^= Pick(2) == 0;
    daemon.WriteConfig(Config());
    ASSERT_EQ(daemon.Command({"reload"}).status, 0);
  }

  // What is done in between must not be counted.
  void StopAndStart() {
    for (const auto& [thread, state] : threads) EndRegions(thread);
    ASSERT_EQ(daemon.Command({"stop"}).status, 0);
    actor->Do("touch", PickThread(), kUnit);
    ASSERT_EQ(daemon.Command({"start"}).status, 0);
    CheckScrape();
    // A thread's probe gets its new groups a moment later.
    for (const auto& [thread, state] : threads) {
      const auto calls = [&] {
        return daemon.Metrics().Sum("pmu_region_calls_total", {{"code_region", "first"}});
      };
      const double before = calls();
      EXPECT_TRUE(
          Eventually([&, id = thread] { return actor->Call(id, "first"), calls() > before; }));
    }
  }

  void CheckScrape() {
    ledger.Check(last_scrape = daemon.Metrics());
    execs_since_scrape = 0;
  }

  struct Thread {
    std::string name;
    std::vector<std::string> regions;  // Those that are open.
    int faults_in_region = 0;
  };

  std::mt19937 random{static_cast<unsigned>(GetParam())};
  bool has_second_bundle = false;
  const int scraped_port = FreePort();
  std::array<Prometheus, 2> servers;
  Rises done;
  Daemon daemon;
  std::optional<Actor> actor;
  std::optional<Worker> marker;
  std::map<int, Thread> threads = {{0, {"actor"}}};
  std::map<std::string, Cgroup> cgroups;
  Ledger ledger;
  Scrape last_scrape;
  int execs_since_scrape = 0;
};

TEST_P(Conservation, EachTotalIsTheWorkThatWasWatchedOrItsStatusSaysOtherwise) {
  const std::vector<std::pair<int, std::function<void()>>> steps = {
      {16, [&] { Work(); }},
      {4, [&] { Touch(0, "fork"); }},
      {4, [&] { UseBriefCgroup(); }},
      {14, [&] { BeginRegion(); }},
      {12, [&] { EndRegion(PickThread()); }},
      {12, [&] { StartOrEndThread(); }},
      {10, [&] { UseCgroup(); }},
      {10, [&] { Reload(); }},
      {8, [&] { CheckScrape(); }},
      {4, [&] { Exec(); }},
      {3, [&] { StopAndStart(); }},
      {3, [&] { PassALimit(); }}};
  for (int step = 0; step < 300 && !HasFailure(); ++step) {
    SCOPED_TRACE(absl::StrCat("step ", step));
    int chance = Pick(100);
    std::find_if(steps.begin(), steps.end(), [&](const auto& one) {
      return (chance -= one.first) < 0;
    })->second();
  }
  for (const auto& [thread, state] : threads) EndRegions(thread);
  EndAllWork();
  CheckScrape();
  EXPECT_GT(ledger.losses_told, 0);
  // The two targets that use BPF share their events, a count of switches and a clock on every CPU.
  const int kept = ::get_nprocs() * (has_second_bundle ? 6 : 4);
  EXPECT_TRUE(Eventually([&] { return daemon.PerfDescriptors() == kept; }))
      << daemon.PerfDescriptors();
  // A status that always said partial would pass all of the above.
  for (const char* target : {"regions", "cgroups", "bpf", "processes"})
    EXPECT_EQ(last_scrape.Value("pmu_exporter_gaps_total", {{"target", target}}), 0) << target;
  ExpectServersToSeeAll();

  daemon.Stop();
  StartDaemon();
  StartActor();
  actor->Call(0, "x", kUnit);
  UseCgroup();
  EndAllWork();
  ExpectServersToSeeAll();
}

// During such an exec the main thread ends, and then seems to be back under its old connection.
TEST(ExecByAnotherThread, LeavesNoGapInRegions) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  daemon.Start(
      "discovery_interval: 10ms\nprobe_socket: probe.sock\n"
      "targets: {t: {regions: {process: actor}, max_overhead: 100%, bundles: page-faults}}");
  const Actor actor(daemon);
  constexpr int kExecs = 100;
  for (int i = 0; i < kExecs; ++i) {
    actor.Call(0, "x");
    actor.Do("spawn", 1, "other");
    ::usleep(i * 100);  // The exec meets each phase of discovery.
    actor.Do("exec", 1);
  }
  actor.Call(0, "x");
  const Scrape scrape = daemon.Await(
      [](const Scrape& one) { return one.Sum("pmu_region_calls_total") == kExecs + 1; });
  EXPECT_EQ(scrape.Value("pmu_exporter_gaps_total"), 0);
}

int FirstSeed() {
  const char* seed = std::getenv("PMU_EXPORTER_SEED");
  return seed != nullptr ? std::stoi(seed) : 1;
}

INSTANTIATE_TEST_SUITE_P(Seeds, Conservation, testing::Range(FirstSeed(), FirstSeed() + 3),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace testing_support
