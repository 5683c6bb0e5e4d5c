#pragma once

#include <array>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace exporter {

// The networks of --web.allow. An empty list allows everyone.
class AllowList {
 public:
  // Each like 10.0.0.0/8, ::1/128 or 192.0.2.7.
  static absl::StatusOr<AllowList> Parse(const std::vector<std::string>& networks);

  bool Allows(const std::string& address) const;

 private:
  struct Network {
    std::array<unsigned char, 16> address{};  // IPv4 is mapped into IPv6.
    int bits = 0;
  };

  std::vector<Network> networks_;
};

}  // namespace exporter
