#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "exporter/base/unix_socket.h"
#include "exporter/collect/collector.h"

namespace exporter {

// A borrower that has said nothing for so long, as after Ctrl-Z, loses its loan.
inline constexpr std::chrono::seconds kLongestSilence(30);

using ControlHandler =
    std::function<std::string(const std::string& request, Loans::Borrower client)>;

// Answers the control socket on a thread of its own, one request at a time, for as long as the
// process lasts. Only the daemon's user and root may use it. A connection ends after one reply,
// unless it holds a loan. The loan then ends with the connection, however its client goes.
absl::StatusOr<std::shared_ptr<Listener>> ServeControlSocket(const std::string& path,
                                                             Collector& collector,
                                                             ControlHandler handler);

}  // namespace exporter
