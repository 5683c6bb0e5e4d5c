#include "exporter/http/tcp_listener.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <nss.h>
#include <sys/socket.h>

#include <array>
#include <memory>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "exporter/http/http.h"
#include "pmu/base/files.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"
#include "re2/re2.h"

namespace exporter {
namespace {

std::string NumericHost(const ListenAddress& address) {
  // A container without /etc/hosts knows no localhost.
  if (address.host == "localhost") return "127.0.0.1";
  if (!address.host.empty()) return address.host;
  return pmu::UniqueFd(::socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0)) ? "::" : "0.0.0.0";
}

}  // namespace

void SetSocketOption(int fd, int level, int name, int value) {
  ::setsockopt(fd, level, name, &value, sizeof value);
}

absl::StatusOr<TcpListener> TcpListener::Open(const ListenAddress& address) {
  // Any other service in the host's nsswitch.conf is a module of the host's glibc, which a static
  // program cannot load.
  ::__nss_configure_lookup("hosts", "files dns");
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int error = ::getaddrinfo(NumericHost(address).c_str(), absl::StrCat(address.port).c_str(),
                                  &hints, &found);
  if (error != 0) return address.CannotListen(::gai_strerror(error));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, ::freeaddrinfo);
  const addrinfo* chosen = found;
  while (chosen != nullptr && chosen->ai_family != AF_INET) chosen = chosen->ai_next;
  if (chosen == nullptr) chosen = found;

  pmu::UniqueFd fd(::socket(chosen->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!fd) return address.CannotListen(pmu::ErrorText(errno));
  SetSocketOption(fd.get(), SOL_SOCKET, SO_REUSEADDR, 1);
  SetSocketOption(fd.get(), IPPROTO_IPV6, IPV6_V6ONLY, 0);
  // Accepted sockets inherit these two. Without the second, the kernel takes megabytes for a client
  // that does not read, and wakes a sender so seldom that a slow reader seems to have stopped.
  SetSocketOption(fd.get(), IPPROTO_TCP, TCP_NODELAY, 1);
  SetSocketOption(fd.get(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, kBodyPiece);
  if (::bind(fd.get(), chosen->ai_addr, chosen->ai_addrlen) != 0 ||
      ::listen(fd.get(), SOMAXCONN) != 0)
    return address.CannotListen(pmu::ErrorText(errno));
  return TcpListener(std::move(fd));
}

pmu::UniqueFd TcpListener::Accept(std::string& client) const {
  sockaddr_storage storage{};
  auto* peer = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  pmu::UniqueFd fd(::accept4(fd_.get(), peer, &size, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (!fd) return fd;
  std::array<char, NI_MAXHOST> host{};
  ::getnameinfo(peer, size, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST);
  // A link-local address ends in %INTERFACE.
  client = host.data();
  client = client.substr(0, client.find('%'));
  return fd;
}

int TcpListener::port() const {
  sockaddr_in6 bound{};  // An IPv4 address has its port in the same place.
  socklen_t size = sizeof bound;
  ::getsockname(fd_.get(), reinterpret_cast<sockaddr*>(&bound), &size);
  return ntohs(bound.sin6_port);
}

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
  return absl::StrContains(host, ':') ? absl::StrCat("[", host, "]:", port)
                                      : absl::StrCat(host, ":", port);
}

absl::Status ListenAddress::CannotListen(absl::string_view reason) const {
  return pmu::Unavailable("cannot listen on ", Text(), ": ", reason,
                          "; choose another address with --web.listen-address");
}

}  // namespace exporter
