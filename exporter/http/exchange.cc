#include "exporter/http/exchange.h"

#include <civetweb.h>

#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "exporter/http/civetweb_connection.h"
#include "exporter/http/gzip.h"

namespace exporter {
namespace {

enum class Plus { kIsItself, kIsSpace };

std::string UrlDecoded(absl::string_view text, Plus plus) {
  std::string decoded(text.size() + 1, '\0');
  decoded.resize(
      std::max(0, mg_url_decode(text.data(), static_cast<int>(text.size()), decoded.data(),
                                static_cast<int>(decoded.size()), plus == Plus::kIsSpace ? 1 : 0)));
  return decoded;
}

}  // namespace

Exchange::Exchange(mg_connection* connection, int refusal)
    : connection_(connection), refusal_(refusal) {
  if (refusal_ != 0) return;
  ReadRequestLine();
  const mg_request_info& info = *mg_get_request_info(connection_);
  int count = info.num_headers;
  do {
    for (int i = 0; i < count; ++i)
      ReadHeader(info.http_headers[i].name, absl::StripAsciiWhitespace(info.http_headers[i].value));
    count = civetweb_parse_next_headers(connection_);
  } while (count > 0);
  if (count < 0) refusal_ = 400;
}

void Exchange::ReadRequestLine() {
  const mg_request_info& info = *mg_get_request_info(connection_);
  const absl::string_view version = info.http_version;
  if (!absl::StartsWith(version, "1.")) refusal_ = 505;
  is_last_ = version == "1.0";  // Such a client may wait for the close.
  request_.method = info.request_method;
  const std::pair<absl::string_view, absl::string_view> target =
      absl::StrSplit(info.request_uri, absl::MaxSplits('?', 1));
  absl::string_view path = target.first;
  // A whole URL may name any host and port, since a proxy or a forwarded port hides ours.
  if (absl::StartsWithIgnoreCase(path, "http://") || absl::StartsWithIgnoreCase(path, "https://")) {
    const std::size_t slash = path.find('/', path.find("//") + 2);
    path = slash == absl::string_view::npos ? "/" : path.substr(slash);
  }
  request_.path = std::filesystem::path(UrlDecoded(path, Plus::kIsItself)).lexically_normal();
  request_.query = std::string(target.second);
}

void Exchange::ReadHeader(absl::string_view name, absl::string_view value) {
  const auto is = [&](absl::string_view known) { return absl::EqualsIgnoreCase(name, known); };
  if (is("Accept-Encoding")) request_.accepts_gzip |= AcceptsGzip(std::string(value));
  if (is("Authorization")) request_.authorization = std::string(value);
  if (is("User-Agent")) request_.user_agent = std::string(value);
  if (is("X-Prometheus-Scrape-Timeout-Seconds")) request_.scrape_timeout = std::string(value);
  if (is("Connection")) is_last_ |= absl::StrContains(absl::AsciiStrToLower(value), "close");
  if (is("Transfer-Encoding") || (is("Content-Length") && value != "0")) has_body_ = true;
}

std::optional<HttpResponse> Exchange::Refusal() const {
  if (refusal_ == 0) return std::nullopt;
  return PlainText(refusal_,
                   refusal_ == 431
                       ? "A request's line and headers may have 16 KiB in all.\n"
                       : absl::StrCat(mg_get_response_code_text(nullptr, refusal_), ".\n"));
}

bool Exchange::Send(const HttpResponse& response, bool closes,
                    absl::FunctionRef<void()> on_piece) const {
  closes |= is_last_ || has_unread_bytes();
  const char* no_sniffing = absl::StrContains(response.headers, "X-Content-Type-Options:")
                                ? ""
                                : "X-Content-Type-Options: nosniff\r\n";
  absl::string_view body = *response.body;
  if (request_.method == "HEAD") body = {};
  const auto send = [&](absl::string_view text) {
    return mg_write(connection_, text.data(), text.size()) == static_cast<int>(text.size());
  };
  bool is_sent = send(absl::StrCat(
      "HTTP/1.1 ", response.status, " ", mg_get_response_code_text(nullptr, response.status),
      "\r\n", response.headers, closes ? "Connection: close\r\n" : "", no_sniffing,
      "Content-Length: ", response.body->size(), "\r\n\r\n"));
  for (std::size_t start = 0; is_sent && start < body.size(); start += kBodyPiece) {
    is_sent = send(body.substr(start, kBodyPiece));
    on_piece();
  }
  return is_sent && !closes;
}

std::vector<std::string> QueryValues(const std::string& query, absl::string_view name) {
  std::vector<std::string> values;
  for (const absl::string_view parameter : absl::StrSplit(query, '&', absl::SkipEmpty())) {
    const std::pair<absl::string_view, absl::string_view> parts =
        absl::StrSplit(parameter, absl::MaxSplits('=', 1));
    if (UrlDecoded(parts.first, Plus::kIsSpace) == name)
      values.push_back(UrlDecoded(parts.second, Plus::kIsSpace));
  }
  return values;
}

}  // namespace exporter
