#include "exporter/cli/daemon_client.h"

#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "exporter/daemon/daemon.h"
#include "exporter/serve/control_socket.h"
#include "exporter/serve/private_socket.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

absl::Status NoAnswer(const std::string& path, const absl::Status& cause, absl::string_view fix) {
  return {cause.code(), absl::StrCat("no answer from a daemon at ", pmu::Quoted(path), ": ",
                                     cause.message(), ". ", fix)};
}

}  // namespace

absl::StatusOr<DaemonClient> DaemonClient::Connect(const std::optional<std::string>& given_path) {
  const std::string path = given_path.value_or(kDefaultControlSocket);
  absl::StatusOr<pmu::UniqueFd> socket = ConnectTo(path, SOCK_STREAM);
  if (socket.ok()) return DaemonClient(path, *std::move(socket));
  for (const std::string& own : given_path ? std::vector<std::string>() : ListPrivateSockets()) {
    absl::StatusOr<pmu::UniqueFd> other = ConnectTo(own, SOCK_STREAM);
    // Another user may have taken the path since it was listed.
    if (other.ok() && PeerOf(other->get()).uid == ::geteuid())
      return DaemonClient(own, *std::move(other));
  }
  return NoAnswer(path, socket.status(),
                  absl::IsPermissionDenied(socket.status())
                      ? "Run as the daemon's user or as root"
                      : "Start pmu_exporter, run as its user, or give the path of its socket with "
                        "--control.socket");
}

absl::StatusOr<Json> DaemonClient::Ask(const ControlRequest& request) {
  // Closing hundreds of tracepoints takes the kernel many seconds.
  const Deadline deadline = In(std::chrono::minutes(2));
  SendAll(socket_.get(), request.Text(), deadline);
  const absl::StatusOr<std::string> line =
      ReceiveLine(socket_.get(), std::size_t{1} << 30, deadline);
  if (!line.ok() && next_word_ != Deadline() && In({}) > next_word_ + kLongestSilence / 2)
    return pmu::Unavailable(
        "this command was suspended for too long, so the daemon stopped counting for it");
  next_word_ = In(kLongestSilence / 4);
  if (!line.ok())
    return NoAnswer(path_, pmu::Unavailable(line.status().message()), "See the daemon's log");
  Json reply = ParseJson(*line);
  if (reply.contains("error")) return absl::FailedPreconditionError(reply.value("error", ""));
  if (reply.contains("targets")) return reply;
  return NoAnswer(path_, pmu::Unavailable("the reply is not from pmu_exporter"),
                  "Check --control.socket");
}

bool DaemonClient::StayConnected() {
  if (In({}) >= next_word_) Ask({"health"}).IgnoreError();
  return IsStillConnected(socket_);
}

}  // namespace exporter
