#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "exporter/base/log.h"
#include "exporter/cli/command_context.h"
#include "exporter/cli/commands.h"
#include "exporter/cli/statistics.h"
#include "exporter/serve/probe_server.h"
#include "exporter/serve/status_json.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

// A child that waits before it runs the command, so that its groups can be opened first.
class HeldCommand {
 public:
  HeldCommand(std::vector<std::string> command, const std::string& probe_socket) {
    std::array<int, 2> gate{-1, -1};
    // It is a socket and not a pipe, because the child reports a failed exec through it.
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate.data()) != 0) return;
    const pmu::UniqueFd waiting(gate[0]);
    gate_ = pmu::UniqueFd(gate[1]);
    pid_ = ::fork();
    if (pid_ != 0) return;
    gate_ = pmu::UniqueFd();
    bool counts_regions = false;
    if (::read(waiting.get(), &counts_regions, 1) != 1) ::_exit(1);
    ::setenv("PMU_PROBE_SOCKET", probe_socket.c_str(), 1);
    if (counts_regions) ::setenv("PMU_PROBE_WAIT_MS", "1000", 0);
    std::vector<char*> arguments;
    arguments.reserve(command.size() + 1);
    for (std::string& word : command) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    ::execvp(arguments[0], arguments.data());
    const int error = errno;
    std::cerr << "cannot run " << pmu::Quoted(command[0]) << ": " << pmu::ErrorText(error) << "\n";
    ::send(waiting.get(), "!", 1, MSG_NOSIGNAL);
    ::_exit(error == ENOENT ? 127 : 126);
  }

  // Lets the command run, waits for it, and returns its exit status as a shell would.
  int Run(bool counts_regions) {
    static pid_t running = 0;
    running = pid_;
    // The terminal sends these signals to the command too. We outlive it, to print its figures.
    std::signal(SIGINT, SIG_IGN);
    std::signal(SIGQUIT, SIG_IGN);
    std::signal(SIGTERM, [](int signal) { ::kill(running, signal); });
    int status = 0;
    if (::write(gate_.get(), &counts_regions, 1) != 1 || ::waitpid(pid_, &status, 0) != pid_)
      return 1;
    std::signal(SIGTERM, SIG_DFL);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }

  pid_t pid() const { return pid_; }

  // After Run: whether the command could be executed at all.
  bool HasRun() const {
    char answer = 0;
    return ::recv(gate_.get(), &answer, 1, MSG_DONTWAIT) != 1;
  }

 private:
  pid_t pid_ = -1;
  pmu::UniqueFd gate_;
};

absl::Status AddStatTargets(const Options& options, pid_t pid, Config& config) {
  TargetConfig whole{.name = std::filesystem::path(options.command[0]).filename(),
                     .scope = Scope::kThread,
                     .is_command = true};
  whole.threads.pid = pid;
  TargetConfig regions{.name = "its regions", .scope = Scope::kRegion, .is_command = true};
  std::set<std::string> seen;
  for (const std::string& name :
       options.names.empty()
           ? std::vector<std::string>{"inst-and-clock", "scheduler", "page-faults"}
           : options.names) {
    const auto bundle = FindBundleOrFile(config.library, name);
    PMU_RETURN_IF_ERROR(bundle.status());
    if (!seen.insert((*bundle)->name).second) continue;
    const absl::Status for_threads = CheckScope(**bundle, Scope::kThread);
    const bool is_for_regions = CheckScope(**bundle, Scope::kRegion).ok();
    if (!is_for_regions) PMU_RETURN_IF_ERROR(for_threads);
    if (for_threads.ok()) whole.bundles.push_back(*bundle);
    if (is_for_regions) regions.bundles.push_back(*bundle);
  }
  config.targets = {whole, regions};
  return absl::OkStatus();
}

int CountCommand(const Options& options, Config config, const std::string& probe_socket) {
  HeldCommand command(options.command, probe_socket);
  if (command.pid() < 0)
    return Fail(absl::InternalError("cannot start a process: " + pmu::ErrorText(errno)));
  Collector collector(pmu::RealKernel(), options.roots, pmu::RaiseDescriptorLimit());
  absl::Status status = AddStatTargets(options, command.pid(), config);
  if (status.ok()) status = collector.Configure(std::make_shared<const Config>(std::move(config)));
  if (!status.ok()) return Fail(status);
  const std::vector<BundleReport> bundles = collector.Describe().targets[0].bundles;
  if (!bundles.empty() && std::none_of(bundles.begin(), bundles.end(),
                                       [](const auto& one) { return pmu::Counts(one.status); })) {
    for (const BundleReport& one : bundles) {
      Fail(absl::UnavailableError(
          absl::StrCat(one.bundle->name, ": ", pmu::StatusName(one.status), ": ", one.message)));
    }
    return 1;
  }
  const auto probes =
      ProbeServer::Listen(probe_socket, options.roots, collector, ProbeServer::Pace::kFull);
  const std::vector<BundleReport> of_regions = collector.Describe().targets[1].bundles;
  const int exit_status =
      command.Run(std::any_of(of_regions.begin(), of_regions.end(), [](const auto& one) {
        return one.status == pmu::BundleStatus::kNoMatch;
      }));
  if (!command.HasRun()) return exit_status;
  Snapshot snapshot = *collector.Read(TimeRange::kSinceReset);
  std::erase_if(snapshot.targets[1].bundles,
                [](const BundleReport& one) { return !pmu::Counts(one.status); });
  const std::string json = StatusJson(snapshot);
  std::cout << (options.json ? json
                             : RenderStatistics(ParseJson(json), Style::OfStandardOutput(),
                                                options.verbose));
  return exit_status;
}

}  // namespace

int RunStat(const Options& options) {
  if (options.command.empty())
    return Fail(absl::InvalidArgumentError(
        "no command; write it like: stat --bundle page-faults -- ls -l"));
  absl::StatusOr<Config> config = LoadConfig(options.config_file);
  if (!config.ok()) return Fail(config.status());
  SetLogLevel(Level::kError);
  std::error_code error;
  std::string folder = std::filesystem::temp_directory_path(error) / "pmu-stat-XXXXXX";
  // Without the folder for the probe socket, the command is still counted, but its regions are not.
  const bool has_folder = ::mkdtemp(folder.data()) != nullptr;
  const int status = CountCommand(options, *std::move(config),
                                  has_folder ? folder + "/probe.sock" : "/dev/null/probe.sock");
  if (has_folder) ::rmdir(folder.c_str());
  return status;
}

}  // namespace exporter
