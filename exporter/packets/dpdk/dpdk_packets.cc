#include "exporter/packets/dpdk/dpdk_packets.h"

#include <poll.h>

#include "absl/strings/str_cat.h"
#include "pmu/base/text.h"
#include "re2/re2.h"

namespace exporter {
namespace {

// Finds workers by the names that DPDK gives them. It finds none if the program has renamed them.
std::vector<PacketReading::Worker> DpdkWorkers(const pmu::Roots& roots, pid_t pid) {
  static const RE2 kName(R"((?:lcore-worker-|rte-worker-|dpdk-worker)\d+)");
  const std::string tasks = absl::StrCat(roots.proc, "/", pid, "/task/");
  std::vector<PacketReading::Worker> workers;
  for (const std::string& tid : pmu::ListDirectory(tasks)) {
    const std::string name = pmu::ReadValue(tasks + tid + "/comm");
    if (!RE2::FullMatch(name, kName)) continue;
    const std::string cpus =
        pmu::FieldOf(pmu::ReadValue(tasks + tid + "/status"), "Cpus_allowed_list");
    workers.push_back({name, pmu::ParseCpuList(cpus).value_or(pmu::CpuList{})});
  }
  return workers;
}

}  // namespace

// Scrapes take mutex_, so paths are looked up and /proc is read without it.
void DpdkPackets::Maintain() {
  if (!ConnectedPid()) Connect();
  const std::optional<pid_t> pid = ConnectedPid();
  if (!pid || !config_.queues.empty()) return;
  std::vector<PacketReading::Worker> workers = DpdkWorkers(roots_, *pid);
  const absl::MutexLock lock(&mutex_);
  workers_ = std::move(workers);
}

std::optional<pid_t> DpdkPackets::ConnectedPid() {
  const absl::MutexLock lock(&mutex_);
  pollfd hung_up{.fd = socket_.get()};
  if (!socket_ || ::poll(&hung_up, 1, 0) != 0) return std::nullopt;
  return PeerOf(socket_.get()).pid;
}

void DpdkPackets::Connect() {
  absl::StatusOr<pmu::UniqueFd> socket = ConnectTo(config_.socket, SOCK_SEQPACKET);
  const absl::MutexLock lock(&mutex_);
  Drop(absl::StrCat(socket.status().message(),
                    absl::IsPermissionDenied(socket.status())
                        ? ". Run as DPDK's user, or grant CAP_DAC_OVERRIDE"
                        : ". Start the program, or check socket against its --file-prefix"));
  if (!socket.ok()) return;
  socket_ = *std::move(socket);
  awaited_ = {kGreeting};
}

void DpdkPackets::Drop(absl::string_view reason) {
  socket_ = pmu::UniqueFd();
  down_ =
      absl::UnavailableError(absl::StrCat("DPDK at ", pmu::Quoted(config_.socket), ": ", reason));
  unsent_.clear();
  awaited_.clear();
  port_ids_.clear();
  is_asked_ = false;
  restarts_.Break();
}

void DpdkPackets::Ask(const char* command, int port) {
  unsent_.push_back(port < 0 ? command : absl::StrCat(command, ",", port));
  awaited_.push_back(port);
}

void DpdkPackets::AskAboutPort(int port) {
  const auto has_port = [port](const auto& worker) {
    return std::any_of(worker.second.begin(), worker.second.end(),
                       [port](const PacketConfig::Queue& queue) { return queue.port == port; });
  };
  if (!config_.queues.empty() &&
      std::none_of(config_.queues.begin(), config_.queues.end(), has_port))
    return;
  ports_[port] = {};
  Ask("/ethdev/stats", port);
  Ask("/ethdev/info", port);
}

void DpdkPackets::Request() {
  const absl::MutexLock lock(&mutex_);
  // Replies that came too late for their scrape are out of date, so they are read and dropped.
  is_asked_ = false;
  ExchangeMessages({});
  // Replies still due from the last round are marked late and ignored, so a commit that timed out
  // does not cost the next scrape its packets. If older ones are due too, nothing is asked.
  if (!socket_ || pmu::Contains(awaited_, kLate)) return;
  std::replace_if(
      awaited_.begin(), awaited_.end(), [](int subject) { return subject != kGreeting; }, kLate);
  is_asked_ = true;
  ports_.clear();
  for (const int port : port_ids_) AskAboutPort(port);
  Ask("/ethdev/list", kPortList);
  ExchangeMessages({});
}

void DpdkPackets::ExchangeMessages(Deadline deadline) {
  while (socket_ && !awaited_.empty()) {
    while (!unsent_.empty() &&
           ::send(socket_.get(), unsent_[0].data(), unsent_[0].size(), MSG_NOSIGNAL) >= 0) {
      unsent_.pop_front();
    }
    if (!AwaitSocket(socket_.get(), POLLIN, deadline)) return;
    const ssize_t size = ::recv(socket_.get(), buffer_.data(), buffer_.size(), 0);
    if (size <= 0) {
      return Drop(awaited_[0] == kGreeting
                      ? "it hung up at once, as it does when it has ten clients. End one of them"
                      : "it hung up. Counting resumes when it is back");
    }
    const int subject = awaited_[0];
    awaited_.pop_front();
    HandleReply(subject, std::string(buffer_.data(), size));
  }
}

void DpdkPackets::HandleReply(int subject, const std::string& reply) {
  if (subject == kGreeting || subject == kLate || !is_asked_) return;
  if (subject != kPortList) {
    DpdkPort& port = ports_[subject];
    const bool had_counts = port.packets.has_value();
    port.Update(reply);
    const bool lacks_queues =
        !port.has_queue_arrays ||
        std::any_of(config_.queues.begin(), config_.queues.end(), [&](const auto& worker) {
          return std::any_of(worker.second.begin(), worker.second.end(), [&](const auto& queue) {
            return queue.port == subject && !port.by_queue.contains(queue.queue);
          });
        });
    // Extended statistics cost DPDK more, so they are asked for only where they are needed.
    if (!had_counts && port.packets && !config_.queues.empty() && lacks_queues)
      Ask("/ethdev/xstats", subject);
    return;
  }
  const std::optional<std::vector<int>> ids = ParseDpdkPortList(reply);
  if (!ids) return Drop("it does not answer /ethdev/list. Check that this is dpdk_telemetry.v2");
  port_ids_ = *ids;
  std::erase_if(ports_, [&](const auto& port) { return !pmu::Contains(*ids, port.first); });
  for (const int port : *ids) {
    if (!ports_.contains(port)) AskAboutPort(port);
  }
}

absl::StatusOr<PacketReading> DpdkPackets::Read(Deadline deadline) {
  const absl::MutexLock lock(&mutex_);
  if (is_asked_) ExchangeMessages(deadline);
  if (!socket_) return down_;
  if (!std::exchange(is_asked_, false) || !awaited_.empty()) {
    return absl::DeadlineExceededError(
        absl::StrCat("DPDK at ", pmu::Quoted(config_.socket),
                     " did not answer in time. Check that it runs, and that its main lcore's CPUs "
                     "are not all busy"));
  }
  RestartDetector::Parts parts;
  PacketReading reading = AddUpDpdk(ports_, config_, parts);
  reading.generation = restarts_.Update(std::move(parts));
  reading.workers = workers_;
  return reading;
}

}  // namespace exporter
