#include "exporter/serve/control.h"

#include <poll.h>

#include <filesystem>

#include "absl/strings/str_join.h"
#include "exporter/base/json.h"
#include "exporter/base/log.h"
#include "exporter/serve/routes.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"
#include "pmu/base/thread.h"

namespace exporter {
namespace {

absl::StatusOr<std::string> Statistics(const ControlRequest& request, Collector& collector,
                                       const LastReload& last_reload) {
  PMU_ASSIGN_OR_RETURN(const auto wanted, collector.BundlesInUse(request.names));
  Snapshot snapshot =
      *collector.Read(request.command == "latest" ? TimeRange::kLatest : TimeRange::kSinceReset);
  for (TargetReport& target : snapshot.targets) {
    std::erase_if(target.bundles, [&](const BundleReport& report) {
      return !wanted.contains(report.bundle->name);
    });
  }
  std::erase_if(snapshot.targets,
                [](const TargetReport& target) { return target.bundles.empty(); });
  return StatusJson(snapshot, last_reload);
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
                                       const LastReload& last_reload, const DaemonFiles& files) {
  const std::string& command = request.command;
  if (command == "statistics" || command == "latest")
    return Statistics(request, collector, last_reload);
  if (command == "active") return StatusJson(collector.Describe(), last_reload);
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

void ServeClient(int client, const ControlHandler& handler) {
  constexpr std::size_t kLongestRequest = 1 << 16;
  absl::StatusOr<std::string> request =
      ReceiveLine(client, kLongestRequest, In(std::chrono::seconds(1)));
  // The socket file's mode already keeps other users out, unless someone has changed the mode or
  // the client has CAP_DAC_OVERRIDE.
  if (const uid_t user = PeerOf(client).uid; user != 0 && user != ::geteuid())
    request = absl::PermissionDeniedError("permission denied; run as the daemon's user or as root");
  const std::string reply = request.ok()
                                ? handler(*request)
                                : JsonText({{"error", std::string(request.status().message())}});
  SendAll(client, reply, In(std::chrono::seconds(5)));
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
                          const LastReload& last_reload, const DaemonFiles& files) {
  const absl::StatusOr<ControlRequest> parsed = ControlRequest::Parse(request);
  const absl::StatusOr<std::string> reply =
      parsed.ok() ? RunRequest(*parsed, collector, reload, last_reload, files) : parsed.status();
  return reply.ok() ? *reply : JsonText({{"error", std::string(reply.status().message())}});
}

absl::StatusOr<std::shared_ptr<Listener>> ServeControlSocket(const std::string& path,
                                                             ControlHandler handler) {
  PMU_ASSIGN_OR_RETURN(std::shared_ptr<Listener> listener, Listener::Open(path, SOCK_STREAM, 0600));
  pmu::StartThread("pmu-control", [listener, handler = std::move(handler)] {
    while (true) {
      if (!AwaitSocket(listener->fd(), POLLIN, In(std::chrono::hours(24)))) continue;
      if (const pmu::UniqueFd client = listener->Accept()) {
        ServeClient(client.get(), handler);
      } else {
        std::this_thread::sleep_for(std::chrono::milliseconds(50));  // Descriptors have run out.
      }
    }
  }).detach();
  return listener;
}

}  // namespace exporter
