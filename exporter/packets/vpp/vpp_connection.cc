#include "exporter/packets/vpp/vpp_connection.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include "absl/strings/str_cat.h"
#include "exporter/base/unix_socket.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"

namespace exporter {

std::string VppAttachment::ThreadName(std::size_t row) const {
  return (thread_prefix + (row == 0 ? "_main" : absl::StrCat("_wk_", row - 1))).substr(0, 15);
}

absl::Status VppConnection::Down(absl::string_view reason) const {
  return pmu::Unavailable("VPP at ", pmu::Quoted(socket_), ": ", reason);
}

absl::StatusOr<std::shared_ptr<VppAttachment>> VppConnection::Attach() const {
  const absl::StatusOr<pmu::UniqueFd> socket = ConnectTo(socket_, SOCK_SEQPACKET);
  if (absl::IsPermissionDenied(socket.status())) {
    return absl::PermissionDeniedError(
        "permission denied. Add the exporter's user to the socket's group, usually vpp");
  }
  // A VPP that is stuck accepts no connection, so its socket's queue fills.
  if (!socket.ok() && !absl::IsDeadlineExceeded(socket.status())) {
    return absl::Status(
        socket.status().code(),
        absl::StrCat(socket.status().message(), ". Start VPP, or check the setting \"socket\""));
  }
  if (!socket.ok() || !AwaitSocket(socket->get(), POLLIN, In(std::chrono::milliseconds(100)))) {
    return absl::DeadlineExceededError(
        "it does not answer. Check that its main thread is not stuck");
  }
  int received = -1;
  ReceiveWithExtra(socket->get(), {}, SCM_RIGHTS, received);  // The message has no payload.
  const pmu::UniqueFd file(received);
  struct stat status {};
  if (::fstat(file.get(), &status) != 0)
    return pmu::Unavailable(
        "it sent no statistics segment. Check that the socket is VPP's stats.sock");
  if (current_ != nullptr && current_->inode == status.st_ino) return current_;
  // Reading past the end of a file that has shrunk would crash us, so the file is sealed first.
  ::fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK);
  const int seals = ::fcntl(file.get(), F_GET_SEALS);
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || ::fstat(file.get(), &status) != 0) {
    return pmu::Unavailable(
        "its statistics segment is not sealed against shrinking, so it is not safe to read. Check "
        "that the socket is VPP's stats.sock");
  }
  auto attachment = std::make_shared<VppAttachment>(file.get(), status.st_size);
  attachment->inode = status.st_ino;
  attachment->pid = PeerOf(socket->get()).pid;
  const std::string name = pmu::ReadValue(absl::StrCat(roots_.proc, "/", attachment->pid, "/comm"));
  if (name.ends_with("_main")) attachment->thread_prefix = name.substr(0, name.rfind('_'));
  return attachment;
}

absl::StatusOr<std::shared_ptr<VppAttachment>> VppConnection::Refresh() {
  const absl::StatusOr<std::shared_ptr<VppAttachment>> attachment = Attach();
  timeouts_in_a_row_ = absl::IsDeadlineExceeded(attachment.status()) ? timeouts_in_a_row_ + 1 : 0;
  // A long CLI command keeps VPP's main thread from answering while its workers count on.
  if (timeouts_in_a_row_ == 0 || timeouts_in_a_row_ >= 3) current_ = attachment.value_or(nullptr);
  if (current_ == nullptr) return Down(attachment.status().message());
  return current_;
}

}  // namespace exporter
