#pragma once

#include "exporter/base/ticker.h"
#include "exporter/count/count_source.h"
#include "exporter/packets/packet_source.h"
#include "exporter/packets/vpp/vpp_connection.h"
#include "exporter/packets/vpp/vpp_graph.h"
#include "exporter/packets/vpp/vpp_interfaces.h"
#include "pmu/base/thread.h"

namespace exporter {

// The packets, drops and ticks of VPP's threads or graph nodes, from its statistics segment.
class VppPackets final : public PacketSource {
 public:
  explicit VppPackets(const SourceContext& context)
      : config_(context.target.packets),
        roots_(context.machine.roots),
        tick_hertz_(context.machine.tsc_hertz),
        clock_(context.kernel),
        connection_(config_.socket, roots_) {}

  std::unique_ptr<Change> Prepare(Round& round) override;
  // The key of a graph node is THREAD/NODE.
  absl::StatusOr<Report> Fetch(Deadline deadline) override;
  absl::StatusOr<Report> Sample(Deadline deadline) override;
  std::optional<std::string> ProcessName();  // None while no VPP answers.

 private:
  std::optional<pmu::Nanos> Attach(Round& round);
  absl::Status CatchUp(Deadline deadline) PMU_REQUIRES(mutex_);
  absl::Status FollowGraph(Deadline deadline) PMU_REQUIRES(mutex_);
  absl::StatusOr<Report> ReadThreads(Deadline deadline) PMU_REQUIRES(mutex_);
  absl::StatusOr<Report> ReadNodes() PMU_REQUIRES(mutex_);
  void StartEvents(Report& report) const PMU_REQUIRES(mutex_);
  absl::Status FollowInterfaces(Deadline deadline) PMU_REQUIRES(mutex_);
  absl::Status TakeDrops(const VppReceived& received) PMU_REQUIRES(mutex_);
  void AddWork(std::size_t rows, Report& report) const PMU_REQUIRES(mutex_);
  void AddDrops(std::size_t rows, Report& report) const PMU_REQUIRES(mutex_);
  const WorkerThread* ThreadOfRow(std::size_t row) const PMU_REQUIRES(mutex_);
  std::string KeyOfRow(std::size_t row) const PMU_REQUIRES(mutex_);

  const PacketConfig config_;
  const pmu::Roots roots_;
  const double tick_hertz_;  // Zero if it is not known.
  pmu::Kernel& clock_;
  VppConnection connection_;  // Only Prepare refreshes it.
  absl::Mutex mutex_;
  absl::StatusOr<std::shared_ptr<VppAttachment>> attachment_ ABSL_GUARDED_BY(mutex_);
  std::optional<VppGraph> graph_ ABSL_GUARDED_BY(mutex_);  // None unless a bundle needs it.
  VppNodeCounts spare_ ABSL_GUARDED_BY(mutex_);
  // By row, as of the graph's last refresh. Empty if the segment has none.
  std::vector<std::uint64_t> drops_ ABSL_GUARDED_BY(mutex_);
  bool lists_only_dpdk_ ABSL_GUARDED_BY(mutex_) = false;           // Under `interfaces`.
  std::uint64_t earlier_generations_ ABSL_GUARDED_BY(mutex_) = 0;  // Those of earlier graphs.
  std::vector<WorkerThread> threads_ ABSL_GUARDED_BY(mutex_);
  std::vector<WorkerClock> clocks_ ABSL_GUARDED_BY(mutex_);  // By row, as of the last refresh.
  VppInterfaces interfaces_ ABSL_GUARDED_BY(mutex_){config_.interfaces};
  RecountDetector recounts_ ABSL_GUARDED_BY(mutex_);
  std::optional<Ticker>
      follower_;  // Only Prepare changes it. It uses the others, so it ends first.
};

// The lead source of a `nodes` target. Its instances are the graph nodes that have had a packet, on
// each of VPP's threads.
std::unique_ptr<CountSource> MakeVppNodes(const SourceContext& context);

}  // namespace exporter
