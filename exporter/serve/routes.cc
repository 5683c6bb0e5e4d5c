#include "exporter/serve/routes.h"

#include "absl/strings/str_cat.h"
#include "exporter/config/builtin.h"
#include "exporter/serve/status_json.h"
#include "pmu/base/text.h"
#include "pmu/base/watchdog.h"

namespace exporter {
namespace {

std::optional<HttpResponse> PageFile(const std::string& path) {
  const absl::string_view text =
      BuiltinText("exporter/serve/page" + (path == "/" ? "/index.html" : path));
  if (text.empty()) return std::nullopt;
  const char* type = path.ends_with(".js") ? "javascript" : path.ends_with(".css") ? "css" : "html";
  return HttpResponse{
      .headers = absl::StrCat(
          "Content-Type: text/", type,
          "; charset=utf-8\r\nCache-Control: no-cache\r\n"
          "Content-Security-Policy: default-src 'self'; img-src data:; base-uri 'none'\r\n"),
      .body = std::make_shared<const std::string>(text)};
}

constexpr std::chrono::seconds kStuckAfter(10);
constexpr const char* kResponding = "a scrape";

HttpResponse Health() {
  const std::set<std::string> stuck = pmu::WatchedWork::FindStuck(kStuckAfter);
  if (stuck.empty()) return PlainText(200, "Healthy.\n");
  return PlainText(503, absl::StrCat("Stuck for over ", kStuckAfter.count(),
                                     " s: ", pmu::JoinWords({stuck.begin(), stuck.end()}), ".\n"));
}

}  // namespace

HttpResponse Routes::Answer(const HttpRequest& request) {
  if (request.method != "GET" && request.method != "HEAD") {
    own_metrics_.NoteRefusedRequest();
    HttpResponse response =
        PlainText(405, "HTTP is read-only here. To reload, run: pmu_exporter reload\n");
    response.headers += "Allow: GET, HEAD\r\n";
    return response;
  }
  if (request.path == "/-/healthy") return Health();
  if (request.path == "/-/ready")
    return is_ready_ ? PlainText(200, "Ready.\n") : PlainText(503, "Starting.\n");
  // Health checks are exempt: they come from the kubelet or the runtime, and reveal no data.
  if (!allowed_.Allows(request.client)) {
    own_metrics_.NoteRefusedRequest();
    return PlainText(403, "Your address is not in --web.allow.\n");
  }
  if (std::optional<HttpResponse> file = PageFile(request.path)) return *std::move(file);
  const bool is_metrics = request.path == "/metrics";
  if (!is_metrics && request.path != "/api/v1/status") {
    own_metrics_.NoteRefusedRequest();
    return PlainText(404, "Not found. The metrics are at /metrics.\n");
  }
  // Requests that queued behind a stuck one would take the workers that health checks need.
  if (pmu::WatchedWork::FindStuck(kStuckAfter).contains(kResponding)) return Health();
  is_ready_.wait(false);
  const pmu::Nanos asked_at = collector_.Now();
  return (is_metrics ? metrics_thread_ : status_thread_).Run([&] {
    const pmu::WatchedWork work(kResponding);
    const bool gzip = request.accepts_gzip;
    return is_metrics ? Metrics(asked_at, gzip) : Status(asked_at, gzip);
  });
}

HttpResponse Routes::Metrics(pmu::Nanos asked_at, bool gzip) {
  const auto start = std::chrono::steady_clock::now();
  const std::shared_ptr<const Snapshot> snapshot = collector_.Read(TimeRange::kWindow, asked_at);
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

HttpResponse Routes::Status(pmu::Nanos asked_at, bool gzip) {
  std::string text = StatusJson(*collector_.Read(TimeRange::kWindow, asked_at));
  return {
      .headers = absl::StrCat("Content-Type: application/json\r\nCache-Control: no-store\r\n",
                              gzip ? "Content-Encoding: gzip\r\n" : ""),
      .body = std::make_shared<const std::string>(gzip ? Gzip().Compress(text) : std::move(text))};
}

}  // namespace exporter
