#include "exporter/http/listen_address.h"

#include "absl/strings/str_cat.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"
#include "re2/re2.h"

namespace exporter {

absl::StatusOr<ListenAddress> ListenAddress::Parse(const std::string& text) {
  ListenAddress address;
  std::string ipv6;
  if (!RE2::FullMatch(text, R"((?:([\w.-]*)|\[([\w.]*:[\w:.]*(?:%[\w.-]+)?)\]):(\d{1,5}))",
                      &address.host, &ipv6, &address.port) ||
      address.port > 65535) {
    return pmu::Invalid("cannot listen on ", pmu::Quoted(text),
                        "; write it like :10180, 127.0.0.1:10180 or [::1]:10180");
  }
  address.host += ipv6;
  return address;
}

std::string ListenAddress::Text() const {
  return is_ipv6() ? absl::StrCat("[", host, "]:", port) : absl::StrCat(host, ":", port);
}

absl::Status ListenAddress::CannotListen(absl::string_view reason) const {
  return pmu::Unavailable("cannot listen on ", Text(), ": ", reason,
                          "; choose another address with --web.listen-address");
}

}  // namespace exporter
