#include "exporter/packets/dpdk/dpdk_packets.h"

#include <poll.h>

#include "absl/strings/str_cat.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"

namespace exporter {

// Scrapes take mutex_, so paths are looked up and /proc is read without it.
std::unique_ptr<Change> DpdkPackets::Prepare(Round& round) {
  if (const std::optional<pid_t> pid = ConnectedPid(); !pid) {
    Connect(round.processes);
  } else if (config_.socket.empty() && !round.processes.contains(*pid)) {
    // The selected program may have started after another that has the default place.
    if (auto own = finder_.OfProcesses(round.processes); own.ok()) Adopt(*std::move(own));
  }
  const std::optional<pid_t> pid = ConnectedPid();
  std::vector<WorkerThread> threads;
  if (pid) threads = ReadWorkerThreads(roots_, *pid);
  const bool is_anothers_socket = config_.socket.empty() && pid > 0 && !round.processes.empty() &&
                                  !round.processes.contains(*pid) &&
                                  !finder_.HasSecondary(Path(), round.processes);
  const absl::MutexLock lock(&mutex_);
  lcores_.threads = std::move(threads);
  is_anothers_socket_ = is_anothers_socket;
  return nullptr;
}

std::optional<pid_t> DpdkPackets::ConnectedPid() {
  const absl::MutexLock lock(&mutex_);
  if (!IsStillConnected(socket_)) return std::nullopt;
  return PeerOf(socket_.get()).pid;
}

std::string DpdkPackets::Path() {
  const absl::MutexLock lock(&mutex_);
  return path_;
}

void DpdkPackets::Connect(const std::set<pid_t>& processes) {
  absl::Status failure;
  if (config_.socket.empty()) {
    absl::StatusOr<DpdkSocketFinder::Found> found = finder_.Anywhere(processes);
    if (found.ok()) return Adopt(*std::move(found));
    failure = found.status();
  } else {
    absl::StatusOr<pmu::UniqueFd> socket = ConnectTo(config_.socket, SOCK_SEQPACKET);
    if (socket.ok()) return Adopt({config_.socket, *std::move(socket)});
    failure = socket.status();
  }
  const absl::MutexLock lock(&mutex_);
  path_ = config_.socket;
  Drop(absl::StrCat(failure.message(), AdviceForDpdk(failure)));
}

void DpdkPackets::Adopt(DpdkSocketFinder::Found found) {
  const absl::MutexLock lock(&mutex_);
  Drop("");
  path_ = std::move(found.path);
  socket_ = std::move(found.socket);
  awaited_ = {{Question::Kind::kGreeting}};
}

void DpdkPackets::Drop(absl::string_view reason) {
  socket_ = pmu::UniqueFd();
  down_ = absl::StrCat(path_.empty() ? "no DPDK program answers" : "DPDK at " + pmu::Quoted(path_),
                       ": ", reason);
  unsent_.clear();
  awaited_.clear();
  port_ids_.clear();
  lcores_.cpus.clear();
  is_asked_ = false;
  restarts_.Break();
}

void DpdkPackets::Ask(Question::Kind kind, int id) {
  static constexpr std::array kCommands = {"",
                                           "/ethdev/list",
                                           "/ethdev/info,",
                                           "/ethdev/stats,",
                                           "/ethdev/xstats,",
                                           "/eal/lcore/usage",
                                           "/eal/lcore/info,"};
  std::string& request = unsent_.emplace_back(kCommands.at(static_cast<std::size_t>(kind)));
  if (request.ends_with(',')) absl::StrAppend(&request, id);
  awaited_.push_back({kind, id});
}

void DpdkPackets::AskAboutPort(int port) {
  ports_[port] = {};
  Ask(Question::Kind::kPortInfo, port);
  Ask(Question::Kind::kPortStats, port);
}

void DpdkPackets::Request() {
  const absl::MutexLock lock(&mutex_);
  // Replies that came too late for their scrape are out of date, so they are read and dropped.
  is_asked_ = false;
  ExchangeMessages({});
  // Replies still due from the last round are marked late and ignored, so a commit that timed out
  // does not cost the next scrape its packets. If older ones are due too, nothing is asked.
  if (!socket_ || std::ranges::any_of(awaited_, &Question::is_late)) return;
  for (Question& question : awaited_) question.is_late = question.kind != Question::Kind::kGreeting;
  is_asked_ = true;
  ports_.clear();
  lcores_.usage.reset();
  Ask(Question::Kind::kUsage);
  for (const int port : port_ids_) AskAboutPort(port);
  if (use_ == Use::kReadings) Ask(Question::Kind::kPortList);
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
    const Question question = awaited_[0];
    if (size <= 0) {
      return Drop(question.kind == Question::Kind::kGreeting
                      ? "it hung up at once, as DPDK does when it already has ten clients. "
                        "Disconnect one of the other telemetry clients"
                      : "it hung up. Counting resumes when the program is back");
    }
    awaited_.pop_front();
    if (is_asked_ && !question.is_late) HandleReply(question, std::string(buffer_.data(), size));
  }
}

void DpdkPackets::HandleReply(const Question& question, const std::string& reply) {
  using Kind = Question::Kind;
  switch (question.kind) {
    case Kind::kGreeting:
      return;
    case Kind::kPortList:
      return HandlePortList(reply);
    case Kind::kPortInfo:
    case Kind::kPortStats:
    case Kind::kPortXstats:
      ports_[question.id].Update(reply);
      if (question.kind == Kind::kPortStats && ports_[question.id].packets &&
          NeedsExtendedStatistics(question.id, ports_[question.id], config_))
        Ask(Kind::kPortXstats, question.id);
      return;
    case Kind::kUsage:
      lcores_.usage = ParseLcoreUsage(reply);
      for (const auto& [lcore, ticks] : lcores_.usage.value_or(DpdkUsage{})) {
        if (!lcores_.cpus.contains(lcore)) Ask(Kind::kLcore, lcore);
      }
      return;
    case Kind::kLcore:
      lcores_.cpus[question.id] = ParseLcoreCpus(reply);
      return;
  }
}

void DpdkPackets::HandlePortList(const std::string& reply) {
  const std::optional<std::vector<int>> ids = ParseDpdkPortList(reply);
  if (!ids)
    return Drop("it does not answer /ethdev/list. Check that the socket is dpdk_telemetry.v2");
  port_ids_ = *ids;
  std::erase_if(ports_, [&](const auto& port) { return !pmu::Contains(*ids, port.first); });
  for (const int port : *ids) {
    if (!ports_.contains(port)) AskAboutPort(port);
  }
}

absl::StatusOr<Report> DpdkPackets::Fetch(Deadline deadline) {
  const absl::MutexLock lock(&mutex_);
  if (is_asked_) ExchangeMessages(deadline);
  if (!socket_) return pmu::Unavailable(down_);
  if (!std::exchange(is_asked_, false) || !awaited_.empty()) {
    return absl::DeadlineExceededError(
        absl::StrCat("DPDK at ", pmu::Quoted(path_),
                     " did not answer in time. Check that the program is running, and that its "
                     "main lcore's CPUs are not all busy"));
  }
  if (is_anothers_socket_) {
    return pmu::Unavailable(
        "DPDK at ", pmu::Quoted(path_),
        " is none of the processes that the target selects, nor their primary process. If its "
        "counts are the right ones, set the setting \"socket\" to this path");
  }
  RestartDetector::Parts parts;
  Report report = AddUpDpdk(ports_, config_, lcores_.Workers(config_.worker_key), parts);
  report.events.generation = report.packets.generation = restarts_.Update(std::move(parts));
  loads_.Correct(report, lcores_.AddTicks(config_.worker_key, report));
  return report;
}

}  // namespace exporter
