#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"

struct mg_connection;
struct mg_context;

namespace exporter {

inline constexpr const char* kProxyAdvice =
    "Listen on 127.0.0.1, behind the proxy of deploy/proxy/nginx.conf; see docs/deployment.md";

struct HttpRequest {
  std::string method;
  std::string path;
  std::string client;  // The client's IP address.
  bool accepts_gzip = false;
};

struct HttpResponse {
  int status = 200;
  std::string headers;  // Each ends in "\r\n". The server adds Content-Length.
  std::shared_ptr<const std::string> body;
};

HttpResponse PlainText(int status, std::string text);

// Hands each request to one function, on many threads.
class HttpServer {
 public:
  using Handler = std::function<HttpResponse(const HttpRequest&)>;

  // `address` is ":10180" or "HOST:10180". Port 0 takes a free one.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Listen(const std::string& address,
                                                            Handler handler);

  explicit HttpServer(Handler handler) : handler_(std::move(handler)) {}
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  // The address, with the port that was really bound.
  const std::string& address() const { return address_; }

 private:
  static int Serve(mg_connection* connection);

  Handler handler_;
  std::string address_;
  mg_context* context_ = nullptr;
};

}  // namespace exporter
