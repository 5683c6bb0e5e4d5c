#include "exporter/serve/http_server.h"

#include <civetweb.h>

#include <array>
#include <utility>

#include "absl/strings/str_cat.h"
#include "exporter/base/log.h"
#include "exporter/serve/gzip.h"
#include "pmu/base/text.h"
#include "re2/re2.h"

namespace exporter {
namespace {

// civetweb tells why it could not start only through its log, on the thread that starts it.
thread_local std::string first_log_message;

int KeepLogMessage(const mg_connection* /*connection*/, const char* message) {
  if (first_log_message.empty()) first_log_message = message;
  Log(Level::kDebug, "HTTP server", {{"detail", message}});
  return 1;
}

}  // namespace

HttpResponse PlainText(int status, std::string text) {
  return {status, "Content-Type: text/plain; charset=utf-8\r\n",
          std::make_shared<const std::string>(std::move(text))};
}

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Listen(const std::string& address,
                                                               Handler handler) {
  std::string host;
  int port = 0;
  if (!RE2::FullMatch(address, R"(([\w.-]*|\[[\w:.]+\]):(\d{1,5}))", &host, &port) ||
      port > 65535) {
    return absl::InvalidArgumentError(absl::StrCat("cannot listen on ", pmu::Quoted(address),
                                                   "; write it like :10180 or 127.0.0.1:10180"));
  }
  if (host.starts_with("[") && mg_check_feature(MG_FEATURES_IPV6) == 0) {
    return absl::InvalidArgumentError(absl::StrCat(
        "cannot listen on ", address, ": this system's civetweb has no IPv6. ", kProxyAdvice));
  }
  const std::string ports = host.empty() ? absl::StrCat(port) : address;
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
  callbacks.begin_request = Serve;
  callbacks.log_message = KeepLogMessage;
  auto server = std::make_unique<HttpServer>(std::move(handler));
  first_log_message.clear();
  mg_init_library(0);
  server->context_ = mg_start(&callbacks, server.get(), options.data());
  mg_server_port bound{};
  if (mg_get_server_ports(server->context_, 1, &bound) != 1) {
    return absl::UnavailableError(absl::StrCat("cannot listen on ", address, ": ",
                                               first_log_message,
                                               "; choose another with --web.listen-address"));
  }
  server->address_ = absl::StrCat(host, ":", bound.port);
  return server;
}

HttpServer::~HttpServer() {
  mg_stop(context_);
  mg_exit_library();
}

int HttpServer::Serve(mg_connection* connection) {
  const mg_request_info& info = *mg_get_request_info(connection);
  const char* encodings = mg_get_header(connection, "Accept-Encoding");
  const HttpRequest request{.method = info.request_method,
                            .path = info.local_uri != nullptr ? info.local_uri : "",
                            .client = info.remote_addr,
                            .accepts_gzip = encodings != nullptr && AcceptsGzip(encodings)};
  const HttpResponse response = static_cast<HttpServer*>(info.user_data)->handler_(request);
  // No route takes a body, and waiting for one that drips would hold a worker for ever.
  const bool closes =
      info.content_length > 0 || mg_get_header(connection, "Transfer-Encoding") != nullptr;
  if (closes) mg_disable_connection_keep_alive(connection);
  std::string head = absl::StrCat(
      "HTTP/1.1 ", response.status, " ", mg_get_response_code_text(connection, response.status),
      "\r\n", response.headers, closes ? "Connection: close\r\n" : "",
      "X-Content-Type-Options: nosniff\r\nContent-Length: ", response.body->size(), "\r\n\r\n");
  std::size_t length = request.method == "HEAD" ? 0 : response.body->size();
  // Copying a small body costs less than a second send.
  constexpr std::size_t kSmallBody = 96 << 10;
  if (length <= kSmallBody) head.append(*response.body, 0, std::exchange(length, 0));
  if (mg_write(connection, head.data(), head.size()) != static_cast<int>(head.size()) ||
      (length > 0 &&
       mg_write(connection, response.body->data(), length) != static_cast<int>(length))) {
    mg_disable_connection_keep_alive(connection);
  }
  return response.status;
}

}  // namespace exporter
