#pragma once

#include "exporter/base/log.h"
#include "tests/support/cpu_load.h"
#include "tests/support/fake_vpp.h"
#include "tests/support/rig.h"
#include "tests/support/subject.h"
#include "tests/support/workload.h"

// Hosts that have, between them, every series that the dashboards and rules ask for.
namespace testing_support {

// The real collector on a fake machine that runs pods, services, a guest and VPP.
class MadeUpHost {
 public:
  static constexpr double kWorkSeconds = 0.06;
  static constexpr const char* kEverything = R"(min_interval: 0s
targets:
  host: {cpus: 0-1, packets: kernel, bundles: [inst-and-clock, core-power, topdown, cache-hierarchy, backend-memory, frontend-latency]}
  app: {threads: {process: app}, bundles: inst-and-clock}
  pods: {cgroups: ["*/*.service", "kube*/*/*"], exclude_cpus: 0-1, bundles: [cpu-time, inst-and-clock, cache-hierarchy, scheduler]}
  capped: {cpus: 0-1, max_instances: 1, bundles: scheduler}
  router: {threads: {process: vpp_main}, packets: {vpp: {socket: vpp}}, sample_interval: 1h, bundles: [worker-load, core-noise]}
  graph: {nodes: {vpp: {socket: vpp}}, bundles: worker-load}
  sockets: {uncore: all, bundles: [memory-bandwidth, energy, pcie-bandwidth, ddio, socket-links, numa-reads]})";

  MadeUpHost(const std::string& tree, const std::string& config) : rig(tree) {
    exporter::SetLogLevel(exporter::Level::kError);
    if (!rig.kernel.pmus.empty()) {
      rig.pmu().general = 8;
      rig.dir.Write("sys/bus/event_source/devices/uncore_iio_1/die0", "0000:17\n");
    }
    const int last_cpu = *rig.kernel.online.rbegin();
    rig.AddThread(50, "app", 51, "w", last_cpu);
    rig.AddThread(60, "vpp_main", 61, "vpp_wk_0", last_cpu);
    AddCgroups(last_cpu);
    rig.kernel.per_tick = [this](const FakeEvent& event) -> std::uint64_t {
      // The cycles in which the front end supplies nothing must fit in its empty slots.
      if (event.config == 0x400019c) return 20;
      return event.config == 0x3c ? cycles_ : 100 + event.config % 89;
    };
    rig.dir.Write("proc/cpuinfo",
                  "bogomips : 4000\n" + pmu::ReadFile(rig.dir / "proc/cpuinfo").value());
    Forward();
    rig.Configure(config);
  }

  void Work() {
    rig.kernel.Sleep(pmu::Nanos(static_cast<std::int64_t>(kWorkSeconds * 1e9)));
    Forward();
  }

  // Packets get dearer, pods hit their limits, a CPU is away for a moment, and a new thread may not
  // be counted.
  void GoWrong() {
    cycles_ *= 100;
    graph_.Refresh({{"ip4-lookup", 9000, 1'000'000, 20'000'000'000'000}}, 10'000);
    rig.RemoveThread(50, 51);
    for (const bool is_online : {false, true}) {
      rig.SetOnline(2, is_online);
      rig.collector.Discover();
    }
    more_throttled_ = 100'000'000;
    rig.kernel.access = FakeKernel::Access::kNone;
    rig.AddThread(50, "app", 52, "w", 0);
    rig.collector.Discover();
  }

  Rig rig;

 private:
  // The first two run. The second pod has no name, as if its logs could not be listed.
  void AddCgroups(int last_cpu) {
    const std::string pods = "kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod";
    const std::string uid(32, '1');
    rig.dir.Write("var/log/pods/shop_web_" + uid + "/app/0.log", "");
    cgroups_ = {pods + uid + ".slice", "system.slice/ssh.service",
                pods + std::string(32, '2') + ".slice",
                R"(machine.slice/machine-qemu\x2d1\x2dguest.scope)"};
    for (const std::string& name : cgroups_) {
      for (std::filesystem::path path = name; !path.empty(); path = path.parent_path())
        rig.dir.Write("sys/fs/cgroup/" + path.string() + "/cgroup.procs", "");
    }
    rig.dir.Write("sys/fs/cgroup/cgroup.procs", "");
    for (const int index : {0, 1})
      rig.kernel.running_cgroups[last_cpu - index] = rig.dir / ("sys/fs/cgroup/" + cgroups_[index]);
  }

  // The first two cgroups have a CPU each, and are throttled for half as long. The others hardly
  // run.
  void SetCpuTimes() {
    const std::int64_t now = rig.kernel.Now().count() / 1000;
    for (std::size_t i = 0; i < cgroups_.size(); ++i) {
      const std::int64_t used = i < 2 ? now : now / 100;
      rig.dir.Write(
          "sys/fs/cgroup/" + cgroups_[i] + "/cpu.stat",
          absl::StrCat("usage_usec ", used, "\nthrottled_usec ", used / 2 + more_throttled_, "\n"));
    }
    std::string stat;
    for (const int cpu : rig.kernel.online)
      absl::StrAppend(&stat, "cpu", cpu, " 0 0 0 ", now / 20'000, " 0\n");
    rig.dir.Write("proc/stat", stat);
  }

  // The kernel gets a few packets. VPP, at 2 GHz, gets a million in ten seconds and loses some.
  void Forward() {
    packets_ += 500;
    std::vector<std::uint32_t> by_cpu(rig.kernel.online.size());
    by_cpu[0] = by_cpu[1] = packets_;
    rig.SetKernelPackets(by_cpu);
    SetCpuTimes();
    graph_.Refresh({{"dpdk-input", 9'000'000, 1'000'000, 5000},
                    {"ip4-lookup", 9000, 1'000'000, 2'000'000'000}});
    graph_.missed[1][0] += 5000;
    rig.SetCpuShare(60, 61, 1);
    vpp_.Overwrite(SegmentBuilder({"eth0"}, {{0}, {graph_.nodes[0].vectors}}, 4, graph_).bytes);
  }

  std::vector<std::string> cgroups_;
  SegmentGraph graph_{.missed = {{0}, {0}}};
  FakeVpp vpp_{rig.dir / "vpp", std::string(1 << 16, '\0')};
  std::uint64_t cycles_ = 1000;
  std::uint32_t packets_ = 0;
  std::int64_t more_throttled_ = 0;  // In microseconds.
};

// The real daemon on this machine, with a packet source that is down and a reload that failed.
class LiveHost {
 public:
  LiveHost() {
    // Stands in for the hardware on the real path of regions, which has no seam.
    daemon.AddBundle(
        "mine",
        "counters: {cycles: task-clock, instructions: cpu-clock, l3_misses: "
        "task-clock, cache_base_instructions: cpu-clock}\nmetrics: {own: cycles / seconds}");
    daemon.dir.Write("var/log/pods/live_web_" + std::string(32, '3') + "/app/0.log", "");
    daemon.Start(
        absl::StrCat(
            kEager, RegionsOf("packet-cost, mine"),
            "  host: {cpus: all, bundles: [core-power, scheduler, page-faults]}\n",
            "  own: {threads: {thread: sender}, packets: {interfaces: lo}, bundles: [packet-cost, "
            "scheduler, page-faults, mine]}\n",
            "  tests: {processes: {pid: ", ::getpid(),
            "}, bundles: [mine, scheduler, page-faults]}\n",
            "  spinning: {threads: {thread: busy}, bundles: [mine, cpu-time, interruptions]}\n",
            "  gone: {threads: {thread: none}, packets: {vpp: {socket: none}}, bundles: "
            "packet-cost}\n",
            "  pods: {cgroups: ", cgroup_.name,
            ", bundles: [cpu-time, cpu-neighbours, scheduler, page-faults, syscalls]}"),
        MountTracefs, {"--path.rootfs", daemon.dir / ""});
    load_.Begin();
    subject_.emplace(daemon, "busy");
    daemon.WriteConfig("broken");
    EXPECT_FALSE(daemon.Reload());
  }

 private:
  const CpuCgroup cgroup_{"pod" + std::string(32, '3')};
  const CpuLoad load_{cgroup_, "load", 0, [] { ::usleep(2000); }};
  Worker sender_{"sender"};

 public:
  // It ends before the cgroup that it counts, and after the program that it probes.
  Daemon daemon;

 private:
  std::optional<Subject> subject_;
};

}  // namespace testing_support
