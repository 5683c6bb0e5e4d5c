#include "exporter/serve/routes.h"

namespace exporter {

HttpResponse Routes::Answer(const HttpRequest& request) {
  if (request.method != "GET" && request.method != "HEAD") {
    own_metrics_.NoteRefusedRequest();
    HttpResponse response = PlainText(405, "HTTP is read-only here. To reload, send SIGHUP.\n");
    response.headers += "Allow: GET, HEAD\r\n";
    return response;
  }
  if (request.path == "/-/healthy") return PlainText(200, "Healthy.\n");
  if (request.path == "/-/ready")
    return is_ready_ ? PlainText(200, "Ready.\n") : PlainText(503, "Starting.\n");
  is_ready_.wait(false);
  if (request.path == "/metrics") return Metrics(request.accepts_gzip);
  own_metrics_.NoteRefusedRequest();
  return PlainText(404, "Not found. The metrics are at /metrics.\n");
}

void Routes::SetReady() {
  is_ready_ = true;
  is_ready_.notify_all();
}

HttpResponse Routes::Metrics(bool gzip) {
  const auto start = std::chrono::steady_clock::now();
  const std::shared_ptr<const Snapshot> snapshot = collector_.Read();
  const std::lock_guard lock(mutex_);
  const bool reload_succeeded = own_metrics_.last_reload_succeeded();
  if (written_.lock() != snapshot || written_reload_succeeded_ != reload_succeeded) {
    text_ = compressed_ = nullptr;
    std::string text = writer_.Write(*snapshot);
    own_metrics_.NoteScrape(std::chrono::steady_clock::now() - start);
    text += own_metrics_.Text();
    text_ = std::make_shared<const std::string>(std::move(text));
    written_ = snapshot;
    written_reload_succeeded_ = reload_succeeded;
  }
  HttpResponse response{
      .headers =
          "Content-Type: text/plain; version=0.0.4; charset=utf-8\r\nVary: Accept-Encoding\r\n",
      .body = text_};
  if (!gzip) return response;
  if (compressed_ == nullptr)
    compressed_ = std::make_shared<const std::string>(gzip_.Compress(*text_));
  response.headers += "Content-Encoding: gzip\r\n";
  response.body = compressed_;
  return response;
}

}  // namespace exporter
