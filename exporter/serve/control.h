#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "exporter/base/unix_socket.h"
#include "exporter/collect/collector.h"
#include "exporter/serve/status_json.h"

// What the commands ask of a running daemon. A request is a line of JSON, and its reply another:
// the status JSON, or {"error": ...}.
namespace exporter {

struct ControlRequest {
  std::string command;  // Such as statistics, start, set or reload. See RunRequest.
  std::vector<std::string> names;
  std::string target;

  std::string Text() const;
  static absl::StatusOr<ControlRequest> Parse(const std::string& text);
};

// What the daemon was started with. The request "files" gives it, so that `doctor` examines the
// same.
struct DaemonFiles {
  std::string config_file;  // Empty for the built-in configuration.
  std::vector<std::string> event_tables;
  pmu::Roots roots;
};

// `last_reload` goes into the replies to the requests that only ask.
std::string AnswerControl(const std::string& request, Collector& collector,
                          const std::function<absl::Status()>& reload,
                          const LastReload& last_reload = {}, const DaemonFiles& files = {});

using ControlHandler = std::function<std::string(const std::string& request)>;

// Answers the control socket on a thread of its own, one client at a time, for as long as the
// process lasts. Only the daemon's user and root may use it.
absl::StatusOr<std::shared_ptr<Listener>> ServeControlSocket(const std::string& path,
                                                             ControlHandler handler);

}  // namespace exporter
