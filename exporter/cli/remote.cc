#include <unistd.h>

#include <iostream>
#include <thread>

#include "absl/strings/str_cat.h"
#include "exporter/base/unix_socket.h"
#include "exporter/cli/command_context.h"
#include "exporter/cli/commands.h"
#include "exporter/cli/statistics.h"
#include "exporter/serve/control.h"
#include "pmu/base/text.h"

namespace exporter {

absl::StatusOr<Json> AskDaemon(const Options& options, const std::string& command) {
  const auto fault = [&](const absl::Status& cause, absl::string_view fix) {
    return absl::Status(cause.code(), absl::StrCat("no answer from a daemon at ",
                                                   pmu::Quoted(options.control_socket), ": ",
                                                   cause.message(), ". ", fix));
  };
  const absl::StatusOr<pmu::UniqueFd> socket = ConnectTo(options.control_socket, SOCK_STREAM);
  if (!socket.ok()) {
    return fault(socket.status(), absl::IsPermissionDenied(socket.status())
                                      ? "Run as the daemon's user or as root"
                                      : "Start pmu_exporter, or give the path of its socket with "
                                        "--control.socket. A daemon that is not root may be unable "
                                        "to make the default socket, and then needs that flag too");
  }
  // Closing hundreds of tracepoints takes the kernel many seconds.
  const Deadline deadline = In(std::chrono::minutes(2));
  SendAll(socket->get(), ControlRequest{command, options.names, options.target}.Text(), deadline);
  const absl::StatusOr<std::string> line =
      ReceiveLine(socket->get(), std::size_t{1} << 30, deadline);
  if (!line.ok())
    return fault(absl::UnavailableError(line.status().message()), "See the daemon's log");
  Json reply = ParseJson(*line);
  if (reply.contains("error")) return absl::FailedPreconditionError(reply.value("error", ""));
  if (!reply.contains("targets"))
    return fault(absl::UnavailableError("the reply is not from pmu_exporter"),
                 "Check --control.socket");
  return reply;
}

int RunShowStatistics(const Options& options) {
  const Style style = Style::OfStandardOutput();
  const bool redraws = options.watch && !options.json && ::isatty(STDOUT_FILENO) == 1;
  // The first reading only starts the first interval.
  absl::StatusOr<Json> status = AskDaemon(options, "statistics");
  do {
    if (options.watch && status.ok()) {
      std::this_thread::sleep_for(std::chrono::seconds(1));
      status = AskDaemon(options, "latest");
    }
    if (!status.ok()) return Fail(status.status());
    std::cout << (redraws ? "\x1b[H\x1b[2J" : "")
              << (options.json ? JsonText(*status)
                               : RenderStatistics(*status, style, options.verbose))
              << (options.watch && !options.json ? "\n" : "") << std::flush;
  } while (options.watch && std::cout);
  return 0;
}

int RunControlCommand(const std::string& command, const Options& options) {
  const absl::StatusOr<Json> status = AskDaemon(options, command);
  if (!status.ok()) return Fail(status.status());
  std::cout << (options.json ? JsonText(*status)
                             : RenderActiveBundles(*status, Style::OfStandardOutput()));
  return 0;
}

}  // namespace exporter
