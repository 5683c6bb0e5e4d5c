#pragma once

#include <map>
#include <mutex>

#include "absl/strings/str_cat.h"
#include "tests/support/socket_server.h"

namespace testing_support {

// Answers each request from a table, as DPDK's telemetry does.
class FakeDpdk {
 public:
  explicit FakeDpdk(const std::string& path)
      : server(path, [this](int client, const auto& self) { Serve(client, self); }) {}

  ~FakeDpdk() { is_hung = false; }

  void Set(const std::string& request, const std::string& value) {
    const std::lock_guard lock(mutex_);
    replies_[request] =
        absl::StrCat("{\"", request.substr(0, request.find(',')), "\":", value, "}");
  }

  void SetQueues(int first, int second) {
    Set("/ethdev/list", "[0]");
    Set("/ethdev/info,0", R"({"nb_rx_queues":2})");
    Set("/ethdev/stats,0", absl::StrCat(R"({"ipackets":)", first + second, R"(,"q_ipackets":[)",
                                        first, ",", second, ",0,0]}"));
  }

  std::atomic<bool> is_hung = false;
  std::atomic<int> milliseconds_for_a_round = 0;

 private:
  void Serve(int client, const SocketServer& self) {
    std::array<char, 1024> request{};
    for (std::string reply = R"({"version":"DPDK"})";
         ::send(client, reply.data(), reply.size(), MSG_NOSIGNAL) > 0;) {
      const ssize_t size =
          self.AwaitInput(client) ? ::recv(client, request.data(), request.size(), 0) : 0;
      if (size <= 0) return;
      while (is_hung) ::usleep(1000);
      if (std::string(request.data(), size) == "/ethdev/list")
        ::usleep(1000 * milliseconds_for_a_round);
      const std::lock_guard lock(mutex_);
      reply = replies_.emplace(std::string(request.data(), size), R"({"x":null})").first->second;
    }
  }

  std::mutex mutex_;
  std::map<std::string, std::string> replies_;

 public:
  SocketServer server;
};

}  // namespace testing_support
