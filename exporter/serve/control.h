#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "exporter/collect/collector.h"
#include "exporter/serve/last_reload.h"

// What the commands ask of a running daemon. A request is a line of JSON, and its reply another:
// the status JSON, or {"error": ...}.
namespace exporter {

struct ControlRequest {
  std::string command;  // statistics, latest, active, start, stop, reset, set or reload.
  std::vector<std::string> names;
  std::string target;

  std::string Text() const;
  static absl::StatusOr<ControlRequest> Parse(const std::string& text);
};

// `last_reload` goes into the replies to the requests that only ask.
std::string AnswerControl(const std::string& request, Collector& collector,
                          const std::function<absl::Status()>& reload,
                          const LastReload& last_reload = {});

}  // namespace exporter
