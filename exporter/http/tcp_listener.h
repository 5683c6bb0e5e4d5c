#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "pmu/base/unique_fd.h"

namespace exporter {

// One --web.listen-address.
struct ListenAddress {
  std::string host;  // A name or a number, without brackets. Empty means all of both families.
  int port = 0;      // Zero takes a free one.

  // Takes text like ":10180", "localhost:10180" or "[::1]:10180".
  static absl::StatusOr<ListenAddress> Parse(const std::string& text);

  std::string Text() const;
  absl::Status CannotListen(absl::string_view reason) const;
};

void SetSocketOption(int fd, int level, int name, int value);

// A listening TCP socket. It and the sockets that it accepts are non-blocking.
class TcpListener {
 public:
  // As in exporters written in Go, a name stands for its first IPv4 address if it has one, and no
  // host or [::] for both families.
  static absl::StatusOr<TcpListener> Open(const ListenAddress& address);

  // Sets `client` to the peer's IP address. On failure, errno says why.
  pmu::UniqueFd Accept(std::string& client) const;

  int fd() const { return fd_.get(); }
  int port() const;

 private:
  explicit TcpListener(pmu::UniqueFd fd) : fd_(std::move(fd)) {}

  pmu::UniqueFd fd_;
};

}  // namespace exporter
