#include "exporter/packets/ovs/ovs_packets.h"

#include <poll.h>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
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

bool OvsPackets::IsConnected() {
  const absl::MutexLock lock(&mutex_);
  return IsStillConnected(socket_);
}

// Scrapes take mutex_, so paths are looked up without it.
void OvsPackets::Connect() {
  if (IsConnected()) return;
  absl::StatusOr<pmu::UniqueFd> socket = ConnectToOnlyMatch(config_.socket);
  const absl::MutexLock lock(&mutex_);
  Drop(absl::StrCat(socket.status().message(), AdviceForOvs(socket.status())));
  if (socket.ok()) socket_ = *std::move(socket);
}

absl::Status OvsPackets::Down(absl::string_view reason) const {
  return pmu::Unavailable("Open vSwitch at ", pmu::Quoted(config_.socket), ": ", reason);
}

void OvsPackets::Drop(absl::string_view reason) {
  socket_ = pmu::UniqueFd();
  down_ = std::string(Down(reason).message());
  received_.clear();
  unanswered_ = 0;
  is_asked_ = false;
  restarts_.Break();
}

void OvsPackets::Request() {
  constexpr absl::string_view kRequest =
      R"({"id":0,"method":"dpif-netdev/pmd-stats-show","params":[]})";
  const absl::MutexLock lock(&mutex_);
  Receive({});  // A reply that came too late for its scrape is out of date.
  // One request may still be open, as from a commit that timed out. More do not pile up.
  is_asked_ = socket_ && unanswered_ < 2;
  if (!is_asked_) return;
  ++unanswered_;
  if (!SendAll(socket_.get(), kRequest, {}))
    Drop("it hung up. Counting resumes when ovs-vswitchd is back");
}

Json OvsPackets::Receive(Deadline deadline) {
  constexpr std::size_t kLongestReply = 1 << 20;  // A thread takes under 2 KB.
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
      if (--unanswered_ == 0) return reply;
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
  return {};
}

absl::StatusOr<Report> OvsPackets::Fetch(Deadline deadline) {
  const absl::MutexLock lock(&mutex_);
  const Json reply = std::exchange(is_asked_, false) ? Receive(deadline) : Json();
  if (!socket_) return pmu::Unavailable(down_);
  if (!reply.is_object())
    return Down("it did not answer in time. Check that its main thread is not overloaded");
  if (!reply.contains("result") || !reply["result"].is_string()) {
    return Down(absl::StrCat(
        "it answers ", pmu::Quoted(absl::StripAsciiWhitespace(TextIn(reply, "error"))),
        ". Only a bridge with datapath_type=netdev has polling threads; for the kernel's datapath "
        "use packets: kernel"));
  }
  RestartDetector::Parts parts;
  Report report = ParsePmdStats(TextIn(reply, "result"), config_.worker_key, parts);
  report.events.generation = report.packets.generation = restarts_.Update(std::move(parts));
  return report;
}

}  // namespace exporter
