// The server for a build against the system's civetweb, which keeps its sockets to itself.

#include <civetweb.h>

#include <array>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "exporter/base/log.h"
#include "exporter/http/exchange.h"
#include "exporter/http/http_server.h"

namespace exporter {
namespace {

// civetweb tells why it could not start only through its log, on the thread that starts it.
thread_local std::string first_log_message;

int KeepLogMessage(const mg_connection* /*connection*/, const char* message) {
  if (first_log_message.empty()) first_log_message = message;
  Log(Level::kDebug, "HTTP server", {{"detail", message}});
  return 1;
}

int AnswerOnWorker(mg_connection* connection) {
  const auto& handler = *static_cast<HttpHandler*>(mg_get_request_info(connection)->user_data);
  const HttpResponse response = handler(RequestOf(connection));
  SendResponse(connection, response, /*closes=*/false, [] {});
  return response.status;
}

bool HasIpv6() { return mg_check_feature(MG_FEATURES_IPV6) != 0; }

// For all addresses of both families, civetweb wants "+PORT".
mg_context* StartWorkers(const HttpService& service, const char* any_address) {
  const std::string ports =
      absl::StrJoin(service.addresses, ",", [&](std::string* text, const ListenAddress& address) {
        *text += address.host.empty() ? absl::StrCat(any_address, address.port) : address.Text();
      });
  // Each connection holds a worker, so scrapes get through until 64 clients stall at once. The
  // timeout frees the workers. Keep-alive without tcp_nodelay would stall each request.
  // clang-format off
  std::array options = {"listening_ports", ports.c_str(),
                        "num_threads", "64",
                        "request_timeout_ms", "2000",
                        "enable_keep_alive", "yes",
                        "tcp_nodelay", "1",
                        "access_control_allow_origin", "",
                        static_cast<const char*>(nullptr)};
  // clang-format on
  mg_callbacks callbacks{};
  callbacks.begin_request = AnswerOnWorker;
  callbacks.log_message = KeepLogMessage;
  static HttpHandler& handler = *new HttpHandler(service.handler);
  first_log_message.clear();
  return mg_start(&callbacks, &handler, options.data());
}

}  // namespace

std::string HttpServerLacks() {
  return absl::StrCat("this build uses the system's civetweb, so it has no TLS",
                      HasIpv6() ? "" : ", no IPv6",
                      ", and no defence against many or slow clients. To get these features, build "
                      "the exporter with deploy/quickstart.sh or deploy/release.sh");
}

absl::StatusOr<std::shared_ptr<const TlsContext>> MakeTlsContext(const TlsConfig& config) {
  return absl::UnimplementedError(absl::StrCat(config.certificate.origin, ": ", HttpServerLacks()));
}

absl::StatusOr<std::vector<ListenAddress>> StartHttpServer(HttpService service) {
  for (const ListenAddress& address : service.addresses) {
    if (address.is_ipv6() && !HasIpv6()) return address.CannotListen(HttpServerLacks());
  }
  mg_init_library(0);
  const mg_context* context = HasIpv6() ? StartWorkers(service, "+") : nullptr;
  if (context == nullptr) context = StartWorkers(service, "");  // The kernel may lack IPv6 too.
  std::vector<mg_server_port> bound(service.addresses.size());
  if (mg_get_server_ports(context, static_cast<int>(bound.size()), bound.data()) < 0)
    return service.addresses[0].CannotListen(first_log_message);
  for (std::size_t i = 0; i < bound.size(); ++i) service.addresses[i].port = bound[i].port;
  return std::move(service.addresses);
}

}  // namespace exporter
