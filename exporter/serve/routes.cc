#include "exporter/serve/routes.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "exporter/config/builtin.h"
#include "exporter/http/exchange.h"
#include "exporter/serve/status_json.h"
#include "pmu/base/status.h"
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

// Prometheus and its likes tell their timeout, which a person has no cause to do.
MetricsReader ReaderOf(const HttpRequest& request, const Selection& selection) {
  double seconds = 0;
  if (!absl::SimpleAtod(request.scrape_timeout, &seconds) || request.method != "GET")
    return {selection};
  return {
      selection, absl::StrCat(request.user_agent, " ", seconds),
      absl::ToChronoNanoseconds(std::min(absl::Seconds(seconds > 0 ? seconds : 0), absl::Hours(1))),
      request.client, request.connection};
}

HttpResponse Health() {
  const absl::Status status = CheckHealth();
  return status.ok() ? PlainText(200, "Healthy.\n")
                     : PlainText(503, absl::StrCat(status.message(), "\n"));
}

}  // namespace

absl::Status CheckHealth() {
  const std::set<std::string> stuck = pmu::WatchedWork::FindStuck(kStuckAfter);
  if (stuck.empty()) return absl::OkStatus();
  return pmu::Unavailable("Stuck for over ", kStuckAfter.count(),
                          " s: ", pmu::JoinWords({stuck.begin(), stuck.end()}), ".");
}

HttpResponse Routes::Answer(const HttpRequest& request) {
  const std::shared_ptr<const WebSettings> web = web_.Current(request.is_first);
  HttpResponse response = Route(request, *web);
  if (response.status / 100 == 4) own_metrics_.NoteRefusedRequest();
  response.headers += web->headers;
  return response;
}

HttpResponse Routes::Route(const HttpRequest& request, const WebSettings& web) {
  const bool is_readable = request.method == "GET" || request.method == "HEAD";
  // Health checks are for anyone: they come from the kubelet or the runtime, and reveal no data.
  if (is_readable && request.path == "/-/healthy") return Health();
  if (is_readable && request.path == "/-/ready")
    return is_ready_ ? PlainText(200, "Ready.\n") : PlainText(503, "Starting.\n");
  if (!allowed_.Allows(request.client))
    return PlainText(403, "Your address is not in --web.allow.\n");
  if (web.limiter != nullptr && !web.limiter->Allows(std::chrono::steady_clock::now()))
    return PlainText(429, "Too many requests for the rate_limit of --web.config.file.\n");
  if (web.passwords != nullptr) {
    if (std::optional<HttpResponse> refusal = web.passwords->Refusal(request))
      return *std::move(refusal);
  }
  if (!is_readable) {
    HttpResponse response =
        PlainText(405, "HTTP is read-only here. To reload, run: pmu_exporter reload\n");
    response.headers += "Allow: GET, HEAD\r\n";
    return response;
  }
  const bool is_metrics = request.path == "/metrics";
  if (!is_metrics && request.path != "/api/v1/status") {
    return PageFile(request.path)
        .value_or(PlainText(404, "Not found. The metrics are at /metrics.\n"));
  }
  // Requests that queued behind a stuck one would take the room that health checks need.
  if (pmu::WatchedWork::FindStuck(kStuckAfter).contains(kResponding)) return Health();
  is_ready_.wait(false);
  return is_metrics ? Metrics(request) : Status(request);
}

HttpResponse Routes::Metrics(const HttpRequest& request) {
  const pmu::Nanos asked_at = collector_.Now();
  const std::vector<std::string> names = QueryValues(request.query, "collect[]");
  const Selection selection(names.begin(), names.end());
  own_metrics_.NoteWebConfig(web_.fault().ok());
  const absl::MutexLock lock(&metrics_mutex_);
  const pmu::WatchedWork work(kResponding);
  if (!selection.empty()) {
    if (const absl::Status status = collector_.CheckSelection(selection); !status.ok())
      return PlainText(400, absl::StrCat("collect[]: ", status.message(), "\n"));
  }
  const auto start = std::chrono::steady_clock::now();
  const auto [snapshot, released] = collector_.Scrape(ReaderOf(request, selection), asked_at);
  const bool reload_succeeded = own_metrics_.last_reload_succeeded();
  Exposition& last = selection.empty() ? of_all_ : of_selection_;
  if (last.snapshot.lock() != snapshot || last.released != released ||
      last.reload_succeeded != reload_succeeded) {
    last.text = last.compressed = nullptr;
    std::string text = last.writer.Write(*snapshot, released);
    own_metrics_.AppendTo(text, std::chrono::steady_clock::now() - start);
    last.text = std::make_shared<const std::string>(std::move(text));
    last.snapshot = snapshot;
    last.released = released;
    last.reload_succeeded = reload_succeeded;
  }
  HttpResponse response{
      .headers =
          "Content-Type: text/plain; version=0.0.4; charset=utf-8\r\nVary: Accept-Encoding\r\n",
      .body = last.text};
  if (!request.accepts_gzip) return response;
  if (last.compressed == nullptr)
    last.compressed = std::make_shared<const std::string>(gzip_.Compress(*last.text));
  response.headers += "Content-Encoding: gzip\r\n";
  response.body = last.compressed;
  return response;
}

HttpResponse Routes::Status(const HttpRequest& request) {
  const pmu::Nanos asked_at = collector_.Now();
  own_metrics_.NoteWebConfig(web_.fault().ok());
  const absl::MutexLock lock(&status_mutex_);
  const pmu::WatchedWork work(kResponding);
  std::string text =
      StatusJson(*collector_.Read(TimeRange::kWindow, asked_at), own_metrics_.last_reload());
  const bool gzip = request.accepts_gzip;
  return {
      .headers = absl::StrCat("Content-Type: application/json\r\nCache-Control: no-store\r\n",
                              gzip ? "Content-Encoding: gzip\r\n" : ""),
      .body = std::make_shared<const std::string>(gzip ? Gzip().Compress(text) : std::move(text))};
}

}  // namespace exporter
