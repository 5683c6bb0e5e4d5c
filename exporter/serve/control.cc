#include "exporter/serve/control.h"

#include <filesystem>

#include "absl/strings/str_join.h"
#include "exporter/base/json.h"
#include "exporter/base/log.h"
#include "exporter/serve/borrowing.h"
#include "exporter/serve/routes.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

absl::StatusOr<std::string> Statistics(const ControlRequest& request, Collector& collector,
                                       const LastReload& last_reload) {
  PMU_ASSIGN_OR_RETURN(const auto wanted, collector.BundlesInUse(request.names));
  return StatusJson(
      *collector.Read(request.command == "latest" ? TimeRange::kLatest : TimeRange::kSinceReset),
      last_reload, wanted);
}

std::string DescribeFiles(const DaemonFiles& files) {
  const auto absolute = [](const std::string& path) {
    std::error_code error;
    return std::filesystem::absolute(path, error).string();
  };
  return JsonText({{"targets", Json::array()},
                   {"config_file", absolute(files.config_file)},
                   {"event_tables", pmu::Mapped(files.event_tables, absolute)},
                   {"proc", absolute(files.roots.proc)},
                   {"sys", absolute(files.roots.sys)},
                   {"root", absolute(files.roots.root)}});
}

absl::StatusOr<std::string> RunRequest(const ControlRequest& request, Collector& collector,
                                       const std::function<absl::Status()>& reload,
                                       const LastReload& last_reload, const DaemonFiles& files,
                                       Loans::Borrower client) {
  const std::string& command = request.command;
  if (command == "statistics" || command == "latest")
    return Statistics(request, collector, last_reload);
  if (command == "active") return StatusJson(collector.Describe(), last_reload);
  if (command == "explain") return AnswerExplain(collector, client, request.target);
  if (command == "slice") return AnswerSlice(collector, client, request.names, request.target);
  if (command == "files") return DescribeFiles(files);
  if (command == "health") {
    PMU_RETURN_IF_ERROR(CheckHealth());
    return JsonText({{"targets", Json::array()}});
  }
  absl::Status status =
      pmu::Invalid("unknown command ", pmu::Quoted(command),
                   "; use the same version of pmu_exporter as the running daemon");
  if (command == "start" || command == "stop")
    status = collector.SetStopped(request.names, command == "stop");
  if (command == "reset") status = collector.Reset(request.names);
  if (command == "set") status = collector.SetBundles(request.names, request.target);
  if (command == "reload") status = reload();
  PMU_RETURN_IF_ERROR(status);
  Log(Level::kInfo, "command",
      {{"name", command},
       {"bundles", absl::StrJoin(request.names, ",")},
       {"target", request.target}});
  return StatusJson(collector.Describe());
}

}  // namespace

std::string ControlRequest::Text() const {
  return JsonText({{"command", command}, {"names", names}, {"target", target}});
}

absl::StatusOr<ControlRequest> ControlRequest::Parse(const std::string& text) {
  const Json request = ParseJson(text);
  try {
    return ControlRequest{request.at("command"), request.value("names", std::vector<std::string>{}),
                          request.value("target", "")};
  } catch (const Json::exception&) {
    return pmu::Invalid(
        "not a request that the daemon understands; use this socket only through pmu_exporter's "
        "subcommands");
  }
}

std::string AnswerControl(const std::string& request, Collector& collector,
                          const std::function<absl::Status()>& reload,
                          const LastReload& last_reload, const DaemonFiles& files,
                          Loans::Borrower client) {
  const absl::StatusOr<ControlRequest> parsed = ControlRequest::Parse(request);
  const absl::StatusOr<std::string> reply =
      parsed.ok() ? RunRequest(*parsed, collector, reload, last_reload, files, client)
                  : parsed.status();
  return reply.ok() ? *reply : JsonText({{"error", std::string(reply.status().message())}});
}

}  // namespace exporter
