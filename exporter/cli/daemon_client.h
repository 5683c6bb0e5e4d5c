#pragma once

#include <optional>
#include <string>

#include "exporter/base/json.h"
#include "exporter/base/unix_socket.h"
#include "exporter/serve/control.h"

namespace exporter {

// A connection to the daemon's control socket. It takes one request, or as many as it likes once
// it has borrowed bundles. They count until it ends.
class DaemonClient {
 public:
  // Without a path, tries the default socket and then this user's private one. Fails with kNotFound
  // if no daemon has that control socket.
  static absl::StatusOr<DaemonClient> Connect(const std::optional<std::string>& given_path);

  absl::StatusOr<Json> Ask(const ControlRequest& request);

  // A borrower is to call this often while it waits. False if the daemon has gone.
  bool StayConnected();

 private:
  DaemonClient(std::string path, pmu::UniqueFd socket)
      : path_(std::move(path)), socket_(std::move(socket)) {}

  std::string path_;
  pmu::UniqueFd socket_;
  Deadline next_word_;
};

}  // namespace exporter
