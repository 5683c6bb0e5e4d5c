#include "exporter/packets/vpp/vpp_packets.h"

#include <csignal>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "pmu/base/status.h"

namespace exporter {
namespace {

using Instances = PacketConfig::Instances;

std::uint64_t SumOfSelected(const std::vector<std::uint64_t>& row,
                            const std::vector<bool>& selected) {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < selected.size(); ++i) sum += selected[i] ? row[i] : 0;
  return sum;
}

}  // namespace

// Scrapes take mutex_, so it is not held while VPP is waited for, nor while a segment is unmapped.
void VppPackets::Maintain(const SourceClient& client) {
  absl::StatusOr<std::shared_ptr<VppAttachment>> attachment = connection_.Refresh();
  std::vector<WorkerThread> threads;
  if (attachment.ok() && client.wants_dataplane_events && config_.instances == Instances::kCpus)
    threads = ReadWorkerThreads(roots_, (*attachment)->pid);
  const absl::MutexLock lock(&mutex_);
  std::swap(attachment_, attachment);
  threads_ = std::move(threads);
  const bool is_another_vpp = attachment.value_or(nullptr) != attachment_.value_or(nullptr);
  const bool needs_graph = client.wants_dataplane_events || config_.instances == Instances::kNodes;
  if (is_another_vpp) restarts_.Break();
  if (graph_ && (is_another_vpp || !needs_graph)) {
    earlier_generations_ += graph_->clears() + 1;
    graph_.reset();
    drops_.clear();
  }
  if (needs_graph && !graph_) graph_.emplace();
  // The graph can correct a refresh only by the one before, however rare scrapes are.
  if (attachment_.ok()) FollowGraph({}).IgnoreError();
}

absl::StatusOr<PacketReading> VppPackets::Read(Deadline deadline) {
  const absl::MutexLock lock(&mutex_);
  if (!attachment_.ok()) return attachment_.status();
  if ((*attachment_)->pid > 0 && ::kill((*attachment_)->pid, 0) != 0 && errno == ESRCH)
    return connection_.Down("the process has ended. Counting resumes when VPP is back");
  absl::StatusOr<PacketReading> reading;
  if (const absl::Status status = FollowGraph(deadline); !status.ok()) {
    reading = status;
  } else {
    reading = config_.instances == Instances::kNodes ? ReadNodes() : ReadThreads(deadline);
  }
  return reading.ok() ? reading : connection_.Down(reading.status().message());
}

absl::Status VppPackets::FollowGraph(Deadline deadline) {
  if (!graph_) return absl::OkStatus();
  absl::StatusOr<std::optional<VppNodeCounts>> counts =
      (*attachment_)->segment.ReadNodes(VppSegment::PauseUntil(deadline), graph_->heartbeat());
  PMU_RETURN_IF_ERROR(counts.status());
  const bool is_new = counts->has_value();
  if (is_new) graph_->Add(std::move(counts->value()));
  // The drops are set against the graph's packets, so they are taken at its refreshes.
  const bool wants_drops =
      config_.instances != Instances::kNodes && (is_new || !graph_->has_node_counters());
  return wants_drops ? ReadDrops(deadline) : absl::OkStatus();
}

absl::Status VppPackets::ReadDrops(Deadline deadline) {
  const absl::StatusOr<VppReceived> received =
      (*attachment_)->segment.Read(VppSegment::PauseUntil(deadline), /*with_drops=*/true);
  PMU_RETURN_IF_ERROR(received.status());
  const auto selected = SelectInterfaces(config_.interfaces, received->interfaces);
  PMU_RETURN_IF_ERROR(selected.status());
  drops_.clear();
  for (const std::vector<std::uint64_t>& row : received->drops)
    drops_.push_back(SumOfSelected(row, *selected));
  return absl::OkStatus();
}

absl::StatusOr<PacketReading> VppPackets::ReadThreads(Deadline deadline) {
  const absl::StatusOr<VppReceived> received =
      (*attachment_)->segment.Read(VppSegment::PauseUntil(deadline));
  PMU_RETURN_IF_ERROR(received.status());
  const auto selected = SelectInterfaces(config_.interfaces, received->interfaces);
  PMU_RETURN_IF_ERROR(selected.status());

  PacketReading reading{.keys_are_single_threads = true};
  RestartDetector::Parts parts;
  std::vector<std::uint64_t> by_interface(selected->size());
  std::uint64_t total = 0;
  for (std::size_t row = 0; row < received->by_thread.size(); ++row) {
    const std::uint64_t sum = SumOfSelected(received->by_thread[row], *selected);
    if (config_.instances == Instances::kThreads) reading.by_instance[KeyOfRow(row)] = sum;
    total += sum;
    for (std::size_t i = 0; i < by_interface.size(); ++i)
      by_interface[i] += received->by_thread[row][i];
  }
  if (config_.instances != Instances::kThreads) reading.total = total;
  for (std::size_t i = 0; i < by_interface.size(); ++i) {
    if ((*selected)[i]) parts[absl::StrCat(i)] = by_interface[i];
  }
  reading.generation = restarts_.Update(std::move(parts), config_.interfaces.empty());
  if (!graph_) return reading;
  reading.dataplane = StartDataplaneReading();
  if (!graph_->has_node_counters()) reading.dataplane.generation += reading.generation;
  AddThreadWork(received->by_thread.size(), reading.dataplane);
  return reading;
}

DataplaneReading VppPackets::StartDataplaneReading() const {
  DataplaneReading reading{.generation = earlier_generations_ + graph_->clears()};
  if (!graph_->has_node_counters()) {
    reading.why_absent[pmu::kWorkTicks] = reading.why_absent[pmu::kLoopTicks] =
        kAdviceForNodeCounters;
    return reading;
  }
  reading.time = graph_->time();
  if (!LoopTicks()) {
    reading.why_absent[pmu::kLoopTicks] =
        "the rate of VPP's ticks is not known, as /proc/cpuinfo has no BogoMIPS";
  }
  return reading;
}

void VppPackets::AddThreadWork(std::size_t rows, DataplaneReading& reading) const {
  const std::uint64_t all_drops = std::accumulate(drops_.begin(), drops_.end(), std::uint64_t{0});
  const bool has_drops =
      rows > 0 && drops_.size() == rows && (all_drops > 0 || !graph_->HasOnlyDriversWithoutDrops());
  // The DPDK plugin's main thread fetches the drops of whole ports, and books them as its own.
  const bool shares_drops = has_drops && rows > 1 && drops_[0] > 0;
  reading.why_absent[pmu::kDrops] =
      has_drops ? "VPP counts drops per interface, not per worker"
                : "VPP counts drops only on the interfaces of its DPDK plugin";
  if (has_drops) reading.total_drops = all_drops;
  for (std::size_t row = 0; row < rows; ++row) {
    DataplaneReading::Worker worker{.is_forwarding = row > 0 || rows == 1};
    if (has_drops && !shares_drops) worker.counts[pmu::kDrops] = drops_[row];
    if (graph_->has_node_counters() && row < graph_->threads().size()) {
      worker.packets = graph_->threads()[row].packets;
      worker.counts[pmu::kWorkTicks] = graph_->threads()[row].work_ticks;
      worker.counts[pmu::kLoopTicks] = LoopTicks();
    }
    // Where the main thread shares a CPU with a worker, the worker's counts stand.
    reading.by_instance[KeyOfRow(row)] = worker;
  }
}

absl::StatusOr<PacketReading> VppPackets::ReadNodes() {
  if (!graph_->has_node_counters()) return absl::UnavailableError(kAdviceForNodeCounters);
  PacketReading reading{.dataplane = StartDataplaneReading()};
  reading.generation = reading.dataplane.generation;
  reading.dataplane.why_absent[pmu::kWorkTicks] =
      "an input node's ticks include its empty polls, so its work ticks are left out while it gets "
      "under 32 packets per call";
  for (std::size_t row = 0; row < graph_->threads().size(); ++row) {
    for (const auto& [name, node] : graph_->threads()[row].nodes) {
      const std::string key = NodeKey(KeyOfRow(row), name);
      reading.by_instance[key] = node.packets;
      DataplaneReading::Worker& worker = reading.dataplane.by_instance[key];
      worker = {
          .packets = node.packets, .calls = node.calls, .is_idle_poller = node.is_idle_poller};
      if (!node.is_idle_poller) worker.counts[pmu::kWorkTicks] = node.work_ticks;
      worker.counts[pmu::kLoopTicks] = LoopTicks();
    }
  }
  return reading;
}

std::string VppPackets::KeyOfRow(std::size_t row) const {
  std::string name = (*attachment_)->ThreadName(row);
  for (const WorkerThread& thread : threads_) {
    if (thread.name == name && thread.cpus.size() == 1) return absl::StrCat(*thread.cpus.begin());
  }
  return name;
}

// VPP counts no ticks between its nodes, so a loop's ticks are those of the time that has passed.
std::optional<std::uint64_t> VppPackets::LoopTicks() const {
  if (tick_hertz_ <= 0) return std::nullopt;
  return static_cast<std::uint64_t>(std::min(pmu::Seconds(graph_->time()) * tick_hertz_, 1.8e19));
}

}  // namespace exporter
