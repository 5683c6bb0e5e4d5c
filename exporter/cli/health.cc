#include <netinet/in.h>

#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "exporter/base/unix_socket.h"
#include "exporter/cli/command_context.h"
#include "exporter/cli/commands.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

absl::StatusOr<std::string> GetFromLoopback(int port, absl::string_view path) {
  const std::chrono::seconds timeout(4);
  const sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const pmu::UniqueFd socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval limit{.tv_sec = timeout.count()};
  for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO})
    ::setsockopt(socket.get(), SOL_SOCKET, option, &limit, sizeof limit);
  if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      !SendAll(socket.get(), absl::StrCat("GET ", path, " HTTP/1.0\r\n\r\n"), In(timeout)))
    return pmu::SystemError(errno);
  return pmu::ReadToEnd(socket.get(), 1 << 16);
}

ExitStatus RunHealth(const Options& options) {
  const absl::StatusOr<std::string> reply =
      GetFromLoopback(options.health_port, options.asks_readiness ? "/-/ready" : "/-/healthy");
  const auto passed = [&] {
    std::cout << (options.asks_readiness ? "Ready.\n" : "Healthy.\n");
    return 0;
  };
  if (!reply.ok()) {
    // The daemon may listen on another address. It makes its control socket once it is ready.
    if (reply.status() == pmu::SystemError(ECONNREFUSED) && AskDaemon(options, "health").ok())
      return passed();
    return pmu::Unavailable(
        "no answer at 127.0.0.1:", options.health_port, ": ", reply.status().message(),
        ". Start pmu_exporter, or give its port with --port or PMU_HEALTH_PORT. If the daemon "
        "listens on another address, give the path of its control socket with --control.socket");
  }
  const std::size_t head_end = reply->find("\r\n\r\n");
  const std::string body = pmu::Printable(absl::StripAsciiWhitespace(
      head_end == std::string::npos ? "the reply is not HTTP" : reply->substr(head_end)));
  if (absl::StartsWith(*reply, "HTTP/1.1 200 ")) {
    std::cout << body << "\n";
    return 0;
  }
  if (!absl::StrContains(body, "only HTTPS")) return pmu::Unavailable(body);
  // The daemon may want a client certificate, so its control socket is asked instead.
  const absl::Status status = AskDaemon(options, "health").status();
  if (status.ok()) return passed();
  if (!absl::IsNotFound(status) || options.asks_readiness) return status;
  std::cout << "The daemon's HTTPS port answers. No control socket was found, so nothing more was "
               "checked.\n";
  return 0;
}

}  // namespace

void AddHealth(Parser& parser) {
  CLI::App& health =
      parser.AddCommand(parser.program, "health",
                        "Check the daemon on this host, and exit with 0 if it is healthy or 1\n"
                        "if not. Works with or without TLS",
                        RunHealth);
  health.add_option("--port", parser.options.health_port, "The daemon's HTTP port on 127.0.0.1")
      ->type_name("PORT")
      ->check(CLI::Range(1, 65535).description(""))
      ->envname("PMU_HEALTH_PORT")
      ->capture_default_str();
  health.add_flag("--ready", parser.options.asks_readiness,
                  "Check readiness instead of health: whether the daemon has finished\n"
                  "starting and opened its events");
  parser.AddControlSocket(health);
}

}  // namespace exporter
