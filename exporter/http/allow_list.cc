#include "exporter/http/allow_list.h"

#include <arpa/inet.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

bool ParseAddress(const std::string& text, std::array<unsigned char, 16>& address) {
  const std::string mapped = absl::StrContains(text, ':') ? text : "::ffff:" + text;
  return (absl::StrContains(text, '.') || mapped == text) &&
         ::inet_pton(AF_INET6, mapped.c_str(), address.data()) == 1;
}

}  // namespace

absl::StatusOr<AllowList> AllowList::Parse(const std::vector<std::string>& networks) {
  AllowList list;
  for (const std::string& text : networks) {
    const std::vector<std::string> parts =
        absl::StrSplit(absl::StripAsciiWhitespace(text), absl::MaxSplits('/', 1));
    const int width = absl::StrContains(parts[0], ':') ? 128 : 32;
    Network network{.bits = width};
    if (!ParseAddress(parts[0], network.address) ||
        (parts.size() == 2 && !absl::SimpleAtoi(parts[1], &network.bits)) || network.bits < 0 ||
        network.bits > width) {
      return pmu::Invalid("--web.allow: ", pmu::Quoted(text),
                          " is not a network; write it like 10.0.0.0/8");
    }
    network.bits += 128 - width;
    list.networks_.push_back(network);
  }
  return list;
}

bool AllowList::Allows(const std::string& address) const {
  if (networks_.empty()) return true;
  std::array<unsigned char, 16> bytes{};
  return ParseAddress(address, bytes) &&
         std::ranges::any_of(networks_, [&](const Network& network) {
           for (int bit = 0; bit < network.bits; ++bit) {
             if (((bytes[bit / 8] ^ network.address[bit / 8]) & (0x80 >> bit % 8)) != 0)
               return false;
           }
           return true;
         });
}

}  // namespace exporter
