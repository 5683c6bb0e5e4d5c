#pragma once

#include <poll.h>

#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "exporter/base/unix_socket.h"
#include "tests/support/process.h"
#include "tests/support/workload.h"

namespace testing_support {

// A real dpdk-testpmd. Two workers each poll one null port; the second copies large packets, and
// so handles far fewer.
class Testpmd {
 public:
  void Start() { Run({"--vdev=net_null1,copy=1,size=2000"}, {"--nb-cores=2"}, 1); }

  // Instead, one worker polls port 2, which is a bond of the other two.
  void StartOnABond() {
    const char* member = IsNew() ? "member" : "slave";
    Run({"--vdev=net_null1",
         absl::StrCat("--vdev=net_bonding0,mode=0,", member, "=net_null0,", member, "=net_null1")},
        {"--nb-cores=1", "--portmask=0x4"}, 2);
  }

  void Kill() { process_.reset(); }

  // DPDK's own count for a port's queue, over a connection of the test's.
  double Received(int port) const {
    const absl::StatusOr<pmu::UniqueFd> fd = exporter::ConnectTo(socket(), SOCK_SEQPACKET);
    if (!fd.ok()) return -1;
    const std::string request = absl::StrCat("/ethdev/stats,", port);
    ::send(fd->get(), request.data(), request.size(), MSG_NOSIGNAL);
    std::string reply;
    for (int message = 0; message < 2; ++message) {
      exporter::AwaitSocket(fd->get(), POLLIN, exporter::In(std::chrono::seconds(5)));
      reply.resize(1 << 14);
      reply.resize(std::max<ssize_t>(::recv(fd->get(), reply.data(), reply.size(), 0), 0));
    }
    nlohmann::json stats = nlohmann::json::parse(reply, nullptr, false);
    return stats.is_object() && stats["/ethdev/stats"].is_object()
               ? stats["/ethdev/stats"]["ipackets"].get<double>()
               : -1;
  }

  // A target named fwd.
  std::string Target() const {
    const char* worker = IsNew() ? "dpdk-worker" : "rte-worker-";
    return absl::StrCat("  fwd:\n    threads: {process: dpdk-testpmd, thread: ", worker,
                        ".*}\n    bundles: packet-cost\n",
                        "    packets: {dpdk: {socket: ", socket(), ", queues: {", worker,
                        "1: '0:0', ", worker, "2: '1:0'}}}\n");
  }

  std::string socket() const { return dir_ / "dpdk/t/dpdk_telemetry.v2"; }
  pid_t pid() const { return process_->pid(); }

 private:
  static bool IsNew() {
    return RunToEnd({"dpkg", "--compare-versions",
                     RunToEnd({"dpkg-query", "-Wf", "${Version}", "dpdk-dev"}).out, "ge", "23.11"})
               .status == 0;
  }

  void Run(const Arguments& devices, const Arguments& forwarding, int last_port) {
    Arguments all = {"dpdk-testpmd",
                     absl::StrCat("--lcores=0@0,1@", LastCpu(), ",2@0"),
                     "--no-huge",
                     "-m",
                     "256",
                     "--no-pci",
                     "--no-shconf",
                     "--file-prefix=t",
                     "--vdev=net_null0"};
    all.insert(all.end(), devices.begin(), devices.end());
    all.insert(all.end(), {"--", "--no-mlockall", "--total-num-mbufs=4096", "--no-flush-rx",
                           "--stats-period=60", "--port-topology=loop"});
    all.insert(all.end(), forwarding.begin(), forwarding.end());
    process_.emplace(all, [this] { ::setenv("RUNTIME_DIRECTORY", dir_.path().c_str(), 1); });
    if (!Eventually([&] { return Received(last_port) > 0; }, 60))
      throw std::runtime_error(process_->out() + process_->err());
  }

  TempDir dir_;
  std::optional<Process> process_;
};

}  // namespace testing_support
