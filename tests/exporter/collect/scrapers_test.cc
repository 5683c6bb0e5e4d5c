#include <gmock/gmock.h>

#include <random>

#include "tests/support/rig.h"

namespace exporter {
namespace {

using std::chrono::seconds;
using testing_support::LabelMap;
using testing_support::Rig;
using testing_support::Scrape;

constexpr const char* kJobFaults = "pmu_thread_minor_faults_total";

// Adds up the rises between its samples, as increase() does.
class Server {
 public:
  explicit Server(const std::string& address, const std::string& make = "Prometheus")
      : reader_{{}, make, seconds(10), address, connection_} {}

  Scrape ScrapeFrom(Rig& rig) {
    Scrape scrape = rig.ScrapeAs(reader_);
    for (const Scrape::Sample& sample : scrape.Select(kJobFaults)) {
      const std::string& thread = sample.labels.at("thread");
      const double before = last_.try_emplace(thread, sample.value).first->second;
      EXPECT_GE(sample.value, before) << thread;
      rises[thread] += sample.value - before;
      last_[thread] = sample.value;
    }
    return scrape;
  }

  void Reconnect() { reader_.connection = connection_ = std::make_shared<char>(); }

  std::map<std::string, double> rises;

 private:
  std::shared_ptr<char> connection_ = std::make_shared<char>();
  MetricsReader reader_;
  std::map<std::string, double> last_;
};

class FirstWork : public testing::Test {
 protected:
  void SetUp() override {
    rig.AddThread(50, "app", 51, "stays", -1);
    rig.Configure(
        "min_interval: 0s\nlinger: 1h\ntargets: {t: {threads: {process: app}, bundles: "
        "page-faults}}");
  }

  // The thread makes 100 faults, and ends.
  void RunJob(const std::string& name) {
    rig.AddThread(50, "app", 52, name, 0);
    rig.collector.Discover();
    rig.kernel.Sleep(std::chrono::milliseconds(100));
    rig.RemoveThread(50, 52);
    rig.collector.Discover();
  }

  Rig rig{"no-pmu"};
};

TEST_F(FirstWork, IsZeroForAServerOnceAndWholeForEveryoneElseAtOnce) {
  Server server("10.0.0.1");
  server.ScrapeFrom(rig);
  RunJob("job");
  const LabelMap job = {{"thread", "job"}};
  EXPECT_EQ(rig.After(0).Value(kJobFaults, job), 100);
  EXPECT_EQ(server.ScrapeFrom(rig).Value(kJobFaults, job), 0);
  EXPECT_EQ(rig.collector.Read()->targets[0].bundles[0].tables[0].counts[0].value, 100);
  EXPECT_EQ(server.ScrapeFrom(rig).Value(kJobFaults, job), 100);
}

TEST_F(FirstWork, ThatWasDoneBeforeTheServersFoundTheExporterAgainReachesEach) {
  RunJob("job");
  Server first("10.0.0.1");
  Server second("10.0.0.1");
  for (Server* server : {&first, &first, &second, &second, &first}) {
    rig.kernel.SkipAhead(seconds(15));
    server->ScrapeFrom(rig);
  }
  EXPECT_EQ(first.rises["job"], 100);
  EXPECT_EQ(second.rises["job"], 100);
}

// It would show hours of work as the rate of one interval.
TEST_F(FirstWork, IsNoRiseForAServerThatIsSetUpMuchLater) {
  RunJob("job");
  rig.kernel.SkipAhead(std::chrono::minutes(30));
  EXPECT_EQ(Server("10.0.0.1").ScrapeFrom(rig).Value(kJobFaults, {{"thread", "job"}}), 100);
}

TEST_F(FirstWork, IsNotHeldBackForLongByAServerThatHasGone) {
  Server stays("10.0.0.1");
  Server goes("10.0.0.2");
  for (int round = 0; round < 5; ++round) {
    if (round < 2) goes.ScrapeFrom(rig);
    if (round == 1) RunJob("job");
    stays.ScrapeFrom(rig);
    rig.kernel.SkipAhead(seconds(15));
  }
  EXPECT_EQ(stays.rises["job"], 100);
}

TEST_F(FirstWork, ReachesEveryServerAmongReconnectionsStopsAndOtherReaders) {
  std::mt19937 random(3);
  std::array servers = {Server("10.0.0.1"), Server("10.0.0.1"), Server("10.0.0.2"),
                        Server("10.0.0.3", "vmagent")};
  std::map<std::string, double> done = {{"stays", 0}};
  for (Server& server : servers) server.ScrapeFrom(rig);
  for (int round = 0; round < 60; ++round) {
    for (Server& server : servers) {
      const std::string name = absl::StrCat("job", random() % 60);
      const unsigned step = round < 57 ? random() % 8 : 0;
      if (step >= 5) RunJob(name), done[name] += 100;
      if (step == 4) server.Reconnect();
      if (step == 3) rig.After(0);
      if (step == 2) {
        ASSERT_TRUE(rig.collector.SetStopped({}, true).ok());
      }
      rig.kernel.SkipAhead(seconds(3));
      server.ScrapeFrom(rig);
      if (step == 2) {
        ASSERT_TRUE(rig.collector.SetStopped({}, false).ok());
      }
    }
  }
  for (const Server& server : servers) EXPECT_EQ(server.rises, done);
}

TEST(Gaps, AreTheSameWhoeverHasRead) {
  const auto told_after = [](const std::function<void(Rig&)>& other_reader) {
    Rig rig("no-pmu");
    rig.AddThread(50, "app", 51, "pool", 0);
    rig.Configure(
        "min_interval: 0s\ntargets: {t: {threads: {process: app}, max_instances: 1, bundles: "
        "page-faults}}");
    Server server("10.0.0.1");
    server.ScrapeFrom(rig);
    server.ScrapeFrom(rig);
    rig.AddThread(50, "app", 52, "pool", 0);
    for (int round = 0; round < 2; ++round) {
      rig.collector.Discover();
      rig.kernel.Sleep(seconds(3));
      other_reader(rig);
      rig.RemoveThread(50, 52);
    }
    const Scrape scrape = server.ScrapeFrom(rig);
    return std::tuple(scrape.Status("t", "page-faults"), scrape.Value("pmu_exporter_gaps_total"),
                      scrape.Value("pmu_bundle_problem", {{"cause", "max_instances"}}));
  };
  const std::tuple<std::string, double, double> told("partial", 1, 1);
  EXPECT_EQ(told_after([](Rig&) {}), told);
  EXPECT_EQ(told_after([](Rig& rig) { rig.After(0); }), told);
  EXPECT_EQ(told_after([](Rig& rig) { rig.collector.Read(); }), told);
  EXPECT_EQ(told_after([](Rig& rig) { Server("10.0.0.2").ScrapeFrom(rig); }), told);
}

}  // namespace
}  // namespace exporter
