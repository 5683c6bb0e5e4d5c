#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "exporter/http/allow_list.h"
#include "exporter/http/http.h"
#include "exporter/http/tcp_listener.h"

namespace exporter {

class TlsContext;

struct HttpService {
  std::vector<ListenAddress> addresses;
  HttpHandler handler;
  // A client outside this list is an outsider. It reaches the handler too, for health checks, but
  // under tighter limits on time and connections.
  AllowList allowed;
  // Asked for each connection, and again for each of its requests. Empty for plain HTTP.
  std::function<std::shared_ptr<const TlsContext>(bool is_new_connection)> tls;
  // How many descriptors connections may take now.
  std::function<std::size_t()> descriptors;
};

// Serves until the process ends. Returns the addresses, with the ports that were really bound.
absl::StatusOr<std::vector<ListenAddress>> StartHttpServer(HttpService service);

}  // namespace exporter
