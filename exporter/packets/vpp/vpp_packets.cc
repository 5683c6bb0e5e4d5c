#include "exporter/packets/vpp/vpp_packets.h"

#include <csignal>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "pmu/base/status.h"

namespace exporter {
namespace {

Reason NoNodeCounters() {
  return {Cause::kNoDataplaneCount,
          "VPP does not publish its nodes' counts. Add statseg { per-node-counters on } to its "
          "startup.conf, and restart it"};
}

std::uint64_t SumOfSelected(const std::vector<std::uint64_t>& row,
                            const std::vector<bool>& selected) {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < selected.size(); ++i) sum += selected[i] ? row[i] : 0;
  return sum;
}

}  // namespace

// Scrapes take mutex_, so it is not held while VPP is waited for, nor while a segment is unmapped.
std::unique_ptr<Change> VppPackets::Prepare(Round& round) {
  absl::StatusOr<std::shared_ptr<VppAttachment>> attachment = connection_.Refresh();
  std::vector<WorkerThread> threads;
  if (attachment.ok() && WantsDataplaneEvents(round) && config_.worker_key == WorkerKey::kCpu)
    threads = ReadWorkerThreads(roots_, (*attachment)->pid);
  const absl::MutexLock lock(&mutex_);
  std::swap(attachment_, attachment);
  threads_ = std::move(threads);
  const bool is_another_vpp = attachment.value_or(nullptr) != attachment_.value_or(nullptr);
  const bool needs_graph = WantsDataplaneEvents(round) || config_.worker_key == WorkerKey::kNode;
  if (is_another_vpp) restarts_.Break();
  if (graph_ && (is_another_vpp || !needs_graph)) {
    earlier_generations_ += graph_->clears() + 1;
    graph_.reset();
    drops_.clear();
  }
  if (needs_graph && !graph_) graph_.emplace();
  // The graph can correct a refresh only by the one before, however rare scrapes are.
  if (attachment_.ok()) FollowGraph({}).IgnoreError();
  return nullptr;
}

absl::StatusOr<Report> VppPackets::Fetch(Deadline deadline) {
  const absl::MutexLock lock(&mutex_);
  if (!attachment_.ok()) return pmu::Unavailable(attachment_.status().message());
  if ((*attachment_)->pid > 0 && ::kill((*attachment_)->pid, 0) != 0 && errno == ESRCH)
    return connection_.Down("the process has ended. Counting resumes when VPP is back");
  if (const absl::Status status = FollowGraph(deadline); !status.ok())
    return connection_.Down(status.message());
  if (config_.worker_key == WorkerKey::kNode) return ReadNodes();
  absl::StatusOr<Report> report = ReadThreads(deadline);
  return report.ok() ? report : connection_.Down(report.status().message());
}

std::optional<std::string> VppPackets::ProcessName() {
  const absl::MutexLock lock(&mutex_);
  if (!attachment_.ok()) return std::nullopt;
  return (*attachment_)->ThreadName(0);
}

absl::Status VppPackets::FollowGraph(Deadline deadline) {
  if (!graph_) return absl::OkStatus();
  PMU_ASSIGN_OR_RETURN(
      std::optional<VppNodeCounts> counts,
      (*attachment_)->segment.ReadNodes(VppSegment::PauseUntil(deadline), graph_->heartbeat()));
  const bool is_new = counts.has_value();
  if (is_new) graph_->Add(std::move(counts.value()));
  // The drops are set against the graph's packets, so they are taken at its refreshes.
  const bool wants_drops =
      config_.worker_key != WorkerKey::kNode && (is_new || !graph_->has_node_counters());
  return wants_drops ? ReadDrops(deadline) : absl::OkStatus();
}

absl::Status VppPackets::ReadDrops(Deadline deadline) {
  PMU_ASSIGN_OR_RETURN(
      const VppReceived received,
      (*attachment_)->segment.Read(VppSegment::PauseUntil(deadline), /*with_drops=*/true));
  PMU_ASSIGN_OR_RETURN(const auto selected,
                       SelectInterfaces(config_.interfaces, received.interfaces));
  drops_.clear();
  for (const std::vector<std::uint64_t>& row : received.drops)
    drops_.push_back(SumOfSelected(row, selected));
  return absl::OkStatus();
}

absl::StatusOr<Report> VppPackets::ReadThreads(Deadline deadline) {
  PMU_ASSIGN_OR_RETURN(const VppReceived received,
                       (*attachment_)->segment.Read(VppSegment::PauseUntil(deadline)));
  PMU_ASSIGN_OR_RETURN(const auto selected,
                       SelectInterfaces(config_.interfaces, received.interfaces));

  Report report{.keys_are_single_threads = true};
  RestartDetector::Parts parts;
  std::vector<std::uint64_t> by_interface(selected.size());
  std::uint64_t total = 0;
  for (std::size_t row = 0; row < received.by_thread.size(); ++row) {
    const std::uint64_t sum = SumOfSelected(received.by_thread[row], selected);
    if (config_.worker_key == WorkerKey::kThread)
      report.packets.Set(KeyOfRow(row), kPacketCount, sum);
    total += sum;
    for (std::size_t i = 0; i < by_interface.size(); ++i)
      by_interface[i] += received.by_thread[row][i];
  }
  if (config_.worker_key != WorkerKey::kThread) report.packets.total[kPacketCount] = total;
  for (std::size_t i = 0; i < by_interface.size(); ++i) {
    if (selected[i]) parts[absl::StrCat(i)] = by_interface[i];
  }
  report.packets.generation = restarts_.Update(std::move(parts), config_.interfaces.empty());
  if (!graph_) return report;
  StartEvents(report);
  if (!graph_->has_node_counters()) report.events.generation += report.packets.generation;
  AddThreadWork(received.by_thread.size(), report);
  return report;
}

void VppPackets::StartEvents(Report& report) const {
  report.events.generation = earlier_generations_ + graph_->clears();
  if (!graph_->has_node_counters()) {
    report.why_absent[kWorkTicks] = report.why_absent[kLoopTicks] = NoNodeCounters();
    return;
  }
  report.events.time = graph_->time();
  if (tick_hertz_ > 0) return;
  report.why_absent[kLoopTicks] = {
      Cause::kNoDataplaneCount,
      "the rate of VPP's ticks is not known, as /proc/cpuinfo has no BogoMIPS"};
}

void VppPackets::AddThreadWork(std::size_t rows, Report& report) const {
  const std::uint64_t all_drops = std::accumulate(drops_.begin(), drops_.end(), std::uint64_t{0});
  const bool has_drops =
      rows > 0 && drops_.size() == rows && (all_drops > 0 || !graph_->HasOnlyDriversWithoutDrops());
  // The DPDK plugin's main thread fetches the drops of whole ports, and books them as its own.
  const bool shares_drops = has_drops && rows > 1 && drops_[0] > 0;
  report.why_absent[kDrops] = {Cause::kNoDropCount,
                               has_drops
                                   ? "VPP counts drops per interface, not per worker"
                                   : "VPP counts drops only on the interfaces of its DPDK plugin"};
  if (has_drops) report.events.total[kDrops] = all_drops;
  for (std::size_t row = 0; row < rows; ++row) {
    Report::Row worker{.is_worker = row > 0 || rows == 1};
    if (has_drops && !shares_drops) worker.counts[kDrops] = drops_[row];
    if (graph_->has_node_counters() && row < graph_->threads().size()) {
      worker.counts[kPacketCount] = graph_->threads()[row].packets;
      worker.counts[kWorkTicks] = graph_->threads()[row].work_ticks;
      AddLoopTicks(worker.counts);
    }
    // Where the main thread shares a CPU with a worker, the worker's counts stand.
    report.events.by_key[KeyOfRow(row)] = worker;
  }
}

absl::StatusOr<Report> VppPackets::ReadNodes() {
  if (!graph_->has_node_counters()) return NoNodeCounters();
  Report report;
  StartEvents(report);
  report.packets.generation = report.events.generation;
  report.why_absent[kWorkTicks] = {Cause::kNoDataplaneCount,
                                   "an input node's ticks include its empty polls, so its work "
                                   "ticks are left out while it gets under 32 packets per call"};
  report.why_absent[kDrops] = {Cause::kNoDropCount,
                               "a graph node has no drops; count them on a target of threads"};
  for (std::size_t row = 0; row < graph_->threads().size(); ++row) {
    for (const auto& [name, node] : graph_->threads()[row].nodes) {
      const std::string key = absl::StrCat(KeyOfRow(row), "/", name);
      Report::Row counted{{{kPacketCount, node.packets}, {kCallCount, node.calls}}};
      report.packets.by_key[key] = counted;
      counted.may_lack = node.is_idle_poller;
      if (!node.is_idle_poller) counted.counts[kWorkTicks] = node.work_ticks;
      AddLoopTicks(counted.counts);
      report.events.by_key[key] = std::move(counted);
    }
  }
  return report;
}

std::string VppPackets::KeyOfRow(std::size_t row) const {
  std::string name = (*attachment_)->ThreadName(row);
  for (const WorkerThread& thread : threads_) {
    if (thread.name == name && thread.cpus.size() == 1) return absl::StrCat(*thread.cpus.begin());
  }
  return name;
}

// VPP counts no ticks between its nodes, so a loop's ticks are those of the time that has passed.
void VppPackets::AddLoopTicks(Report::Counts& counts) const {
  if (tick_hertz_ <= 0) return;
  counts[kLoopTicks] =
      static_cast<std::uint64_t>(std::min(pmu::Seconds(graph_->time()) * tick_hertz_, 1.8e19));
}

}  // namespace exporter
