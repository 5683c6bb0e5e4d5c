#include "exporter/packets/vpp/vpp_packets.h"

#include <csignal>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "pmu/base/status.h"
#include "re2/re2.h"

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

// DPDK's interfaces can have any name, but these drivers give theirs a fixed start.
bool IsOfOtherDriver(const std::string& interface) {
  static const RE2 kName(
      "(?:host-|avf-|virtio-|vmxnet3-|(?:tap|tun|memif|pg|VirtualEthernet)[0-9]).*");
  return RE2::FullMatch(interface, kName);
}

// The socket may be passed on by another process than the one whose threads the target selects.
std::vector<WorkerThread> ReadThreadsOfVpp(const pmu::Roots& roots, pid_t at_socket,
                                           const std::set<pid_t>& selected) {
  return ReadWorkerThreads(roots, selected.size() == 1 ? *selected.begin() : at_socket);
}

}  // namespace

// The graph can correct a refresh only by the one before. So it follows them at each round of
// discovery however rare scrapes are, and by a thread of its own if they come faster than that.
std::unique_ptr<Change> VppPackets::Prepare(Round& round) {
  const std::optional<pmu::Nanos> period = Attach(round);
  if (!period) follower_.reset();
  if (period && !follower_) {
    follower_.emplace("pmu-vpp", std::max<pmu::Nanos>(*period / 2, std::chrono::milliseconds(10)),
                      [this] {
                        const absl::MutexLock lock(&mutex_);
                        CatchUp({}).IgnoreError();
                      });
  }
  return nullptr;
}

// Returns VPP's period if refreshes have been missed. Scrapes take mutex_, so it is not held while
// VPP is waited for, nor while a segment is unmapped.
std::optional<pmu::Nanos> VppPackets::Attach(Round& round) {
  absl::StatusOr<std::shared_ptr<VppAttachment>> attachment = connection_.Refresh();
  const bool needs_graph = WantsDataplaneEvents(round) || config_.worker_key == WorkerKey::kNode;
  std::vector<WorkerThread> threads;
  if (attachment.ok() && needs_graph)
    threads = ReadThreadsOfVpp(roots_, (*attachment)->pid, round.processes);
  const absl::MutexLock lock(&mutex_);
  std::swap(attachment_, attachment);
  threads_ = std::move(threads);
  const bool is_another_vpp = attachment.value_or(nullptr) != attachment_.value_or(nullptr);
  if (is_another_vpp) interfaces_.Restart();
  if (graph_ && (is_another_vpp || !needs_graph)) {
    earlier_generations_ += graph_->clears() + 1;
    graph_.reset();
    recounts_ = {};
    drops_.clear();
    clocks_.clear();
  }
  if (needs_graph && !graph_) graph_.emplace(tick_hertz_);
  if (attachment_.ok()) FollowGraph({}).IgnoreError();
  return graph_ && graph_->misses_refreshes() ? std::optional(graph_->period()) : std::nullopt;
}

absl::Status VppPackets::CatchUp(Deadline deadline) {
  if (!attachment_.ok()) return pmu::Unavailable(attachment_.status().message());
  if ((*attachment_)->pid > 0 && ::kill((*attachment_)->pid, 0) != 0 && errno == ESRCH)
    return connection_.Down("the process has ended. Counting resumes when VPP is back");
  const absl::Status status = FollowGraph(deadline);
  return status.ok() ? status : connection_.Down(status.message());
}

// Scrapes take mutex_, so this does not wait for a segment that is changing.
absl::StatusOr<Report> VppPackets::Sample(Deadline /*deadline*/) {
  const absl::MutexLock lock(&mutex_);
  PMU_RETURN_IF_ERROR(CatchUp({}));
  Report report;
  if (graph_) AddWork(graph_->threads().size(), report);
  return report;
}

absl::StatusOr<Report> VppPackets::Fetch(Deadline deadline) {
  const absl::MutexLock lock(&mutex_);
  PMU_RETURN_IF_ERROR(CatchUp(deadline));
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
  PMU_ASSIGN_OR_RETURN(std::optional<VppNodeCounts> counts,
                       (*attachment_)
                           ->segment.ReadNodes(VppSegment::PauseUntil(deadline),
                                               graph_->heartbeat(), std::move(spare_)));
  const bool is_new = counts.has_value();
  if (is_new) clocks_.resize(counts->clocks.size());
  std::vector<std::optional<CpuShare>> shares(clocks_.size());
  for (std::size_t row = 0; row < clocks_.size(); ++row) {
    if (!is_new && clocks_[row].sees_thread()) continue;
    const WorkerThread* thread = ThreadOfRow(row);
    shares[row] = clocks_[row].Advance(thread != nullptr ? thread->folder : "", clock_.Now());
  }
  if (is_new) spare_ = graph_->Add(std::move(counts.value()), std::move(shares));
  // The interfaces' counts are set against the graph's packets, so they are taken at its refreshes.
  const bool wants_interfaces = config_.worker_key != WorkerKey::kNode &&
                                !graph_->holds_refresh() &&
                                (is_new || !graph_->has_node_counters());
  return wants_interfaces ? FollowInterfaces(deadline) : absl::OkStatus();
}

absl::Status VppPackets::FollowInterfaces(Deadline deadline) {
  PMU_ASSIGN_OR_RETURN(
      VppReceived received,
      (*attachment_)->segment.Read(VppSegment::PauseUntil(deadline), /*with_drops=*/true));
  PMU_RETURN_IF_ERROR(TakeDrops(received));
  PMU_RETURN_IF_ERROR(interfaces_.Add(std::move(received)));
  if (graph_->has_node_counters())
    recounts_.Add(interfaces_.total(), graph_->most_received(),
                  interfaces_.generation() + graph_->clears());
  return absl::OkStatus();
}

absl::Status VppPackets::TakeDrops(const VppReceived& received) {
  PMU_ASSIGN_OR_RETURN(const auto selected,
                       SelectInterfaces(config_.interfaces, received.interfaces));
  lists_only_dpdk_ = !config_.interfaces.empty();
  for (std::size_t i = 0; i < selected.size() && lists_only_dpdk_; ++i)
    lists_only_dpdk_ = !selected[i] || !IsOfOtherDriver(received.interfaces[i]);
  drops_.clear();
  for (const std::vector<std::uint64_t>& row : received.drops)
    drops_.push_back(SumOfSelected(row, selected));
  return absl::OkStatus();
}

absl::StatusOr<Report> VppPackets::ReadThreads(Deadline deadline) {
  PMU_ASSIGN_OR_RETURN(VppReceived received,
                       (*attachment_)->segment.Read(VppSegment::PauseUntil(deadline)));
  PMU_RETURN_IF_ERROR(interfaces_.Add(std::move(received)));
  const std::size_t rows = interfaces_.by_thread().size();
  Report report{.packets = {.generation = interfaces_.generation()},
                .keys_are_single_threads = true};
  if (recounts_.has_recount()) {
    report.incomplete = connection_.Down(
        "its interfaces count more packets than its input nodes received, as when a bond or tunnel "
        "counts them again. List only the physical interfaces under the setting \"interfaces\"");
  } else if (config_.worker_key == WorkerKey::kThread) {
    for (std::size_t row = 0; row < rows; ++row)
      report.packets.Set(KeyOfRow(row), kPacketCount, interfaces_.by_thread()[row]);
  } else {
    report.packets.total[kPacketCount] = interfaces_.total();
  }
  if (!graph_) return report;
  AddWork(rows, report);
  AddDrops(rows, report);
  if (!graph_->has_node_counters()) report.events.generation += report.packets.generation;
  return report;
}

void VppPackets::StartEvents(Report& report) const {
  report.events.generation = earlier_generations_ + graph_->clears();
  if (!graph_->has_node_counters()) {
    for (const char* event : {kWorkTicks, kLoopTicks, kWaitTicks, kPolls})
      report.why_absent[event] = NoNodeCounters();
    return;
  }
  report.events.period = graph_->period();
  report.why_absent[kWorkTicks] = report.why_absent[kWaitTicks] = WorkerIsHidden();
  report.events.time = graph_->time();
  if (tick_hertz_ > 0) return;
  report.why_absent[kLoopTicks] = {
      Cause::kNoDataplaneCount,
      "the rate of VPP's ticks is not known, as /proc/cpuinfo has no BogoMIPS"};
}

void VppPackets::AddWork(std::size_t rows, Report& report) const {
  StartEvents(report);
  for (std::size_t row = 0; row < rows; ++row) {
    // Where the main thread shares a CPU with a worker, the worker's counts stand.
    Report::Row& worker = report.events.by_key[KeyOfRow(row)] = {.is_worker = row > 0 || rows == 1};
    if (!graph_->has_node_counters() || row >= clocks_.size()) continue;
    const VppGraph::Thread& thread = graph_->threads()[row];
    worker.counts = {{kPacketCount, thread.packets}, {kPolls, thread.polls}};
    thread.load.AddTo(worker.counts);
    if (tick_hertz_ <= 0) worker.counts.erase(kLoopTicks);
    if (clocks_[row].sees_thread()) continue;
    worker.counts.erase(kWorkTicks);
    worker.counts.erase(kWaitTicks);
  }
}

void VppPackets::AddDrops(std::size_t rows, Report& report) const {
  const std::uint64_t all_drops = std::accumulate(drops_.begin(), drops_.end(), std::uint64_t{0});
  const bool lacks_some = graph_->has_dpdk() && graph_->has_other_traffic() && !lists_only_dpdk_;
  const bool has_any = graph_->has_dpdk() || all_drops > 0;
  if (lacks_some || !has_any || rows == 0 || drops_.size() != rows) {
    report.why_absent[kDrops] = {
        Cause::kNoDropCount, "VPP counts drops only on the interfaces of its DPDK plugin",
        lacks_some ? ", and others have traffic too. To get the drops of DPDK's alone, list those "
                     "under the setting \"interfaces\""
                   : ""};
    return;
  }
  report.why_absent[kDrops] = {Cause::kNoDropCount,
                               "VPP counts drops per interface, not per worker"};
  report.events.total[kDrops] = all_drops;
  // The DPDK plugin's main thread fetches the drops of whole ports, and books them as its own.
  if (rows > 1 && drops_[0] > 0) return;
  for (std::size_t row = 0; row < rows; ++row)
    report.events.by_key[KeyOfRow(row)].counts[kDrops] = drops_[row];
}

absl::StatusOr<Report> VppPackets::ReadNodes() {
  if (!graph_->has_node_counters()) return NoNodeCounters();
  Report report;
  StartEvents(report);
  report.packets.generation = report.events.generation;
  std::uint64_t& received = report.received_by_graph.emplace(0);
  for (std::size_t row = 0; row < clocks_.size(); ++row) {
    received += graph_->threads()[row].packets;
    for (const auto& [name, node] : graph_->threads()[row].nodes) {
      const std::string key = absl::StrCat(KeyOfRow(row), "/", name);
      Report::Row counted{{{kPacketCount, node.packets}, {kCallCount, node.calls}}};
      report.packets.by_key[key] = counted;
      counted.counts[kPolls] = node.polls;
      counted.may_lack = node.is_input && !clocks_[row].sees_thread();
      if (!counted.may_lack) counted.counts[kWorkTicks] = RoundedCount(node.work_ticks);
      if (tick_hertz_ > 0)
        counted.counts[kLoopTicks] = RoundedCount(pmu::Seconds(graph_->time()) * tick_hertz_);
      report.events.by_key[key] = std::move(counted);
    }
  }
  return report;
}

const WorkerThread* VppPackets::ThreadOfRow(std::size_t row) const {
  const auto found =
      std::ranges::find(threads_, (*attachment_)->ThreadName(row), &WorkerThread::name);
  return found != threads_.end() ? &*found : nullptr;
}

std::string VppPackets::KeyOfRow(std::size_t row) const {
  const WorkerThread* thread = config_.worker_key == WorkerKey::kCpu ? ThreadOfRow(row) : nullptr;
  if (thread != nullptr && thread->cpus.size() == 1) return absl::StrCat(*thread->cpus.begin());
  return (*attachment_)->ThreadName(row);
}

}  // namespace exporter
