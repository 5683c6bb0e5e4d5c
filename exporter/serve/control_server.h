#pragma once

#include <functional>
#include <thread>

#include "exporter/base/unix_socket.h"

namespace exporter {

// Answers the control socket, one client at a time, on a thread of its own. Only the daemon's user
// and root may use it.
class ControlServer {
 public:
  using Handler = std::function<std::string(const std::string& request)>;

  static absl::StatusOr<std::unique_ptr<ControlServer>> Listen(const std::string& path,
                                                               Handler handler);

  ControlServer(std::unique_ptr<Listener> listener, Handler handler);
  ~ControlServer();

  const Listener& listener() const { return *listener_; }

 private:
  void Serve(int client) const;

  const std::unique_ptr<Listener> listener_;
  const Handler handler_;
  const pmu::UniqueFd ending_;
  std::thread thread_;
};

}  // namespace exporter
