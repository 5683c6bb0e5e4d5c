#include <gmock/gmock.h>
#include <sys/socket.h>

#include <csignal>
#include <random>

#include "absl/strings/str_cat.h"
#include "exporter/base/unix_socket.h"
#include "exporter/packets/vpp/vpp_interfaces.h"
#include "exporter/packets/vpp/vpp_segment.h"
#include "tests/support/fake_vpp.h"
#include "tests/support/process.h"
#include "tests/support/rig.h"
#include "tests/support/shipped.h"

namespace exporter {
namespace {

using testing::ElementsAre;
using testing_support::FakeVpp;
using testing_support::Rig;
using testing_support::Scrape;
using testing_support::SegmentBuilder;

struct VppHost : Rig {
  VppHost() : Rig("zen4") {
    AddThread(50, "vpp_main", 51, "vpp_wk_0", 1);
    AddThread(50, "vpp_main", 52, "vpp_wk_1", 2);
    kernel.per_tick = [](const auto&) { return 600; };
  }

  void Watch(const std::string& keys = "") {
    Configure(absl::StrCat(
        "window: 1s\ntargets: {t: {threads: {process: vpp_main}, bundles: inst-and-clock, ",
        "packets: {vpp: {socket: stats.sock, ", keys, "}}}}"));
  }

  const std::string socket = dir / "stats.sock";
};

std::string Segment(std::uint64_t first, std::uint64_t second, std::uint32_t names_type = 4) {
  return SegmentBuilder({"local0", "eth0", "eth0.7"}, {{0, 5}, {0, first, 9}, {0, second, 0}},
                        names_type)
      .bytes;
}

absl::StatusOr<VppReceived> ReadSegment(const std::string& bytes,
                                        const std::function<bool()>& pause) {
  return VppSegment(std::as_bytes(std::span(bytes))).Read(pause);
}

TEST(Vpp, ThatAcceptsNoConnectionIsCalledStuckAndNotAbsent) {
  VppHost host;
  const auto listener = Listener::Open(host.socket, SOCK_SEQPACKET, 0666).value();
  ASSERT_EQ(::listen(listener->fd(), 0), 0);
  const pmu::UniqueFd queued = ConnectTo(host.socket, SOCK_SEQPACKET).value();
  ASSERT_TRUE(absl::IsDeadlineExceeded(ConnectTo(host.socket, SOCK_SEQPACKET).status()));
  host.Watch();
  EXPECT_THAT(
      std::string(host.collector.Read()->targets[0].packet_source.value_or(Reason()).message()),
      testing::HasSubstr("is not stuck"));
}

TEST(Vpp, TheCapturesGiveTheWorkersPackets) {
  SKIP_WITHOUT_TEST_DATA("vpp");
  VppHost host;
  const FakeVpp vpp(host.socket, testing_support::CapturedSegment("segment_a"));
  host.Watch();
  EXPECT_EQ(host.After(1).Value("pmu_thread_packets_total"), 0);
  vpp.Overwrite(testing_support::CapturedSegment("segment_b"));
  const Scrape scrape = host.After(1.1);
  EXPECT_EQ(scrape.Value("pmu_thread_packets_total", {{"thread", "vpp_wk_0"}}), 220'000);
  EXPECT_EQ(scrape.Value("pmu_thread_cycles_per_packet"), 3);
}

TEST(Vpp, EachWorkerGetsItsOwnRowInEitherNumberingOfTypes) {
  for (const std::uint32_t names_type : {4, 5}) {
    VppHost host;
    const FakeVpp vpp(host.socket, Segment(100, 100, names_type));
    host.Watch("interfaces: eth0");
    vpp.Overwrite(Segment(1100, 6100, names_type));
    const Scrape scrape = host.After(1);
    EXPECT_EQ(scrape.Value("pmu_thread_packets_total", {{"thread", "vpp_wk_0"}}), 1000);
    EXPECT_EQ(scrape.Value("pmu_thread_cycles_per_packet", {{"thread", "vpp_wk_0"}}), 600);
    EXPECT_EQ(scrape.Value("pmu_thread_cycles_per_packet", {{"thread", "vpp_wk_1"}}), 100);
  }
}

TEST(Vpp, StartingLateClearingAndRestartingEachCostOneWindow) {
  VppHost host;
  host.Watch();
  EXPECT_EQ(host.After(1).Value("pmu_packet_source_up"), 0);
  Scrape last;
  int gaps = 0;  // A late start loses nothing that had been counted.
  const auto expect_one_gap = [&](FakeVpp& vpp, std::uint64_t count) {
    host.collector.Discover();
    const Scrape gap = host.After(1);
    EXPECT_EQ(gap.Has("pmu_bundle_problem", {{"cause", "counts_cleared"}}), gaps > 0);
    EXPECT_EQ(gap.Value("pmu_exporter_gaps_total"), gaps++);
    EXPECT_TRUE(gap.Has("pmu_thread_ipc"));
    EXPECT_FALSE(gap.Has("pmu_thread_cycles_per_packet"));
    gap.ExpectNoFallSince(last);
    vpp.Overwrite(Segment(count + 2000, count + 3000));
    last = host.After(1);
    EXPECT_EQ(last.Value("pmu_thread_cycles_per_packet", {{"thread", "vpp_wk_0"}}), 300);
  };
  std::optional<FakeVpp> vpp(std::in_place, host.socket, Segment(5000, 5000));
  expect_one_gap(*vpp, 5000);
  vpp->Overwrite(Segment(10, 10));
  expect_one_gap(*vpp, 10);
  vpp.emplace(host.socket, Segment(900'000, 900'000));
  expect_one_gap(*vpp, 900'000);
}

// What the first worker is credited with when its interfaces go through these counts.
Scrape AfterCounts(const std::vector<std::map<std::string, std::uint64_t>>& steps,
                   const std::string& keys = "") {
  VppHost host;
  const FakeVpp vpp(host.socket, std::string(1 << 16, '\0'));
  Scrape scrape;
  for (const auto& step : steps) {
    std::vector<std::string> names;
    std::vector<std::uint64_t> counts;
    for (const auto& [name, count] : step) {
      names.push_back(name);
      counts.push_back(count);
    }
    vpp.Overwrite(SegmentBuilder(names, {{0}, counts}).bytes);
    if (&step == steps.data()) host.Watch(keys);
    scrape = host.After(1);
  }
  return scrape;
}

TEST(Vpp, CountsAPacketOnceHoweverManyInterfacesItPasses) {
  const auto packets = [](const std::vector<std::string>& names, const std::string& keys = "") {
    std::vector<std::map<std::string, std::uint64_t>> steps(2);
    for (const std::string& name : names) {
      steps[0][name] = 0;
      steps[1][name] = 1000;
    }
    return AfterCounts(steps, keys).Value("pmu_thread_packets_total", {{"thread", "vpp_wk_0"}});
  };
  const std::vector<std::string> stack = {
      "eth0", "eth0.7", "BondEthernet0", "BondEthernet0.7", "vxlan_tunnel3", "ipsec1", "loop0"};
  for (const char* keys : {"", "interfaces: 'eth.*'", "interfaces: eth0.7", "interfaces: 'Bond.*'"})
    EXPECT_EQ(packets(stack, keys), 1000) << keys;
  EXPECT_EQ(packets({"eth0", "host-eth1.7", "host-gre1"}), 3000);
  EXPECT_EQ(packets({"loop0"}), 1000);  // The packet generator feeds it.
}

TEST(Vpp, LosesNoPacketToInterfacesThatComeAndGo) {
  const Scrape scrape = AfterCounts({{{"a", 0}, {"a.7", 0}},
                                     {{"a", 100}, {"a.7", 100}, {"tap0", 10}},
                                     {{"a", 200}, {"a.7", 200}, {"deleted", 20}},
                                     {{"a", 300}, {"deleted", 300}, {"tap1", 5}}});
  EXPECT_EQ(scrape.Value("pmu_thread_packets_total", {{"thread", "vpp_wk_0"}}), 325);
  EXPECT_EQ(scrape.Value("pmu_exporter_gaps_total"), 0);
}

TEST(VppRecounts, AreToldFromBurstsWheneverTheInterfacesAreRead) {
  RecountDetector detector;
  std::mt19937 random(5);
  std::uint64_t by_interfaces = 0;
  std::uint64_t by_graph = 0;
  const auto refresh = [&](std::uint64_t packets, std::uint64_t times_counted) {
    // All of the next refresh's packets may have come before the interfaces are read, or none.
    detector.Add(by_interfaces + random() % 2 * packets * times_counted, by_graph, 0);
    by_interfaces += packets * times_counted;
    by_graph += packets;
    return detector.has_recount();
  };
  for (int i = 0; i < 300; ++i) ASSERT_FALSE(refresh(random() % 5 == 0 ? 50'000'000 : 100, 1));
  for (int i = 0; i < 35; ++i) refresh(1'000'000, 2);
  for (int i = 0; i < 60; ++i) ASSERT_TRUE(refresh(1'000'000, 2));
  for (int i = 0; i < 60; ++i) refresh(1'000'000, 1);
  EXPECT_FALSE(detector.has_recount());
}

TEST(Vpp, AnInterfaceThatIsNotThereTakesTheSourceDown) {
  VppHost host;
  const FakeVpp vpp(host.socket, Segment(1, 2));
  host.Watch("interfaces: [eth0, eth1]");
  const Scrape scrape = host.After(1);
  EXPECT_EQ(scrape.Value("pmu_packet_source_up"), 0);
  EXPECT_FALSE(scrape.Has("pmu_thread_packets_total"));
}

TEST(VppSegment, WaitsForAChangeButNotForEver) {
  std::string bytes = Segment(1, 2);
  bytes[24] = 1;
  int pauses = 0;
  EXPECT_FALSE(ReadSegment(bytes, [&] { return ++pauses < 1000; }).ok());
  EXPECT_LT(pauses, 50);
  const auto finish_change = [&] {
    const std::string changed = Segment(7, 8);
    std::copy(changed.begin(), changed.end(), bytes.begin());
    return true;
  };
  EXPECT_THAT(ReadSegment(bytes, finish_change)->by_thread[2], ElementsAre(0, 8, 0));
}

// A fault on the page that holds the counts lets the test step in between the reader's two looks
// at the epoch.
char* trapped_segment = nullptr;
constexpr std::size_t kTrapSize = 1 << 16;

TEST(VppSegment, ThrowsAwayACopyIfTheEpochChangedInMidRead) {
  std::vector<std::string> names(2000, std::string(40, 'n'));
  const std::string bytes = SegmentBuilder(names, {{1}}).bytes;
  ASSERT_GT(bytes.size(), kTrapSize);
  trapped_segment = static_cast<char*>(
      ::mmap(nullptr, 2 * kTrapSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  bytes.copy(trapped_segment, bytes.size());
  ::mprotect(trapped_segment + kTrapSize, kTrapSize, PROT_NONE);
  const auto old_handler = std::signal(SIGSEGV, [](int) {
    ::mprotect(trapped_segment + kTrapSize, kTrapSize, PROT_READ);
    ++trapped_segment[16];
  });
  int retries = 0;
  const auto received =
      VppSegment(std::as_bytes(std::span(trapped_segment, bytes.size()))).Read([&] {
        return ++retries > 0;
      });
  std::signal(SIGSEGV, old_handler);
  ::munmap(trapped_segment, 2 * kTrapSize);
  EXPECT_EQ(retries, 1);
  EXPECT_EQ(received->by_thread[0][0], 1);
}

TEST(VppSegment, SurvivesAWildValueInAnyWord) {
  const std::string clean = Segment(1, 2);
  std::mt19937_64 random(3);
  int refused = 0;
  for (std::size_t offset = 0; offset + 8 <= clean.size(); offset += 8) {
    const std::uint64_t end = SegmentBuilder::kBase + clean.size();
    for (const std::uint64_t wild : {~std::uint64_t{0}, std::uint64_t{0xffffffff},
                                     SegmentBuilder::kBase + 4, end, end - 1, end + 8, random()}) {
      const std::string bytes = std::string(clean).replace(offset, 8, SegmentBuilder::Word(wild));
      refused += ReadSegment(bytes, [] { return true; }).ok() ? 0 : 1;
    }
  }
  EXPECT_GT(refused, 100);
  EXPECT_FALSE(ReadSegment("", [] { return true; }).ok());
}

}  // namespace
}  // namespace exporter
