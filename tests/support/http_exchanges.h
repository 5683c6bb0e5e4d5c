#pragma once

#include <sys/socket.h>

#include <array>
#include <string>
#include <vector>

#include "exporter/http/civetweb_connection.h"
#include "exporter/http/exchange.h"
#include "pmu/base/unique_fd.h"

namespace testing_support {

struct SeenExchange {
  int status = 0;  // 200, unless the server itself refuses the request.
  exporter::HttpRequest request;
};

// What the server makes of a connection on which a client sends these bytes, and no more.
inline std::vector<SeenExchange> ExchangesIn(const std::string& bytes) {
  std::array<int, 2> ends{};
  ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data());
  const pmu::UniqueFd client(ends[0]);
  const pmu::UniqueFd server(ends[1]);
  ::send(client.get(), bytes.data(), bytes.size(), 0);
  ::shutdown(client.get(), SHUT_WR);
  const auto answer = [](void* list, mg_connection* connection, int refusal) {
    auto& seen = *static_cast<std::vector<SeenExchange>*>(list);
    exporter::Exchange exchange(connection, refusal);
    const auto response = exchange.Refusal().value_or(exporter::PlainText(200, ""));
    seen.push_back({response.status, exchange.request()});
    constexpr std::size_t kMostUnreadResponses = 20;  // More could fill the socket.
    return exchange.Send(response, seen.size() == kMostUnreadResponses, [] {});
  };
  std::vector<SeenExchange> seen;
  civetweb_serve(server.get(), nullptr, answer, &seen);
  return seen;
}

}  // namespace testing_support
