#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "exporter/http/http.h"

struct mg_connection;

namespace exporter {

// One request on a connection of civetweb's, and its response.
class Exchange {
 public:
  // `refusal` is the one that civetweb_serve gives.
  Exchange(mg_connection* connection, int refusal);

  // Its fields that describe the connection are for the caller to fill.
  HttpRequest& request() { return request_; }

  // The response, if what came is no request that a route could answer.
  std::optional<HttpResponse> Refusal() const;

  // Whether the client may be sending more than was read. No route takes a body, so none is read,
  // and the connection ends: whatever follows must never pass for another request.
  bool has_unread_bytes() const { return has_body_ || refusal_ != 0; }

  // Returns whether the connection goes on, which it does not with `closes`. Calls `on_piece` after
  // each piece of a large body.
  bool Send(const HttpResponse& response, bool closes, absl::FunctionRef<void()> on_piece) const;

 private:
  void ReadRequestLine();
  void ReadHeader(absl::string_view name, absl::string_view value);

  mg_connection* const connection_;
  int refusal_;
  HttpRequest request_;
  bool has_body_ = false;
  bool is_last_ = false;
};

// The decoded values of all parameters of that name.
std::vector<std::string> QueryValues(const std::string& query, absl::string_view name);

}  // namespace exporter
