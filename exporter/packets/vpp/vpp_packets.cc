#include "exporter/packets/vpp/vpp_packets.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <csignal>
#include <thread>

#include "absl/strings/str_cat.h"
#include "pmu/base/text.h"

namespace exporter {

absl::Status VppPackets::Down(absl::string_view reason) const {
  return absl::UnavailableError(absl::StrCat("VPP at ", pmu::Quoted(config_.socket), ": ", reason));
}

absl::StatusOr<std::shared_ptr<VppPackets::Attachment>> VppPackets::Attach(
    std::shared_ptr<Attachment> current) const {
  const absl::StatusOr<pmu::UniqueFd> socket = ConnectTo(config_.socket, SOCK_SEQPACKET);
  if (absl::IsPermissionDenied(socket.status())) {
    return absl::PermissionDeniedError(
        "permission denied. Add this user to the socket's group, usually vpp");
  }
  if (!socket.ok()) {
    return absl::Status(socket.status().code(),
                        absl::StrCat(socket.status().message(), ". Start VPP, or check socket"));
  }
  if (!AwaitSocket(socket->get(), POLLIN, In(std::chrono::milliseconds(100)))) {
    return absl::DeadlineExceededError(
        "it does not answer. Check that its main thread is not stuck");
  }
  int received = -1;
  ReceiveWithExtra(socket->get(), {}, SCM_RIGHTS, received);  // The message has no payload.
  const pmu::UniqueFd file(received);
  struct stat status {};
  if (::fstat(file.get(), &status) != 0)
    return absl::UnavailableError("it sent no segment. Check that this is stats.sock");
  if (current != nullptr && current->inode == status.st_ino) return current;
  // Reading past the end of a file that has shrunk would crash us, so the file is sealed first.
  ::fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK);
  const int seals = ::fcntl(file.get(), F_GET_SEALS);
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || ::fstat(file.get(), &status) != 0) {
    return absl::UnavailableError(
        "its segment is not sealed against shrinking. Check that this is stats.sock");
  }
  auto attachment = std::make_shared<Attachment>(file.get(), status.st_size);
  attachment->inode = status.st_ino;
  attachment->pid = PeerOf(socket->get()).pid;
  const std::string name = pmu::ReadValue(absl::StrCat(roots_.proc, "/", attachment->pid, "/comm"));
  if (name.ends_with("_main")) attachment->thread_prefix = name.substr(0, name.rfind('_'));
  return attachment;
}

// Scrapes take mutex_, so it is not held while VPP is waited for, nor while a segment is unmapped.
void VppPackets::Maintain() {
  mutex_.Lock();
  const std::shared_ptr<Attachment> current = attachment_;
  mutex_.Unlock();
  const absl::StatusOr<std::shared_ptr<Attachment>> attachment = Attach(current);
  const absl::MutexLock lock(&mutex_);
  timeouts_in_a_row_ = absl::IsDeadlineExceeded(attachment.status()) ? timeouts_in_a_row_ + 1 : 0;
  // A long CLI command keeps VPP's main thread from answering while its workers count on.
  if (current != nullptr && timeouts_in_a_row_ > 0 && timeouts_in_a_row_ < 3) return;
  if (attachment.value_or(nullptr) != attachment_) restarts_.Break();
  attachment_ = attachment.value_or(nullptr);
  down_ = Down(attachment.status().message());
}

absl::StatusOr<PacketReading> VppPackets::Read(Deadline deadline) {
  const absl::MutexLock lock(&mutex_);
  if (attachment_ == nullptr) return down_;
  if (attachment_->pid > 0 && ::kill(attachment_->pid, 0) != 0 && errno == ESRCH) {
    return Down("it has ended. Counting resumes when it is back");
  }
  const absl::StatusOr<VppReceived> received = attachment_->segment.Read([deadline] {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return std::chrono::steady_clock::now() < deadline;
  });
  if (!received.ok()) return Down(received.status().message());
  const auto selected = SelectInterfaces(config_.interfaces, received->interfaces);
  if (!selected.ok()) return Down(selected.status().message());

  PacketReading reading{.keys_are_single_threads = true};
  RestartDetector::Parts parts;
  std::vector<std::uint64_t> by_interface(selected->size());
  std::uint64_t total = 0;
  for (std::size_t row = 0; row < received->by_thread.size(); ++row) {
    std::uint64_t sum = 0;
    for (std::size_t i = 0; i < selected->size(); ++i) {
      if (!(*selected)[i]) continue;
      sum += received->by_thread[row][i];
      by_interface[i] += received->by_thread[row][i];
    }
    const std::string name =
        attachment_->thread_prefix + (row == 0 ? "_main" : absl::StrCat("_wk_", row - 1));
    if (config_.by_thread) reading.by_instance[name.substr(0, 15)] = sum;
    total += sum;
  }
  if (!config_.by_thread) reading.total = total;
  for (std::size_t i = 0; i < by_interface.size(); ++i) {
    if ((*selected)[i]) parts[absl::StrCat(i)] = by_interface[i];
  }
  reading.generation = restarts_.Update(std::move(parts), config_.interfaces.empty());
  return reading;
}

}  // namespace exporter
