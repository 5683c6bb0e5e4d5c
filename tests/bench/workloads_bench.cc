// What it costs to count many cgroups, processes and threads, by each method. It needs root.
// Arguments choose among the benchmarks.

#include <netinet/in.h>
#include <sys/prctl.h>

#include <list>

#include "tests/bench/measure.h"
#include "tests/support/cgroup.h"
#include "tests/support/interrupts.h"
#include "tests/support/workload.h"

namespace testing_support {
namespace {

using absl::PrintF;
using absl::StrCat;

std::list<Cgroup> MakeCgroups(int count) {
  std::list<Cgroup> cgroups;
  for (int i = 0; i < count; ++i) cgroups.emplace_back(StrCat(i));
  return cgroups;
}

std::string CgroupsTarget(const std::string& method,
                          const std::string& bundles = "scheduler, page-faults") {
  return StrCat("min_interval: 0s\ntargets: {t: {cgroups: '", Cgroup::Prefix(),
                "*', method: ", method, ", bundles: [", bundles, "]}}");
}

double Counting(const Daemon& daemon) {
  return daemon.Metrics().Select("pmu_bundle_instances", {{"state", "counting"}}).at(0).value;
}

void Descriptors() {
  for (const int count : {20, 2000}) {
    const std::list<Cgroup> cgroups = MakeCgroups(count);
    for (const char* method : {"events", "bpf"}) {
      Daemon daemon;
      daemon.Start(CgroupsTarget(method));
      const std::size_t open =
          pmu::ListDirectory(StrCat("/proc/", daemon.process->pid(), "/fd")).size();
      PrintF("%4d cgroups by %-6s: %5d descriptors in all, %5.2f ms a scrape, %4.1f MB\n", count,
             method, open, ScrapeCost(*daemon.process, daemon.port, 50) * 1e3,
             Megabytes(*daemon.process));
    }
  }
}

// Two processes on one CPU, which pass a byte back and forth whenever they are asked to.
class PingPong {
 public:
  PingPong(const Cgroup& first, const Cgroup& second, const char* second_name) {
    for (auto* ends : {&orders_, &answers_, &there_, &back_, &own_}) {
      if (::pipe(ends->data()) != 0) throw std::runtime_error("no pipe");
    }
    Start(echo_, second, second_name, [&](char byte) {
      while (::read(there_[0], &byte, 1) == 1 && ::write(back_[1], &byte, 1) == 1) continue;
    });
    Start(caller_, first, "pinger", [&](char byte) {
      while (::read(orders_[0], &byte, 1) == 1) {
        const Timing timing{Time(there_[1], back_[0]) / 2, Time(own_[1], own_[0])};
        if (::write(answers_[1], &timing, sizeof timing) < 0) return;
      }
    });
  }

  // A shared machine changes its speed from second to second. So each short run is set against the
  // same calls without a switch, which no method slows. `controls` gets the nanoseconds of those.
  double SwitchOverControl(std::vector<double>& controls) const {
    std::vector<double> ratios;
    for (int run = 0; run < 400; ++run) {
      Timing timing{};
      if (::write(orders_[1], "x", 1) != 1 || ::read(answers_[0], &timing, sizeof timing) < 0)
        throw std::runtime_error("no answer");
      ratios.push_back(timing.with_switch / timing.control);
      controls.push_back(timing.control);
    }
    return Median(ratios);
  }

 private:
  struct Timing {
    double with_switch;
    double control;
  };

  // The nanoseconds of a write and a read.
  static double Time(int out, int in) {
    constexpr int kRounds = 200;
    char byte = 0;
    const double start = SecondsOf(CLOCK_MONOTONIC);
    for (int i = 0; i < kRounds && ::write(out, &byte, 1) == 1 && ::read(in, &byte, 1) == 1;) ++i;
    return (SecondsOf(CLOCK_MONOTONIC) - start) / kRounds * 1e9;
  }

  static void Start(std::optional<Process>& process, const Cgroup& cgroup, const char* name,
                    const std::function<void(char)>& work) {
    process.emplace(Arguments{"true"}, [&] {
      ::prctl(PR_SET_PDEATHSIG, SIGKILL);
      ::prctl(PR_SET_NAME, name);
      PinTo(LastCpu());
      cgroup.Take(0);
      work('x');
    });
  }

  std::array<int, 2> orders_{}, answers_{}, there_{}, back_{}, own_{};
  std::optional<Process> echo_, caller_;
};

void Switches() {
  const std::list<Cgroup> cgroups = MakeCgroups(2000);
  const PingPong within(cgroups.front(), cgroups.front(), "ponger");
  const PingPong between(*std::next(cgroups.begin(), 700), *std::next(cgroups.begin(), 1300),
                         "ponger");
  const auto tasks = [](const char* selector) {
    return StrCat("targets: {t: {", selector,
                  ": {process: p.nger}, bundles: [scheduler, page-faults]}}");
  };
  const std::vector<std::pair<const char*, std::string>> ways = {
      {"cgroups by events", CgroupsTarget("events")},
      {"cgroups by bpf", CgroupsTarget("bpf")},
      {"with the culprits", CgroupsTarget("bpf", "cpu-time, page-faults, cpu-neighbours")},
      {"processes", tasks("processes")},
      {"threads", tasks("threads")}};
  std::vector<double> controls;
  std::vector<double> bare;
  std::map<std::string, std::array<std::vector<double>, 2>> added;
  for (int round = 0; round < 7; ++round) {
    for (const auto& [name, config] : ways) {
      ::sleep(2);  // The kernel keeps its hooks for events for a second after the last has closed.
      const std::array before = {within.SwitchOverControl(controls),
                                 between.SwitchOverControl(controls)};
      Daemon daemon;
      daemon.Start(config);
      added[name][0].push_back(within.SwitchOverControl(controls) - before[0]);
      added[name][1].push_back(between.SwitchOverControl(controls) - before[1]);
      bare.push_back(before[0]);
    }
  }
  const double unit = Median(controls);
  PrintF("added to a switch of %.0f ns, among 2,000 cgroups (median, least, most):\n",
         Median(bare) * unit);
  for (const auto& [name, config] : ways) {
    PrintF("  %-17s", name);
    for (const int place : {0, 1}) {
      const auto [least, most] = std::ranges::minmax(added[name][place]);
      PrintF("  %s %5.0f ns (%.0f, %.0f)", place == 0 ? "within one cgroup" : "between two",
             Median(added[name][place]) * unit, least * unit, most * unit);
    }
    PrintF("\n");
  }
}

// The nanoseconds that a configuration adds to a step on the last CPU. `control` is a step that it
// does not slow, against which the machine's changes of speed cancel out.
double AddedTo(const std::function<void()>& step, const std::function<void()>& control,
               const std::string& config, double& bare) {
  Worker worker("timed", LastCpu());
  std::vector<double> controls;
  const auto time = [](const std::function<void()>& one) {
    constexpr int kSteps = 100;
    const double start = SecondsOf(CLOCK_MONOTONIC);
    for (int i = 0; i < kSteps; ++i) one();
    return (SecondsOf(CLOCK_MONOTONIC) - start) / kSteps * 1e9;
  };
  const auto over_control = [&] {
    std::vector<double> ratios;
    worker.Do([&] {
      for (int run = 0; run < 2000; ++run)
        ratios.push_back(time(step) / controls.emplace_back(time(control)));
    });
    return Median(ratios);
  };
  std::vector<double> without;
  std::vector<double> added;
  for (int round = 0; round < 7; ++round) {
    ::sleep(2);
    without.push_back(over_control());
    Daemon daemon;
    daemon.Start(config, MountTracefs);
    if (daemon.Metrics().Sum("pmu_bundle_up") == 0) throw std::runtime_error(daemon.log());
    added.push_back(over_control() - without.back());
  }
  bare = Median(without) * Median(controls);
  return Median(added) * Median(controls);
}

void Syscalls() {
  const Cgroup cgroup("idle");
  double bare = 0;
  const double added =
      AddedTo([] { ::getppid(); }, [] { Spin(300); }, CgroupsTarget("bpf", "syscalls"), bare);
  PrintF("syscalls adds %.0f ns to a call of %.0f ns, in a cgroup that is not selected\n", added,
         bare);
}

// A datagram on loopback raises one softirq, whose two hooks are the same as an interrupt's.
void Interruptions() {
  const Worker elsewhere("elsewhere", 0);
  const pmu::UniqueFd socket(::socket(AF_INET, SOCK_DGRAM, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (::bind(socket.get(), generic, size) != 0 ||
      ::getsockname(socket.get(), generic, &size) != 0 ||
      ::connect(socket.get(), generic, size) != 0)
    throw std::runtime_error("no socket");
  const auto send = [&] {
    char byte = 0;
    ::send(socket.get(), &byte, 1, 0);
    ::recv(socket.get(), &byte, 1, 0);
  };
  for (const char* thread : {"elsewhere", "timed"}) {
    double bare = 0;
    const double added = AddedTo(
        send,
        [] {
          for (int i = 0; i < 10; ++i) ::getppid();
        },
        StrCat("targets: {t: {threads: {thread: ", thread, "}, bundles: interruptions}}"), bare);
    PrintF("interruptions of the thread '%s' adds %.0f ns to a datagram of %.0f ns\n", thread,
           added, bare);
  }
}

// Each pod waits for many others, so all have their full number of culprits.
void Pods() {
  std::list<Cgroup> pods;
  std::list<Process> loads;
  for (int i = 0; i < 200; ++i) pods.emplace_back(absl::StrFormat("pod%032x", i));
  Daemon daemon;
  daemon.Start(StrCat(pmu::ReadFile(PMU_SOURCE_DIR "/config/exporter.yaml").value(),
                      "  pods: {cgroups: '", Cgroup::Prefix(),
                      "*', bundles: [cpu-time, cpu-neighbours, inst-and-clock, last-level-cache, "
                      "scheduler, page-faults]}"),
               BusyCpu::KeepAway);
  for (const Cgroup& pod : pods)
    loads.emplace_back(Arguments{"true"}, [&] { pod.Take(0), ::sleep(2), Spin(30'000'000); });
  for (Process& load : loads) load.Wait();
  const std::size_t series = daemon.Metrics().samples().size();
  BusyCpu busy;
  const double interrupts = busy.InterruptsDuring([&] {
    for (int i = 0; i < 10; ++i) ::usleep(1'100'000), Get(daemon.port, "/metrics");
  });
  PrintF("a host with 200 pods: %d time series, %.1f interrupts a scrape\n", series,
         interrupts / 10);
}

void ManyCgroups() {
  const std::list<Cgroup> cgroups = MakeCgroups(10'000);
  for (const char* method : {"events", "bpf"}) {
    Daemon daemon;
    daemon.Start(CgroupsTarget(method));
    const double percent = IdlePercent(daemon);
    PrintF("idle, 10,000 cgroups by %s, of which %.0f count: %.2f%% of a CPU\n", method,
           Counting(daemon), percent);
  }
}

void ManyThreads() {
  for (const int processes : {1, 1000}) {
    const Process others({"true"}, [&] {
      ::prctl(PR_SET_NAME, "crowd");
      for (int process = 1; process < processes && ::fork() != 0;) ++process;
      for (int i = 1; i < 20'000 / processes; ++i) std::thread(::pause).detach();
      ::prctl(PR_SET_PDEATHSIG, SIGKILL);
      ::pause();
    });
    ::sleep(5);
    Daemon daemon;
    daemon.AddBundle("one", "counters: {f: faults}");
    daemon.Start("targets: {t: {threads: {process: crowd}, bundles: one}}");
    const double percent = IdlePercent(daemon);
    PrintF("idle, 20,000 threads of %d processes, of which %.0f count: %.2f%% of a CPU\n",
           processes, Counting(daemon), percent);
  }
}

}  // namespace
}  // namespace testing_support

int main(int argc, char** argv) {
  using namespace testing_support;
  RunBenchmarks(argc, argv,
                {{"descriptors", Descriptors},
                 {"switches", Switches},
                 {"syscalls", Syscalls},
                 {"interruptions", Interruptions},
                 {"pods", Pods},
                 {"many-cgroups", ManyCgroups},
                 {"many-threads", ManyThreads}});
}
