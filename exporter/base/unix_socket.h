#pragma once

#include <sys/socket.h>

#include <atomic>
#include <chrono>
#include <cstring>
#include <string>

#include "absl/status/statusor.h"
#include "pmu/base/unique_fd.h"

// Unix sockets. All are non-blocking, and a path that does not answer is given up after a second.
// An error's message is the system's reason alone.
namespace exporter {

using Deadline = std::chrono::steady_clock::time_point;

inline Deadline In(std::chrono::milliseconds time) {
  return std::chrono::steady_clock::now() + time;
}

absl::StatusOr<pmu::UniqueFd> ConnectTo(const std::string& path, int type);

// Waits for POLLIN or POLLOUT, or for the peer's end. False if the time ran out.
bool AwaitSocket(int fd, short events, Deadline deadline);

// False if there is no socket, or its peer has hung up.
bool IsStillConnected(const pmu::UniqueFd& socket);

bool SendAll(int fd, absl::string_view text, Deadline deadline);

// Reads from a stream that carries just one line.
absl::StatusOr<std::string> ReceiveLine(int fd, std::size_t limit, Deadline deadline);

// Receives one message, as recv does, and fills `extra` from its ancillary data of `type`. There is
// no room for other ancillary data, so the kernel drops any further descriptors that were sent.
template <typename Extra>
ssize_t ReceiveWithExtra(int fd, iovec body, int type, Extra& extra) {
  alignas(cmsghdr) std::array<char, CMSG_LEN(sizeof extra)> control{};
  msghdr message{nullptr, 0, &body, 1, control.data(), control.size()};
  const ssize_t size = ::recvmsg(fd, &message, MSG_CMSG_CLOEXEC);
  const cmsghdr* header = size >= 0 ? CMSG_FIRSTHDR(&message) : nullptr;
  if (header != nullptr && header->cmsg_type == type)
    std::memcpy(&extra, CMSG_DATA(header), sizeof extra);
  return size;
}

// The peer's credentials when it connected. Its pid is 0 if its PID namespace is hidden from us.
ucred PeerOf(int fd);

// A listening socket. Its file is removed when it is destroyed. Each message on a connection to it
// comes with its sender's credentials.
class Listener {
 public:
  // Makes the folder too. A stale socket is replaced; a live one, or another kind of file, is not.
  static absl::StatusOr<std::unique_ptr<Listener>> Open(const std::string& path, int type,
                                                        mode_t mode);

  Listener(std::string path, int type, mode_t mode, pmu::UniqueFd fd, ino_t inode)
      : path_(std::move(path)), type_(type), mode_(mode), fd_(std::move(fd)), inode_(inode) {}
  ~Listener() { RemoveFile(); }

  // Leaves the file alone if another has replaced it.
  void RemoveFile() const;

  // Listens anew, under the same descriptor, if the file has been removed. A thread that is waiting
  // for the old socket wakes, and accepts a client that has already left.
  absl::Status Restore() { return RestoreAt(path_); }
  // As Restore, but the new file gets this path.
  absl::Status RestoreAt(const std::string& new_path);

  pmu::UniqueFd Accept() const {
    return pmu::UniqueFd(::accept4(fd_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  }
  int fd() const { return fd_.get(); }
  const std::string& path() const { return path_; }

 private:
  std::string path_;
  const int type_;
  const mode_t mode_;
  const pmu::UniqueFd fd_;
  std::atomic<ino_t> inode_;
};

}  // namespace exporter
