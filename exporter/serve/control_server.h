#pragma once

#include <functional>

#include "exporter/base/unix_socket.h"

namespace exporter {

using ControlHandler = std::function<std::string(const std::string& request)>;

// Answers the control socket on a thread of its own, one client at a time, for as long as the
// process lasts. Only the daemon's user and root may use it.
absl::StatusOr<std::shared_ptr<Listener>> ServeControlSocket(const std::string& path,
                                                             ControlHandler handler);

}  // namespace exporter
