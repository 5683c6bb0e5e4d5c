// Clients that are many, slow or rude. None of these tests is timed: tests/bench/ has the times.

#include <gmock/gmock.h>
#include <poll.h>
#include <sys/resource.h>

#include <list>

#include "absl/strings/str_cat.h"
#include "pmu/base/files.h"
#include "pmu/perf/descriptor_budget.h"
#include "tests/support/credentials.h"
#include "tests/support/crowd.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"

namespace testing_support {
namespace {

// How many of them the server has neither answered nor closed.
std::size_t CountWaiting(const std::list<pmu::UniqueFd>& sockets) {
  return std::ranges::count_if(sockets, [](const pmu::UniqueFd& socket) {
    pollfd wanted{socket.get(), POLLIN};
    return ::poll(&wanted, 1, 0) == 0;
  });
}

std::list<pmu::UniqueFd> ConnectMany(int port, int count, const char* from = "127.0.0.1") {
  pmu::RaiseDescriptorLimit();
  std::list<pmu::UniqueFd> sockets;
  for (int i = 0; i < count; ++i) sockets.push_back(Connect(port, from));
  return sockets;
}

void SendText(const pmu::UniqueFd& socket, const std::string& text) {
  ::send(socket.get(), text.data(), text.size(), MSG_NOSIGNAL);
}

TEST(Clients, ThatDripAreCutOff) {
  Daemon daemon;
  daemon.Start("");
  const RudeCrowd crowd(daemon.port, 50);
  EXPECT_EQ(Get(daemon.port, "/metrics").status, 200);
  EXPECT_TRUE(Eventually([&] { return crowd.drippers_cut_off > 0; }));
}

TEST(Clients, AreClosedUponInHttpOneZero) {
  Daemon daemon;
  daemon.Start("");
  const pmu::UniqueFd socket = Connect(daemon.port);
  SendText(socket, "GET /-/healthy HTTP/1.0\r\nConnection: keep-alive\r\n\r\n");
  EXPECT_THAT(pmu::ReadToEnd(socket.get(), 1000).value(), testing::HasSubstr("Connection: close"));
}

// A close with the body unread would reset the connection, and the send would fail.
TEST(Clients, ThatSendALargeBodyBeforeTheyReadStillGetTheirAnswer) {
  Daemon daemon;
  daemon.Start("");
  const pmu::UniqueFd socket = Connect(daemon.port);
  const std::string request =
      "POST /metrics HTTP/1.1\r\nContent-Length: 20971520\r\n\r\n" + std::string(20 << 20, 'x');
  EXPECT_EQ(::send(socket.get(), request.data(), request.size(), MSG_NOSIGNAL), request.size());
  EXPECT_THAT(pmu::ReadToEnd(socket.get(), 1000).value(), testing::StartsWith("HTTP/1.1 405"));
}

TEST(Crowd, OfAThousandThatSayNothingIsStillWaitingWhenAScrapeIsAnswered) {
  Daemon daemon;
  daemon.Start("");
  const std::list<pmu::UniqueFd> silent = ConnectMany(daemon.port, 1000);
  EXPECT_EQ(Get(daemon.port, "/metrics").status, 200);
  EXPECT_EQ(CountWaiting(silent), 1000);
  EXPECT_TRUE(Eventually([&] { return CountWaiting(silent) == 0; }));
}

TEST(Crowd, PastTheLimitOnConnectionsGivesWayToAScrape) {
  Daemon daemon;
  daemon.Start("");
  const pmu::UniqueFd kept = Connect(daemon.port, "127.0.0.2");
  SendText(kept, "HEAD /metrics HTTP/1.1\r\nHost: x\r\n\r\n");
  std::array<char, 1024> reply{};
  ASSERT_GT(::recv(kept.get(), reply.data(), reply.size(), 0), 0);
  const std::list<pmu::UniqueFd> silent = ConnectMany(daemon.port, 2000);
  EXPECT_EQ(Get(daemon.port, "/metrics").status, 200);
  EXPECT_LT(CountWaiting(silent), 1500);
  SendText(kept, "HEAD /metrics HTTP/1.1\r\nHost: x\r\n\r\n");
  EXPECT_GT(::recv(kept.get(), reply.data(), reply.size(), 0), 0);
}

TEST(Crowd, OfOutsidersGetsLittleRoomAndHealthChecksStillPass) {
  Daemon daemon;
  daemon.Start("", {}, {"--web.allow=127.0.0.2"});
  const std::list<pmu::UniqueFd> allowed = ConnectMany(daemon.port, 10, "127.0.0.2");
  const std::list<pmu::UniqueFd> outsiders = ConnectMany(daemon.port, 1000);
  EXPECT_EQ(Get(daemon.port, "/-/healthy").status, 200);
  EXPECT_LE(CountWaiting(outsiders), 128);
  EXPECT_EQ(CountWaiting(allowed), 10);
}

// Checking all the guesses first would take half a minute of a CPU.
TEST(Crowd, OfWrongPasswordsWaitsWhileTheRightOneIsServed) {
  Daemon daemon;
  const std::string file = "basic_auth_users: {p: '" + BcryptHash("right", 10) + "'}";
  daemon.Start("", {}, {"--web.config.file", daemon.dir.Write("web.yml", file)});
  const std::list<pmu::UniqueFd> guessers = ConnectMany(daemon.port, 600, "127.0.0.2");
  for (const pmu::UniqueFd& socket : guessers) {
    SendText(socket, absl::StrCat("GET /metrics HTTP/1.0\r\n",
                                  BasicAuth("p", absl::StrCat(socket.get())), "\r\n"));
  }
  // By the time that the first is refused, all have queued.
  ASSERT_TRUE(Eventually([&] { return CountWaiting(guessers) < guessers.size(); }));
  EXPECT_EQ(Request(daemon.port, "GET", "/metrics", BasicAuth("p", "right")).status, 200);
  EXPECT_GT(CountWaiting(guessers), 300);
}

// The limit on tasks counts all of a user's, so the user is one that no other process has.
void BecomeLoneUserWithTasks(rlim_t most) {
  const rlimit limit{most, most};
  if (::setrlimit(RLIMIT_NPROC, &limit) != 0 || ::setuid(1'000'000 + ::getppid()) != 0)
    ::_exit(126);
}

TEST(Crowd, ThatIdlesGivesUpTheThreadsThatTheDaemonNeeds) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  daemon.Start("targets: {t: {cpus: 0, bundles: page-faults}}",
               [] { BecomeLoneUserWithTasks(40); });
  const pid_t pid = daemon.process->pid();
  const auto tasks = [&] {
    return pmu::ListDirectory(absl::StrCat("/proc/", pid, "/task")).size();
  };
  std::list<pmu::UniqueFd> idle;
  for (int i = 0; i < 60; ++i) {
    SendText(idle.emplace_back(Connect(daemon.port)), "HEAD /-/ready HTTP/1.1\r\n\r\n");
    std::array<char, 1024> reply{};
    ASSERT_GT(::recv(idle.back().get(), reply.data(), reply.size(), 0), 0) << i;
  }
  EXPECT_TRUE(Eventually([&] { return tasks() <= 32; })) << tasks();
  EXPECT_GT(CountWaiting(idle), 10);
  std::list<Process> others;
  const auto leave_no_thread = [&] {
    while (tasks() + others.size() < 40)
      others.emplace_back(Arguments{"sleep", "100"}, [] { BecomeLoneUserWithTasks(100); });
  };
  leave_no_thread();
  EXPECT_EQ(daemon.Command({"reload"}).status, 0);
  leave_no_thread();
  daemon.Stop();
}

TEST(Crowd, ThatComesAllAtOnceLeavesSpareThreadsToo) {
  SKIP_UNLESS_ROOT();
  // The first crowd fits under the limit, but only by taking the spare threads.
  for (const int count : {30, 200}) {
    Daemon daemon;
    daemon.Start("targets: {t: {cpus: 0, bundles: page-faults}}",
                 [] { BecomeLoneUserWithTasks(40); });
    daemon.process->Signal(SIGSTOP);
    const std::list<pmu::UniqueFd> crowd = ConnectMany(daemon.port, count);
    for (const pmu::UniqueFd& client : crowd) SendText(client, "HEAD /-/ready HTTP/1.1\r\n\r\n");
    daemon.process->Signal(SIGCONT);
    EXPECT_EQ(Get(daemon.port, "/metrics").status, 200) << count;
    const std::string tasks = absl::StrCat("/proc/", daemon.process->pid(), "/task");
    EXPECT_TRUE(Eventually([&] { return pmu::ListDirectory(tasks).size() <= 32; }, 4)) << count;
  }
}

TEST(Start, WithTooFewThreadsSaysSo) {
  SKIP_UNLESS_ROOT();
  for (rlim_t most = 1; most <= 4; ++most) {
    const Finished run = RunExporter({"--web.listen-address=127.0.0.1:0", "--control.socket", ""},
                                     [&] { BecomeLoneUserWithTasks(most); });
    EXPECT_EQ(run.status, 1) << most;
    EXPECT_THAT(run.err, testing::HasSubstr("raise the limit on tasks")) << most;
  }
}

TEST(Clients, ThatReadSteadilyGetSevenMegabytesAtHalfAMegabyteASecond) {
  SKIP_UNLESS_ROOT();
  std::list<Worker> workers;
  for (int i = 0; i < 100; ++i) workers.emplace_back(absl::StrCat("wide-", i));
  std::string bundle = "counters: {f: faults}\nmetrics: {x: {label: k, formulas: {";
  for (int i = 0; i < 200; ++i) absl::StrAppend(&bundle, std::string(300, 'v'), i, ": '1', ");
  Daemon daemon;
  daemon.AddBundle("wide", bundle + "}}}");
  daemon.Start("targets: {t: {threads: {thread: 'wide-.*'}, bundles: wide}}");
  const Finished slow =
      RunToEnd({"curl", "-fsS", "--limit-rate", "500000", "-o", "/dev/null", "-w",
                "%{size_download}", absl::StrCat("http://127.0.0.1:", daemon.port, "/metrics")});
  EXPECT_EQ(slow.status, 0) << slow.err;
  EXPECT_GT(std::stod(slow.out), 7e6);
}

TEST(Clients, ThirtyTwoAtOnceGetWholeAndConsistentBodies) {
  SKIP_UNLESS_ROOT();
  std::list<Worker> scrapers;
  for (int i = 0; i < 32; ++i) scrapers.emplace_back(absl::StrCat("scraper-", i));
  Daemon daemon;
  daemon.Start(absl::StrCat(
      kEager,
      "targets: {t: {threads: {thread: 'scraper-.*'}, bundles: [page-faults, scheduler]}}"));
  for (Worker& scraper : scrapers) {
    scraper.Begin([&] {
      Scrape last;
      for (int i = 0; i < 5; ++i) {
        Scrape next = daemon.Metrics();
        EXPECT_EQ(next.Select("pmu_thread_context_switches_total").size(), 32);
        EXPECT_TRUE(next.Has("pmu_exporter_build_info"));
        next.ExpectNoFallSince(last);
        last = std::move(next);
      }
    });
  }
  for (Worker& scraper : scrapers) scraper.Wait();
}

}  // namespace
}  // namespace testing_support
