#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "exporter/http/allow_list.h"
#include "exporter/http/http.h"
#include "exporter/http/listen_address.h"
#include "exporter/http/web_config.h"

// The build chooses one of two servers behind these functions. That in threaded/ needs civetweb's
// source, and gives each connection a thread. That in pooled/ makes do with the system's civetweb.
namespace exporter {

class TlsContext;

// Fails if a certificate or key is unusable, or if this build has no TLS.
absl::StatusOr<std::shared_ptr<const TlsContext>> MakeTlsContext(const TlsConfig& config);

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

// What this build's server cannot do, and how to get it. Empty if it lacks nothing.
std::string HttpServerLacks();

}  // namespace exporter
