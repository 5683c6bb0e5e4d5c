#pragma once

#include <poll.h>

#include <atomic>
#include <functional>
#include <thread>

#include "exporter/base/unix_socket.h"

namespace testing_support {

// Stands in for a dataplane: it hands each client of a Unix socket, in turn, to one function.
class SocketServer {
 public:
  using Serve = std::function<void(int client, const SocketServer& server)>;

  SocketServer(const std::string& path, Serve serve, int type = SOCK_SEQPACKET)
      : listener_(exporter::Listener::Open(path, type, 0777).value()),
        thread_([this, serve = std::move(serve)] {
          while (AwaitInput(listener_->fd())) {
            ++connections;
            serve(listener_->Accept().get(), *this);
          }
        }) {}
  ~SocketServer() {
    is_ending_ = true;
    thread_.join();
  }

  // False once the server is to end.
  bool AwaitInput(int fd) const {
    while (!is_ending_) {
      if (exporter::AwaitSocket(fd, POLLIN, exporter::In(std::chrono::milliseconds(5))))
        return true;
    }
    return false;
  }

  std::atomic<int> connections = 0;

 private:
  std::atomic<bool> is_ending_ = false;
  std::unique_ptr<exporter::Listener> listener_;
  std::thread thread_;
};

}  // namespace testing_support
