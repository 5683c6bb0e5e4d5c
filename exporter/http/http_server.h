#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "exporter/http/allow_list.h"
#include "exporter/http/http.h"
#include "exporter/http/tcp_listener.h"

struct mg_connection;

namespace exporter {

class TlsContext;

struct HttpService {
  std::vector<ListenAddress> addresses;
  HttpHandler handler;
  // A client outside this list is an outsider. It reaches the handler too, for health checks, but
  // under tighter limits on time and connections.
  AllowList allowed;
  // Asked for each connection. Empty for plain HTTP.
  std::function<std::shared_ptr<const TlsContext>()> tls;
  // How many descriptors connections may take now.
  std::function<std::size_t()> descriptors;
};

// Serves until the process ends. Returns the addresses, with the ports that were really bound.
absl::StatusOr<std::vector<ListenAddress>> StartHttpServer(HttpService service);

// A larger body goes out in pieces of this size, so that the server sees whether its reader moves.
inline constexpr std::size_t kBodyPiece = 256 << 10;

HttpRequest RequestOf(const mg_connection* connection);

// With `closes`, the connection ends after it. Calls `on_piece` after each piece of a large body.
void SendResponse(mg_connection* connection, const HttpResponse& response, bool closes,
                  absl::FunctionRef<void()> on_piece);

// The decoded values of all parameters of that name.
std::vector<std::string> QueryValues(const std::string& query, absl::string_view name);

}  // namespace exporter
