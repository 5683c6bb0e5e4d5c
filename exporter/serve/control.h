#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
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

// `last_reload` goes into the replies to the requests that only ask. `client` tells connections
// apart.
std::string AnswerControl(const std::string& request, Collector& collector,
                          const std::function<absl::Status()>& reload,
                          const LastReload& last_reload = {}, const DaemonFiles& files = {},
                          Loans::Borrower client = 0);

}  // namespace exporter
