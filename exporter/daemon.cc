#include "exporter/daemon.h"

#include <malloc.h>

#include <csignal>
#include <ctime>
#include <iostream>
#include <mutex>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "exporter/collect/collector.h"
#include "exporter/log.h"
#include "exporter/serve/control.h"
#include "exporter/serve/control_server.h"
#include "exporter/serve/probe_server.h"
#include "exporter/serve/routes.h"
#include "exporter/version.h"

namespace exporter {
namespace {

// Must come before any thread starts, so that the signals reach the main loop alone.
sigset_t BlockSignals() {
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGHUP, SIGINT, SIGTERM, SIGUSR1}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

class Daemon {
 public:
  Daemon(const Options& options, AllowList allowed)
      : options_(options),
        collector_(pmu::RealKernel(), options.roots, pmu::RaiseDescriptorLimit()),
        routes_(collector_, own_metrics_, std::move(allowed)) {}

  absl::Status Run(Config config, const sigset_t& signals) {
    const auto server =
        HttpServer::Listen(options_.listen_address,
                           [this](const HttpRequest& request) { return routes_.Answer(request); });
    PMU_RETURN_IF_ERROR(server.status());
    PMU_RETURN_IF_ERROR(Configure(std::move(config)));
    routes_.SetReady();
    std::unique_ptr<ControlServer> control = ListenForCommands();
    Log(Level::kInfo, "listening", {{"address", (*server)->address()}, {"version", kVersion}});
    while (true) {
      const timespec pause =
          absl::ToTimespec(absl::FromChrono(collector_.config()->discovery_interval));
      const int signal = sigtimedwait(&signals, nullptr, &pause);
      if (signal == SIGTERM || signal == SIGINT) break;
      if (signal == SIGHUP) Reload().IgnoreError();
      ListenForProbes();
      collector_.Discover();
    }
    Log(Level::kInfo, "exiting");
    // Once the sockets are gone nothing needs saving, and an orderly end would wait seconds for
    // civetweb and tracepoints.
    control.reset();
    probe_server_.reset();
    FlushLog();
    std::_Exit(0);
  }

 private:
  absl::Status Configure(Config config) {
    for (const std::string& warning : config.warnings) Log(Level::kWarn, warning);
    PMU_RETURN_IF_ERROR(collector_.Configure(std::make_shared<const Config>(std::move(config))));
    ListenForProbes();
    own_metrics_.NoteReload(true);
    malloc_trim(0);  // Parsing takes more memory than what it leaves.
    return absl::OkStatus();
  }

  std::unique_ptr<ControlServer> ListenForCommands() {
    if (options_.control_socket.empty()) return nullptr;
    auto server =
        ControlServer::Listen(options_.control_socket, [this](const std::string& request) {
          return AnswerControl(request, collector_, [this] {
            absl::Status status = Reload();
            ::kill(::getpid(), SIGUSR1);  // The main loop is waiting by the old discovery_interval.
            return status;
          });
        });
    if (server.ok()) return *std::move(server);
    Log(Level::kWarn,
        "no control socket; metrics are served, but commands cannot reach this daemon",
        {{"path", options_.control_socket},
         {"reason", server.status().message()},
         {"fix", "name another with --control.socket"}});
    return nullptr;
  }

  // Only while a target wants regions. A failure is tried again at each discovery.
  void ListenForProbes() {
    const std::lock_guard lock(reload_mutex_);
    const std::shared_ptr<const Config> config = collector_.config();
    const bool is_wanted =
        std::any_of(config->targets.begin(), config->targets.end(),
                    [](const TargetConfig& target) { return target.scope == Scope::kRegion; });
    if (probe_server_ != nullptr && (!is_wanted || probe_server_->path() != config->probe_socket))
      probe_server_.reset();
    if (probe_server_ != nullptr || !is_wanted) return;
    auto server = ProbeServer::Listen(config->probe_socket, options_.roots, collector_);
    if (server.ok()) {
      probe_server_ = *std::move(server);
    } else {
      collector_.probes().Set({.problem = server.status()});
    }
    collector_.Discover(Scope::kRegion);
  }

  absl::Status Reload() {
    const std::lock_guard lock(reload_mutex_);
    absl::StatusOr<Config> config = LoadConfig(options_.config_file);
    absl::Status status = config.ok() ? Configure(*std::move(config)) : config.status();
    if (!status.ok()) {
      own_metrics_.NoteReload(false);
      Log(Level::kError, "reload failed; the old configuration stays in force",
          {{"error", status.message()}});
      return status;
    }
    Log(Level::kInfo, "reloaded", {{"file", options_.config_file}});
    return absl::OkStatus();
  }

  const Options& options_;
  Collector collector_;
  OwnMetrics own_metrics_{collector_.descriptors()};
  Routes routes_;
  std::recursive_mutex reload_mutex_;  // The control socket has a thread of its own.

  std::unique_ptr<ProbeServer> probe_server_;
};

}  // namespace

int RunDaemon(const Options& options) {
  // With an arena for each HTTP worker, each would come to keep a whole body's worth of memory.
  mallopt(M_ARENA_MAX, 1);
  absl::StatusOr<AllowList> allowed = AllowList::Parse(options.allowed_networks);
  if (!options.web_config_file.empty()) {
    allowed = absl::InvalidArgumentError(absl::StrCat(
        "--web.config.file is not offered, as Debian's civetweb crashes on TLS. ", kProxyAdvice));
  }
  if (!allowed.ok()) {
    std::cerr << allowed.status().message() << "\n";
    return 1;
  }
  const sigset_t signals = BlockSignals();
  absl::StatusOr<Config> config = LoadConfig(options.config_file);
  if (!config.ok()) {
    std::cerr << config.status().message()
              << "\n";  // As `check` prints it, for editors to jump to.
    return 1;
  }
  const absl::Status status = Daemon(options, *std::move(allowed)).Run(*std::move(config), signals);
  if (!status.ok()) Log(Level::kError, status.message());
  FlushLog();
  return status.ok() ? 0 : 1;
}

}  // namespace exporter
