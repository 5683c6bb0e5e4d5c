#pragma once

#include <sys/socket.h>

#include <atomic>
#include <thread>
#include <vector>

#include "tests/support/http.h"

namespace testing_support {

// Clients that, by turns, send nothing, drip a request, or ask and never read. One that is cut off
// comes back.
class RudeCrowd {
 public:
  RudeCrowd(int port, int count) {
    for (int i = 0; i < count; ++i) sockets_.push_back(Join(port, i));
    thread_ = std::thread([this, port] {
      for (; !is_ending_; std::this_thread::sleep_for(std::chrono::milliseconds(100))) {
        for (std::size_t i = 0; i < sockets_.size() && !is_ending_; ++i) {
          if (i % 3 == 1 && ::send(sockets_[i].get(), "a", 1, MSG_NOSIGNAL | MSG_DONTWAIT) < 0 &&
              errno != EAGAIN) {
            ++drippers_cut_off;
            sockets_[i] = Join(port, i);
          }
        }
      }
    });
  }
  ~RudeCrowd() {
    is_ending_ = true;
    thread_.join();
  }

  std::atomic<int> drippers_cut_off = 0;

 private:
  static pmu::UniqueFd Join(int port, std::size_t index) {
    pmu::UniqueFd socket = Connect(port);
    const int small = 1024;
    ::setsockopt(socket.get(), SOL_SOCKET, SO_RCVBUF, &small, sizeof small);
    const std::string start = "GET /metrics HTTP/1.1\r\nHost: x\r\nX-Drip: ";
    const std::string text = index % 3 == 0 ? "" : start + (index % 3 == 1 ? "" : "\r\n\r\n");
    ::send(socket.get(), text.data(), text.size(), MSG_NOSIGNAL);
    return socket;
  }

  std::vector<pmu::UniqueFd> sockets_;
  std::atomic<bool> is_ending_ = false;
  std::thread thread_;
};

}  // namespace testing_support
