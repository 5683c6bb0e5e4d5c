#include <civetweb.h>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "exporter/http/gzip.h"
#include "exporter/http/http_server.h"

namespace exporter {
namespace {

std::string TextOrEmpty(const char* text) { return text != nullptr ? text : ""; }

std::string UrlDecoded(absl::string_view text) {
  std::string decoded(text.size() + 1, '\0');
  decoded.resize(std::max(0, mg_url_decode(text.data(), static_cast<int>(text.size()),
                                           decoded.data(), static_cast<int>(decoded.size()), 1)));
  return decoded;
}

}  // namespace

HttpRequest RequestOf(const mg_connection* connection) {
  const mg_request_info& info = *mg_get_request_info(connection);
  const char* encodings = mg_get_header(connection, "Accept-Encoding");
  return {.method = info.request_method,
          .path = TextOrEmpty(info.local_uri),
          .query = TextOrEmpty(info.query_string),
          .client = info.remote_addr,
          .authorization = TextOrEmpty(mg_get_header(connection, "Authorization")),
          .user_agent = TextOrEmpty(mg_get_header(connection, "User-Agent")),
          .scrape_timeout =
              TextOrEmpty(mg_get_header(connection, "X-Prometheus-Scrape-Timeout-Seconds")),
          .accepts_gzip = encodings != nullptr && AcceptsGzip(encodings)};
}

void SendResponse(mg_connection* connection, const HttpResponse& response, bool closes,
                  absl::FunctionRef<void()> on_piece) {
  const mg_request_info& info = *mg_get_request_info(connection);
  // No route takes a body, and waiting for one that drips would hold the connection for ever.
  closes |= info.content_length > 0 || mg_get_header(connection, "Transfer-Encoding") != nullptr;
  closes |= absl::string_view(info.http_version) == "1.0";  // Such a client may wait for the close.
  const char* no_sniffing = absl::StrContains(response.headers, "X-Content-Type-Options:")
                                ? ""
                                : "X-Content-Type-Options: nosniff\r\n";
  absl::string_view body = *response.body;
  if (absl::string_view(info.request_method) == "HEAD") body = {};
  const auto send = [&](absl::string_view text) {
    return mg_write(connection, text.data(), text.size()) == static_cast<int>(text.size());
  };
  bool is_sent = send(absl::StrCat(
      "HTTP/1.1 ", response.status, " ", mg_get_response_code_text(connection, response.status),
      "\r\n", response.headers, closes ? "Connection: close\r\n" : "", no_sniffing,
      "Content-Length: ", response.body->size(), "\r\n\r\n"));
  for (std::size_t start = 0; is_sent && start < body.size(); start += kBodyPiece) {
    is_sent = send(body.substr(start, kBodyPiece));
    on_piece();
  }
  if (closes || !is_sent) mg_disable_connection_keep_alive(connection);
}

std::vector<std::string> QueryValues(const std::string& query, absl::string_view name) {
  std::vector<std::string> values;
  for (const absl::string_view parameter : absl::StrSplit(query, '&', absl::SkipEmpty())) {
    const std::pair<absl::string_view, absl::string_view> parts =
        absl::StrSplit(parameter, absl::MaxSplits('=', 1));
    if (UrlDecoded(parts.first) == name) values.push_back(UrlDecoded(parts.second));
  }
  return values;
}

}  // namespace exporter
