#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace exporter {

// One --web.listen-address.
struct ListenAddress {
  std::string host;  // A name or a number, without brackets. Empty means all of both families.
  int port = 0;      // Zero takes a free one.

  // Takes text like ":10180", "localhost:10180" or "[::1]:10180".
  static absl::StatusOr<ListenAddress> Parse(const std::string& text);

  bool is_ipv6() const { return host.find(':') != std::string::npos; }
  std::string Text() const;
  absl::Status CannotListen(absl::string_view reason) const;
};

}  // namespace exporter
