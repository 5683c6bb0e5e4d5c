#pragma once

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "exporter/http/http.h"

struct mg_connection;

// One request and its response, through civetweb's public functions.
namespace exporter {

// A larger body goes out in pieces of this size, so that the server sees whether its reader moves.
inline constexpr std::size_t kBodyPiece = 256 << 10;

HttpRequest RequestOf(const mg_connection* connection);

// With `closes`, the connection ends after it. Calls `on_piece` after each piece of a large body.
void SendResponse(mg_connection* connection, const HttpResponse& response, bool closes,
                  absl::FunctionRef<void()> on_piece);

// The decoded values of all parameters of that name.
std::vector<std::string> QueryValues(const std::string& query, absl::string_view name);

}  // namespace exporter
