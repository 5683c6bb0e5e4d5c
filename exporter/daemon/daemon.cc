#include "exporter/daemon/daemon.h"

#include <malloc.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <csignal>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "absl/time/time.h"
#include "exporter/base/log.h"
#include "exporter/base/version.h"
#include "exporter/collect/collector.h"
#include "exporter/http/http_server.h"
#include "exporter/serve/control.h"
#include "exporter/serve/control_socket.h"
#include "exporter/serve/private_socket.h"
#include "exporter/serve/probe_server.h"
#include "exporter/serve/routes.h"
#include "pmu/base/thread.h"
#include "pmu/base/unique_fd.h"

namespace exporter {
namespace {

// Tells systemd of a state such as "READY=1", as sd_notify(3) does, if it asked to be told.
void NotifyServiceManager(absl::string_view state) {
  const char* path = std::getenv("NOTIFY_SOCKET");
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t length = path != nullptr ? std::strlen(path) : 0;
  if (length == 0 || length > sizeof address.sun_path) return;
  std::memcpy(address.sun_path, path, length);
  if (path[0] == '@') address.sun_path[0] = '\0';  // A name in the abstract namespace.
  const pmu::UniqueFd socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ::sendto(socket.get(), state.data(), state.size(), MSG_NOSIGNAL,
           reinterpret_cast<const sockaddr*>(&address), offsetof(sockaddr_un, sun_path) + length);
}

sigset_t SignalSet(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

void AwaitSignal(const sigset_t& signals) {
  int signal = 0;
  sigwait(&signals, &signal);
}

// Each signal is awaited by one thread. The main thread only awaits SIGTERM and SIGINT, so they are
// obeyed whatever the other threads are stuck in.
class Daemon {
 public:
  explicit Daemon(const Options& options)
      : options_(options),
        collector_(pmu::RealKernel(), pmu::RealWorkbench(), options.roots,
                   pmu::RaiseDescriptorLimit()) {}

  [[noreturn]] void Run() {
    pmu::StartThread("pmu-reload", [this] {
      Start();
      while (true) {
        AwaitSignal(SignalSet({SIGHUP}));
        Reload().IgnoreError();
      }
    }).detach();
    AwaitSignal(SignalSet({SIGINT, SIGTERM}));
    Log(Level::kInfo, "exiting");
    Exit(0);
  }

 private:
  void Start() {
    // A fault in a file stands at the start of its line, so that editors can jump to it.
    const auto value_or_exit = [this](auto result) {
      if (result.ok()) return *std::move(result);
      LogVerbatim(result.status().message());
      Exit(1);
    };
    AllowList allowed = value_or_exit(AllowList::Parse(options_.allowed_networks));
    web_ = value_or_exit(WebSettingsWatch::Load(options_.web_config_file));
    Config config = value_or_exit(LoadConfig(options_.config_file));
    const absl::StatusOr<std::vector<ListenAddress>> addresses = Listen(std::move(allowed));
    const absl::Status status = addresses.ok() ? Configure(std::move(config)) : addresses.status();
    if (!status.ok()) {
      Log(Level::kError, status.message());
      Exit(1);
    }
    routes_->SetReady();
    ListenForCommands();
    pmu::StartThread("pmu-discovery", [this] { DiscoverForever(); }).detach();
    const bool has_tls = web_->Current()->tls != nullptr;
    for (const ListenAddress& address : *addresses) {
      Log(Level::kInfo, "listening",
          {{"address", address.Text()}, {"tls", has_tls ? "true" : ""}, {"version", kVersion}});
    }
    NotifyServiceManager("READY=1");
  }

  absl::StatusOr<std::vector<ListenAddress>> Listen(AllowList allowed) {
    routes_.emplace(collector_, own_metrics_, allowed, *web_);
    HttpService service{
        .handler = [this](const HttpRequest& request) { return routes_->Answer(request); },
        .allowed = std::move(allowed),
        .descriptors = [this] { return collector_.descriptors().RoomForConnections(); }};
    if (web_->Current()->tls != nullptr)
      service.tls = [this](bool is_new) { return web_->Current(is_new)->tls; };
    for (const std::string& text : options_.listen_addresses) {
      PMU_ASSIGN_OR_RETURN(const ListenAddress address, ListenAddress::Parse(text));
      service.addresses.push_back(address);
    }
    return StartHttpServer(std::move(service));
  }

  // No thread is joined and nothing is destroyed: there is nothing to save, and an orderly end
  // would wait for HTTP clients, tracepoints and whatever is stuck. Removing the sockets' files and
  // writing the log can block too, so they get one second.
  [[noreturn]] void Exit(int status) {
    const auto timer = pmu::TryStartThread("pmu-exit", [status] {
      std::this_thread::sleep_for(std::chrono::seconds(1));
      std::_Exit(status);
    });
    const absl::MutexLock lock(&sockets_mutex_);
    if (control_socket_ != nullptr) control_socket_->RemoveFile();
    if (probe_server_ != nullptr) probe_server_->listener().RemoveFile();
    FlushLog();
    std::_Exit(status);
  }

  [[noreturn]] void DiscoverForever() {
    const sigset_t wake_up = SignalSet({SIGUSR1});
    while (true) {
      const timespec pause =
          absl::ToTimespec(absl::FromChrono(collector_.config()->discovery_interval));
      sigtimedwait(&wake_up, nullptr, &pause);
      MaintainSockets();
      collector_.Discover();
    }
  }

  absl::Status Reload() {
    const absl::MutexLock lock(&reload_mutex_);
    absl::StatusOr<Config> config = LoadConfig(options_.config_file);
    // A fault in either file keeps both as they were.
    const absl::Status web = config.ok() ? web_->CheckFiles() : absl::OkStatus();
    if (!web.ok()) config = pmu::Invalid(OwnMetrics::kWebConfigRefused);
    absl::Status status = config.ok() ? Configure(*std::move(config)) : config.status();
    if (!status.ok()) {
      own_metrics_.NoteReload(status);
      if (!web.ok()) status = web;
      Log(Level::kError, "reload failed; the old configuration stays in force",
          {{"error", status.message()}});
      return status;
    }
    Log(Level::kInfo, "reloaded", {{"file", options_.config_file}});
    ::kill(::getpid(), SIGUSR1);  // Wakes discovery, so that it uses the new discovery_interval.
    return web_->Reload();
  }

  absl::Status Configure(Config config) {
    for (const std::string& warning : config.warnings) Log(Level::kWarn, warning);
    for (const std::string& warning : config.dead_selectors) Log(Level::kWarn, warning);
    PMU_RETURN_IF_ERROR(collector_.Configure(std::make_shared<const Config>(std::move(config))));
    MaintainSockets();
    own_metrics_.NoteReload(absl::OkStatus());
    malloc_trim(0);  // Parsing takes far more memory than its result does.
    return absl::OkStatus();
  }

  void ListenForCommands() {
    const std::string path = options_.control_socket.value_or(kDefaultControlSocket);
    if (path.empty()) return;
    const absl::MutexLock lock(&sockets_mutex_);
    const auto answer = [this](const std::string& request, Loans::Borrower client) {
      own_metrics_.NoteWebConfig(web_->fault().ok());
      return AnswerControl(
          request, collector_, [this] { return Reload(); }, own_metrics_.last_reload(),
          {options_.config_file, options_.event_tables, options_.roots}, client);
    };
    auto server = ServeControlSocket(path, collector_, answer);
    // A daemon that has the default socket would get the commands that are meant for this one.
    has_private_socket_ =
        !server.ok() && !options_.control_socket && !absl::IsAlreadyExists(server.status());
    if (has_private_socket_) {
      const absl::Status status = RemoveStalePrivateSockets();
      server =
          status.ok() ? ServeControlSocket(NewPrivateSocketPath(), collector_, answer) : status;
    }
    if (server.ok()) {
      control_socket_ = *std::move(server);
      if (has_private_socket_)
        Log(Level::kInfo,
            "the default control socket cannot be made, so this user's commands use another",
            {{"path", control_socket_->path()}});
      return;
    }
    Log(Level::kWarn,
        "no control socket; metrics are served, but commands cannot reach this daemon",
        {{"path", path},
         {"reason", server.status().message()},
         {"fix", "choose another path with --control.socket"}});
  }

  // The probe socket exists only while a target wants regions. If it cannot be made, or a socket's
  // file has been removed, each round of discovery tries again.
  void MaintainSockets() {
    absl::ReleasableMutexLock lock(&sockets_mutex_);
    const std::shared_ptr<const Config> config = collector_.config();
    const bool is_wanted = std::ranges::any_of(
        config->targets, [](const TargetConfig& target) { return target.kind->UsesProbe(); });
    if (probe_server_ != nullptr &&
        (!is_wanted || probe_server_->listener().path() != config->probe_socket)) {
      probe_server_.reset();
    }
    if (control_socket_ != nullptr) {
      control_socket_
          ->RestoreAt(has_private_socket_ ? NewPrivateSocketPath() : control_socket_->path())
          .IgnoreError();
    }
    if (!is_wanted) return;
    Reason problem;
    if (probe_server_ != nullptr) {
      problem = probe_server_->RestoreSocket();
    } else {
      auto server = ProbeServer::Listen(config->probe_socket, options_.roots, collector_,
                                        ProbeServer::Pace::kThrottled);
      problem = Reason::Of(server.status());
      if (server.ok()) probe_server_ = *std::move(server);
    }
    if (!collector_.probes().SetSocketProblem(problem)) return;
    lock.Release();
    collector_.Discover(Collector::Targets::kProbed);
  }

  const Options& options_;
  Collector collector_;
  OwnMetrics own_metrics_{collector_.descriptors()};
  std::unique_ptr<WebSettingsWatch> web_;
  std::optional<Routes> routes_;

  // SIGHUP and the control socket both reload. The files that were read last must be applied last.
  absl::Mutex reload_mutex_;
  absl::Mutex sockets_mutex_ ABSL_ACQUIRED_AFTER(reload_mutex_);
  std::shared_ptr<Listener> control_socket_ ABSL_GUARDED_BY(sockets_mutex_);
  bool has_private_socket_ ABSL_GUARDED_BY(sockets_mutex_) = false;
  std::unique_ptr<ProbeServer> probe_server_ ABSL_GUARDED_BY(sockets_mutex_);
};

}  // namespace

int RunDaemon(const Options& options) {
  // With a malloc arena for each HTTP thread, each arena would come to keep a whole body.
  mallopt(M_ARENA_MAX, 1);
#ifdef NDEBUG
  // Debian's abseil checks the order of locks, which slows them and aborts if it suspects a cycle.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
#endif
  std::signal(SIGPIPE, SIG_IGN);
  // Threads inherit the mask, so it is set before any thread starts.
  const sigset_t signals = SignalSet({SIGHUP, SIGINT, SIGTERM, SIGUSR1});
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  Daemon(options).Run();
}

}  // namespace exporter
