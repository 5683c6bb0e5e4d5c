#include "exporter/packets/ovs/ovs_packets.h"

#include <poll.h>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "exporter/packets/ovs/ovs_replies.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"
#include "pmu/base/user_paths.h"

namespace exporter {
namespace {

// The socket's name holds the process's id, and one that was killed leaves its socket behind.
absl::StatusOr<pmu::UniqueFd> ConnectToOnlyMatch(const std::string& glob) {
  PMU_ASSIGN_OR_RETURN(const std::vector<std::string> paths, pmu::ExpandUserGlob(glob));
  absl::StatusOr<pmu::UniqueFd> found = pmu::NotFound("no such socket");
  for (const std::string& path : paths) {
    absl::StatusOr<pmu::UniqueFd> socket = ConnectTo(path, SOCK_STREAM);
    if (socket.ok() && found.ok()) return absl::AlreadyExistsError("several sockets answer");
    if (socket.ok() || absl::IsNotFound(found.status())) found = std::move(socket);
  }
  return found;
}

absl::string_view AdviceForOvs(const absl::Status& failure) {
  if (absl::IsPermissionDenied(failure))
    return ". Add the exporter's user to the socket's group, or grant CAP_DAC_OVERRIDE";
  return absl::IsAlreadyExists(failure) ? ". Set the setting \"socket\" to one of them"
                                        : ". Start ovs-vswitchd, or check the setting \"socket\"";
}

}  // namespace

std::optional<pid_t> OvsPackets::ConnectedPid() {
  const absl::MutexLock lock(&mutex_);
  if (!IsStillConnected(socket_)) return std::nullopt;
  return PeerOf(socket_.get()).pid;
}

// Scrapes take mutex_, so paths are looked up and threads are listed without it.
std::unique_ptr<Change> OvsPackets::Prepare(Round& round) {
  if (!ConnectedPid()) {
    absl::StatusOr<pmu::UniqueFd> socket = ConnectToOnlyMatch(config_.socket);
    const absl::MutexLock lock(&mutex_);
    Drop(absl::StrCat(socket.status().message(), AdviceForOvs(socket.status())));
    if (socket.ok()) socket_ = *std::move(socket);
  }
  std::map<std::string, std::string> folders;
  if (const std::optional<pid_t> pid = ConnectedPid(); pid && WantsDataplaneEvents(round)) {
    for (const WorkerThread& thread : ReadWorkerThreads(roots_, *pid))
      folders[CoreOfPmdThread(thread.name)] = thread.folder;
  }
  const absl::MutexLock lock(&mutex_);
  folders_ = std::move(folders);
  commands_ = use_ == Use::kSamples ? kQueues : kCommands;
  if (!WantsDataplaneEvents(round)) commands_ = kPerf;
  return nullptr;
}

absl::Status OvsPackets::Down(absl::string_view reason) const {
  return pmu::Unavailable("Open vSwitch at ", pmu::Quoted(config_.socket), ": ", reason);
}

void OvsPackets::Drop(absl::string_view reason) {
  socket_ = pmu::UniqueFd();
  down_ = std::string(Down(reason).message());
  received_.clear();
  unanswered_ = asked_ = 0;
  restarts_.Break();
}

void OvsPackets::Request() {
  static constexpr std::array<const char*, kCommands> kRequests = {
      R"({"id":0,"method":"dpif-netdev/pmd-stats-show","params":[]})",
      R"({"id":1,"method":"dpif-netdev/pmd-perf-show","params":["-nh"]})",
      R"({"id":2,"method":"dpif-netdev/pmd-rxq-show","params":[]})",
      R"({"id":3,"method":"dpctl/show","params":["-s"]})"};
  const absl::MutexLock lock(&mutex_);
  asked_ = 0;
  Receive({});  // A reply that came too late for its scrape is out of date.
  replies_.clear();
  // One round may still be open, as from a commit that timed out. More do not pile up.
  if (!socket_ || unanswered_ > commands_) return;
  unanswered_ += asked_ = commands_;
  if (!SendAll(socket_.get(), absl::StrJoin(std::span(kRequests).first(asked_), ""), {}))
    Drop("it hung up. Counting resumes when ovs-vswitchd is back");
}

void OvsPackets::Receive(Deadline deadline) {
  constexpr std::size_t kLongestReply = 4 << 20;  // A thread or a port takes under 2 KB.
  std::array<char, 1 << 16> chunk;
  while (socket_ && unanswered_ > 0) {
    const std::optional<std::size_t> length = LengthOfOvsReply(received_);
    if (length != 0) {
      Json reply = length ? ParseJson(received_.substr(0, *length)) : Json();
      if (!reply.is_object()) {
        Drop("it does not speak JSON-RPC. Check that this is the socket of ovs-vswitchd");
        break;
      }
      received_.erase(0, *length);
      if (unanswered_-- <= asked_) replies_.push_back(std::move(reply));
      continue;
    }
    if (!AwaitSocket(socket_.get(), POLLIN, deadline)) break;
    const ssize_t size = ::recv(socket_.get(), chunk.data(), chunk.size(), 0);
    if (size <= 0) {
      Drop("it hung up. Counting resumes when ovs-vswitchd is back");
    } else if (received_.append(chunk.data(), size).size() > kLongestReply) {
      Drop("its reply is too long. Check that this is the socket of ovs-vswitchd");
    }
  }
}

absl::StatusOr<Report> OvsPackets::Fetch(Deadline deadline) {
  const absl::MutexLock lock(&mutex_);
  if (asked_ > 0) Receive(deadline);
  const std::size_t asked = std::exchange(asked_, 0);
  std::vector<Json> replies = std::exchange(replies_, {});
  if (!socket_) return pmu::Unavailable(down_);
  // The ports can be slow to give their counts, and the load does not depend on them.
  if (replies.empty() || replies.size() < std::min<std::size_t>(asked, kQueues))
    return Down("it did not answer in time. Check that its main thread is not overloaded");
  replies.resize(kCommands);
  const Json& reply = replies[kStats];
  if (!reply.contains("result") || !reply["result"].is_string()) {
    return Down(absl::StrCat(
        "it answers ", pmu::Quoted(absl::StripAsciiWhitespace(TextIn(reply, "error"))),
        ". Only a bridge with datapath_type=netdev has polling threads; for the kernel's datapath "
        "use packets: kernel"));
  }
  RestartDetector::Parts parts;
  const auto text = [&](Command command) { return TextIn(replies[command], "result"); };
  Report report = ParsePmdStats(text(kStats) + text(kPerf), config_.worker_key, parts);
  report.events.generation = report.packets.generation = restarts_.Update(std::move(parts));
  if (asked > kPerf) loads_.Correct(report, folders_);
  polls_.KeepFromFalling(report);
  if (asked > kPorts) drops_.Add(text(kQueues), text(kPorts), report);
  return report;
}

}  // namespace exporter
