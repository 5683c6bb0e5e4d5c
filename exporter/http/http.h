#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <string>

namespace exporter {

// A larger body goes out in pieces of this size, so that the server sees whether its reader moves.
inline constexpr std::size_t kBodyPiece = 256 << 10;

struct HttpRequest {
  std::string method;
  std::string path;
  std::string query;   // As it was sent, without the question mark.
  std::string client;  // The client's IP address.
  std::string authorization;
  std::string user_agent;
  std::string scrape_timeout;  // X-Prometheus-Scrape-Timeout-Seconds.
  bool accepts_gzip = false;
  bool is_first = true;                  // On its connection.
  std::weak_ptr<const void> connection;  // It expires when that has closed.
  // If not null, it turns true when the server gives the connection up.
  const std::atomic<bool>* is_cut = nullptr;
};

struct HttpResponse {
  int status = 200;
  std::string headers;  // Each ends in "\r\n". The server adds Content-Length.
  std::shared_ptr<const std::string> body;
  std::chrono::milliseconds delay{};  // The server waits so long before sending.
};

// It is called on many threads at once.
using HttpHandler = std::function<HttpResponse(const HttpRequest&)>;

inline HttpResponse PlainText(int status, std::string text) {
  return {status, "Content-Type: text/plain; charset=utf-8\r\n",
          std::make_shared<const std::string>(std::move(text))};
}

}  // namespace exporter
