#include "exporter/cli/measure/held_command.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <iostream>

#include "exporter/cli/measure/interruption.h"
#include "pmu/base/files.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

[[noreturn]] void ExecWhenTold(int gate, std::vector<std::string> command,
                               const std::string& probe_socket) {
  bool counts_regions = false;
  if (::read(gate, &counts_regions, 1) != 1) ::_exit(1);
  ::setenv("PMU_PROBE_SOCKET", probe_socket.c_str(), 1);
  if (counts_regions) ::setenv("PMU_PROBE_WAIT_MS", "1000", 0);
  std::vector arguments =
      pmu::Mapped(command, [](const auto& word) { return const_cast<char*>(word.c_str()); });
  arguments.push_back(nullptr);
  ::execvp(arguments[0], arguments.data());
  const int error = errno;
  std::cerr << "cannot run " << pmu::Quoted(command[0]) << ": " << pmu::ErrorText(error) << "\n";
  ::send(gate, "!", 1, MSG_NOSIGNAL);
  ::_exit(error == ENOENT ? 127 : 126);
}

}  // namespace

HeldCommand::HeldCommand(std::vector<std::string> command, const std::string& probe_socket) {
  std::array<int, 2> gate{-1, -1};
  // It is a socket and not a pipe, because the child reports a failed exec through it.
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate.data()) != 0) return;
  const pmu::UniqueFd waiting(gate[0]);
  gate_ = pmu::UniqueFd(gate[1]);
  pid_ = ::fork();
  if (pid_ == 0) {
    gate_ = pmu::UniqueFd();
    ExecWhenTold(waiting.get(), std::move(command), probe_socket);
  }
}

HeldCommand::~HeldCommand() {
  if (pid_ > 0) ::waitpid(pid_, nullptr, WNOHANG);
}

int HeldCommand::Run(bool counts_regions) {
  static pid_t running = 0;
  running = pid_;
  // While SIGCHLD is ignored, the kernel discards a child's status. The command keeps what we got.
  std::signal(SIGCHLD, SIG_DFL);
  // The terminal sends these signals to the command too. We outlive it, to print its figures.
  CatchInterruptions({SIGINT, SIGQUIT});
  std::signal(SIGPIPE, SIG_IGN);  // A reader that has left must not hide the command's status.
  for (const int passed_on : {SIGTERM, SIGHUP, SIGUSR1, SIGUSR2}) {
    std::signal(passed_on, [](int signal) {
      if (signal == SIGTERM) was_interrupted = signal;
      ::kill(running, signal);
    });
  }
  siginfo_t end{};
  const bool has_ended = ::send(gate_.get(), &counts_regions, 1, MSG_NOSIGNAL) == 1 &&
                         ::waitid(P_PID, pid_, &end, WEXITED | WNOWAIT) == 0;
  for (const int passed_on : {SIGTERM, SIGHUP, SIGUSR1, SIGUSR2}) std::signal(passed_on, SIG_DFL);
  if (!has_ended) return 1;
  return end.si_status + (end.si_code == CLD_EXITED ? 0 : 128);
}

bool HeldCommand::HasRun() const {
  char answer = 0;
  return ::recv(gate_.get(), &answer, 1, MSG_DONTWAIT) != 1;
}

}  // namespace exporter
