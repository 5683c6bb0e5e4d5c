#include "exporter/base/unix_socket.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <filesystem>

#include "pmu/base/files.h"
#include "pmu/base/status.h"
#include "pmu/base/user_paths.h"

namespace exporter {
namespace {

template <typename Call>
absl::StatusOr<pmu::UniqueFd> SocketAt(const std::string& path, int type, const Call& call) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path)
    return pmu::Invalid("a socket's path is limited to 107 bytes");
  path.copy(address.sun_path, path.size());
  pmu::UniqueFd fd(::socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!fd || call(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    if (errno == EAGAIN)
      return absl::DeadlineExceededError("the socket accepts no more connections");
    if (errno == ECONNREFUSED) return pmu::NotFound(pmu::ErrorText(errno));
    return pmu::SystemError(errno);
  }
  return fd;
}

absl::StatusOr<std::unique_ptr<Listener>> Bind(const std::string& path, int type, mode_t mode) {
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  std::error_code error;
  if (!folder.empty() && std::filesystem::create_directories(folder, error))
    ::chmod(folder.c_str(), 0755);
  if (error) return pmu::SystemError(error.value());
  struct stat status {};
  if (::lstat(path.c_str(), &status) == 0) {
    if (!S_ISSOCK(status.st_mode))
      return absl::AlreadyExistsError("a file that is not a socket already has that path");
    const absl::Status answer = SocketAt(path, type, ::connect).status();
    if (absl::IsPermissionDenied(answer)) return answer;
    if (!absl::IsNotFound(answer))
      return absl::AlreadyExistsError("another process listens on that socket");
    ::unlink(path.c_str());
  }
  PMU_ASSIGN_OR_RETURN(pmu::UniqueFd fd, SocketAt(path, type, ::bind));
  const int on = 1;
  ::setsockopt(fd.get(), SOL_SOCKET, SO_PASSCRED, &on, sizeof on);
  // Nobody can connect before listen(), so it is not too late to set the mode.
  if (::chmod(path.c_str(), mode) != 0 || ::lstat(path.c_str(), &status) != 0 ||
      ::listen(fd.get(), SOMAXCONN) != 0) {
    return pmu::SystemError(errno);
  }
  return std::make_unique<Listener>(path, type, mode, std::move(fd), status.st_ino);
}

}  // namespace

absl::StatusOr<pmu::UniqueFd> ConnectTo(const std::string& path, int type) {
  return pmu::CallWithTimeout(path, pmu::kDiscoveryTimeout,
                              [=] { return SocketAt(path, type, ::connect); });
}

bool AwaitSocket(int fd, short events, Deadline deadline) {
  pollfd wanted{.fd = fd, .events = events};
  while (true) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    const int ready = ::poll(&wanted, 1, static_cast<int>(std::max<std::int64_t>(left.count(), 0)));
    if (ready >= 0 || errno != EINTR) return ready > 0;
  }
}

bool IsStillConnected(const pmu::UniqueFd& socket) {
  return socket && !AwaitSocket(socket.get(), 0, {});
}

bool SendAll(int fd, absl::string_view text, Deadline deadline) {
  while (!text.empty()) {
    const ssize_t size = AwaitSocket(fd, POLLOUT, deadline)
                             ? ::send(fd, text.data(), text.size(), MSG_NOSIGNAL)
                             : -1;
    if (size < 0) return false;
    text.remove_prefix(size);
  }
  return true;
}

absl::StatusOr<std::string> ReceiveLine(int fd, std::size_t limit, Deadline deadline) {
  std::string line;
  std::array<char, 1 << 14> chunk;
  while (!line.ends_with('\n')) {
    if (!AwaitSocket(fd, POLLIN, deadline))
      return absl::DeadlineExceededError("timed out waiting for a message");
    const ssize_t size = ::recv(fd, chunk.data(), chunk.size(), 0);
    if (size <= 0) return pmu::Unavailable("the connection was closed");
    line.append(chunk.data(), size);
    if (line.size() > limit) return absl::OutOfRangeError("the message is too long");
  }
  return line;
}

ucred PeerOf(int fd) {
  ucred peer{.pid = 0, .uid = static_cast<uid_t>(-1)};
  socklen_t size = sizeof peer;
  ::getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer;
}

absl::StatusOr<std::unique_ptr<Listener>> Listener::Open(const std::string& path, int type,
                                                         mode_t mode) {
  return pmu::CallWithTimeout(path, pmu::kDiscoveryTimeout, [=] { return Bind(path, type, mode); });
}

absl::Status Listener::RestoreAt(const std::string& new_path) {
  const absl::StatusOr<bool> is_in_place =
      pmu::CallWithTimeout(path_, pmu::kDiscoveryTimeout,
                           [path = path_, inode = inode_.load()]() -> absl::StatusOr<bool> {
                             struct stat status {};
                             return ::lstat(path.c_str(), &status) == 0 && status.st_ino == inode;
                           });
  if (!is_in_place.ok() || *is_in_place) return is_in_place.status();
  PMU_ASSIGN_OR_RETURN(const std::unique_ptr<Listener> fresh, Open(new_path, type_, mode_));
  const pmu::UniqueFd old(::fcntl(fd(), F_DUPFD_CLOEXEC, 0));
  if (!old || ::dup3(fresh->fd(), fd(), O_CLOEXEC) < 0) return pmu::SystemError(errno);
  path_ = fresh->path_;
  inode_ = fresh->inode_.exchange(0);
  // A poll that the old socket wakes looks at the new one, and returns only if that has a client.
  ConnectTo(path_, type_).IgnoreError();
  ::shutdown(old.get(), SHUT_RDWR);
  return absl::OkStatus();
}

void Listener::RemoveFile() const {
  pmu::RunWithTimeout(path_, pmu::kDiscoveryTimeout, [path = path_, inode = inode_.load()] {
    struct stat status {};
    if (::lstat(path.c_str(), &status) == 0 && status.st_ino == inode) ::unlink(path.c_str());
  }).IgnoreError();
}

}  // namespace exporter
