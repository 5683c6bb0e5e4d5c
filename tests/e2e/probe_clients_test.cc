#include <gmock/gmock.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cstring>
#include <list>
#include <random>

#include "exporter/base/unix_socket.h"
#include "exporter/http/tcp_listener.h"
#include "exporter/regions/probe_client.h"
#include "pmu/probe/protocol.h"
#include "tests/support/http.h"
#include "tests/support/subject.h"

// Clients that break the protocol, beside one that keeps to it.
namespace testing_support {
namespace {

class RawClient {
 public:
  explicit RawClient(const Daemon& daemon)
      : socket_(exporter::ConnectTo(daemon.dir / "probe.sock", SOCK_SEQPACKET).value()) {}

  bool Send(std::uint32_t kind, std::uint32_t number, std::size_t size = sizeof(ProbeMessage),
            std::uint32_t version = kProbeVersion) const {
    ProbeMessage message{.version = version, .kind = kind, .thread = 1, .number = number};
    std::memset(message.name, 'a' + static_cast<int>(number % 26), sizeof message.name);
    message.name[0] = '\xff';
    exporter::AwaitSocket(socket_.get(), POLLOUT, exporter::In(std::chrono::seconds(10)));
    return ::send(socket_.get(), &message, size, MSG_NOSIGNAL) > 0;
  }

  // The memory of the next handover. The kernel drops the descriptors that do not fit.
  pmu::UniqueFd Receive(int milliseconds) const {
    ProbeMessage message{};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    iovec body{&message, sizeof message};
    msghdr envelope{.msg_iov = &body,
                    .msg_iovlen = 1,
                    .msg_control = control.data(),
                    .msg_controllen = CMSG_LEN(sizeof(int))};
    exporter::AwaitSocket(socket_.get(), POLLIN,
                          exporter::In(std::chrono::milliseconds(milliseconds)));
    int fd = -1;
    if (::recvmsg(socket_.get(), &envelope, 0) > 0)
      std::memcpy(&fd, CMSG_DATA(CMSG_FIRSTHDR(&envelope)), sizeof fd);
    return pmu::UniqueFd(fd);
  }

  void SendDescriptor(int descriptor) const {
    exporter::ProbeClient(pmu::UniqueFd(::dup(socket_.get())))
        .Send({.version = kProbeVersion, .kind = kProbeRegion, .number = 1}, {&descriptor, 1});
  }

  bool IsDropped() const {
    return exporter::AwaitSocket(socket_.get(), POLLRDHUP, exporter::In(std::chrono::seconds(10)));
  }

 private:
  pmu::UniqueFd socket_;
};

class BadProbe : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_UNLESS_ROOT();
    daemon.Start(kEager + RegionsOf("page-faults"));
    sound.emplace(daemon, "busy");  // It returns before its worker's first call.
    daemon.AwaitSeries("pmu_region_calls_total", {{"thread", "busy"}});
  }

  void TearDown() override {
    if (!sound) return;
    const double calls = daemon.Metrics().Sum("pmu_region_calls_total", {{"thread", "busy"}});
    daemon.Await([&](const Scrape& scrape) {
      return scrape.Sum("pmu_region_calls_total", {{"thread", "busy"}}) > calls;
    });
  }

  Daemon daemon;
  std::optional<Subject> sound;
};

TEST_F(BadProbe, ThatSendsNonsenseIsDropped) {
  const RawClient other_version(daemon);
  other_version.Send(kProbeRegion, 1, sizeof(ProbeMessage), 99);
  EXPECT_TRUE(other_version.IsDropped());
  daemon.AwaitLog("it speaks protocol version 99");
  for (const auto& [kind, number, size] : {std::tuple{kProbeRegion, 1, 9UL},
                                           {kProbeRegion, 7, sizeof(ProbeMessage)},
                                           {kProbeCount, 1, sizeof(ProbeMessage)}}) {
    const RawClient client(daemon);
    client.Send(kind, number, size);
    EXPECT_TRUE(client.IsDropped());
  }
}

TEST_F(BadProbe, ThatRegistersOrConnectsWithoutEndIsCutOff) {
  const RawClient greedy(daemon);
  std::uint32_t sent = 0;
  while (sent < 100'000 && greedy.Send(kProbeRegion, sent + 1)) ++sent;
  EXPECT_THAT(sent, testing::AllOf(testing::Ge(4095), testing::Lt(10'000)));
  std::list<RawClient> crowd;
  for (int i = 0; i < 300; ++i) {
    crowd.emplace_back(daemon);
    ::usleep(i % 50 == 0 ? 200'000 : 0);
  }
  EXPECT_TRUE(crowd.back().IsDropped());
}

TEST_F(BadProbe, CannotHaveAnotherProcessCounted) {
  const RawClient impostor(daemon);
  impostor.Send(kProbeThread, sound->pid());
  EXPECT_FALSE(impostor.Receive(500));
  RunToEnd({"true"}, [&] { impostor.Send(kProbeThread, ::getppid()); });
  EXPECT_TRUE(impostor.IsDropped());
}

TEST_F(BadProbe, CannotHarmTheExporterThroughItsMemory) {
  const RawClient client(daemon);
  client.Send(kProbeRegion, 1);
  client.Send(kProbeThread, ::gettid());
  const pmu::UniqueFd file = client.Receive(20'000);
  struct stat status {};
  ASSERT_EQ(::fstat(file.get(), &status), 0);
  EXPECT_NE(::ftruncate(file.get(), 0), 0);
  auto* words = static_cast<std::uint64_t*>(
      ::mmap(nullptr, status.st_size, PROT_WRITE, MAP_SHARED, file.get(), 0));
  std::uint64_t* record = words + kProbeHeaderWords;
  words[kProbeHeaderState] = kProbePlanActive;
  words[kProbeHeaderRecords] = 1;
  record[kProbeRecordRegion] = 1;
  record[kProbeRecordSequence] = 1;  // As if stopped in mid-write.
  record[kProbeRecordCalls] = 5;
  const LabelMap ours = {{"process", "e2e_tests"}};
  EXPECT_EQ(daemon.Metrics().Value("pmu_region_calls_total", ours), 0);
  record[kProbeRecordSequence] = 2;
  Scrape last = daemon.Metrics();
  EXPECT_EQ(last.Value("pmu_region_calls_total", ours), 5);
  std::mt19937_64 random(5);
  for (int round = 0; round < 50; ++round) {
    std::generate(words + 1, words + 1000, [&] { return random() << 1; });
    const Scrape next = daemon.Metrics();
    next.ExpectNoFallSince(last);
    last = next;
  }
  ::munmap(words, status.st_size);
}

TEST_F(BadProbe, OfAnEarlierVersionIsToldToLinkAgain) {
  const RawClient old(daemon);
  old.Send(kProbeRegion, 1, 92, 1);
  EXPECT_EQ(
      daemon.AwaitSeries("pmu_bundle_problem", {{"cause", "old_probe"}}).Status("r", "page-faults"),
      "partial");
  daemon.AwaitLog("Link the program again");
}

// The last close of a socket with unsent data waits for as long as its SO_LINGER says.
TEST_F(BadProbe, ThatSendsADescriptorWhoseCloseWaitsHoldsUpNoOther) {
  const RawClient client(daemon);
  const exporter::TcpListener deaf = exporter::TcpListener::Open({"127.0.0.1"}).value();
  {
    const pmu::UniqueFd lingering = Connect(deaf.port());
    const std::string filler(1 << 16, 'x');
    while (::send(lingering.get(), filler.data(), filler.size(), MSG_DONTWAIT) > 0) continue;
    const linger wait{1, 600};
    ASSERT_EQ(::setsockopt(lingering.get(), SOL_SOCKET, SO_LINGER, &wait, sizeof wait), 0);
    daemon.process->Signal(SIGSTOP);  // So that the daemon's is the last reference.
    client.SendDescriptor(lingering.get());
  }
  daemon.process->Signal(SIGCONT);
  const Subject late(daemon, "recursion");
  daemon.AwaitSeries("pmu_region_calls_total", {{"code_region", "request"}});
}

TEST(OldProbe, LeavesAGapAlthoughNothingElseEverCounted) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  daemon.Start(kEager + RegionsOf("page-faults"));
  const RawClient old(daemon);
  old.Send(kProbeRegion, 1, 92, 1);
  const Scrape after =
      daemon.Await([](const Scrape& s) { return s.Value("pmu_exporter_gaps_total") == 1; });
  EXPECT_TRUE(after.Has("pmu_bundle_problem", {{"cause", "old_probe"}}));
}

}  // namespace
}  // namespace testing_support
