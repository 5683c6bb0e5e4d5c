#pragma once

#include "exporter/count/count_source.h"
#include "exporter/packets/packet_source.h"
#include "exporter/packets/vpp/vpp_connection.h"
#include "exporter/packets/vpp/vpp_graph.h"
#include "pmu/base/thread.h"

namespace exporter {

// The packets, drops and ticks of VPP's threads or graph nodes, from its statistics segment.
class VppPackets final : public CountSource {
 public:
  explicit VppPackets(const SourceContext& context)
      : config_(context.target.packets),
        roots_(context.machine.roots),
        tick_hertz_(context.machine.tsc_hertz),
        connection_(config_.socket, roots_) {}

  std::unique_ptr<Change> Prepare(Round& round) override;
  void Read(Sink& sink) override { AddPacketReport(Fetch(sink.at.deadline), sink); }
  // The key of a graph node is THREAD/NODE.
  absl::StatusOr<Report> Fetch(Deadline deadline);
  std::optional<std::string> ProcessName();  // None while no VPP answers.

 private:
  absl::Status FollowGraph(Deadline deadline) PMU_REQUIRES(mutex_);
  absl::StatusOr<Report> ReadThreads(Deadline deadline) PMU_REQUIRES(mutex_);
  absl::StatusOr<Report> ReadNodes() PMU_REQUIRES(mutex_);
  void StartEvents(Report& report) const PMU_REQUIRES(mutex_);
  absl::Status ReadDrops(Deadline deadline) PMU_REQUIRES(mutex_);
  void AddThreadWork(std::size_t rows, Report& report) const PMU_REQUIRES(mutex_);
  std::string KeyOfRow(std::size_t row) const PMU_REQUIRES(mutex_);
  void AddLoopTicks(Report::Counts& counts) const PMU_REQUIRES(mutex_);

  const PacketConfig config_;
  const pmu::Roots roots_;
  const double tick_hertz_;   // Zero if it is not known.
  VppConnection connection_;  // Only Prepare refreshes it.
  absl::Mutex mutex_;
  absl::StatusOr<std::shared_ptr<VppAttachment>> attachment_ ABSL_GUARDED_BY(mutex_);
  std::optional<VppGraph> graph_ ABSL_GUARDED_BY(mutex_);  // None unless a bundle needs it.
  // By row, as of the graph's last refresh. Empty if the segment has none.
  std::vector<std::uint64_t> drops_ ABSL_GUARDED_BY(mutex_);
  std::uint64_t earlier_generations_ ABSL_GUARDED_BY(mutex_) = 0;  // Those of earlier graphs.
  std::vector<WorkerThread> threads_ ABSL_GUARDED_BY(mutex_);      // Only for a target of CPUs.
  RestartDetector restarts_ ABSL_GUARDED_BY(mutex_);
};

// The lead source of a `nodes` target. Its instances are the graph nodes that have had a packet, on
// each of VPP's threads.
std::unique_ptr<CountSource> MakeVppNodes(const SourceContext& context);

}  // namespace exporter
