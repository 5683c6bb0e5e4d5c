#include "tests/support/process.h"

#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "pmu/base/files.h"
#include "pmu/base/text.h"

namespace testing_support {

bool Eventually(const std::function<bool()>& condition, double seconds) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return true;
}

Process::Process(const Arguments& arguments, const std::function<void()>& prepare) {
  std::vector<char*> argv;
  argv.reserve(arguments.size() + 1);
  for (const std::string& argument : arguments) argv.push_back(const_cast<char*>(argument.c_str()));
  argv.push_back(nullptr);
  const std::string out = dir_.Write("out", "");
  const std::string err = dir_.Write("err", "");
  pid_ = ::fork();
  if (pid_ != 0) return;
  ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  ::dup2(::open(out.c_str(), O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
  ::dup2(::open(err.c_str(), O_WRONLY | O_CLOEXEC), STDERR_FILENO);
  // Opened first, because another user may be unable to reach the build folder.
  const int program = argv[0][0] == '/' ? ::open(argv[0], O_RDONLY) : -1;
  if (prepare) prepare();
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::execvp(argv[0], argv.data());
  ::fexecve(program, argv.data(), environ);
  ::_exit(127);
}

Process::~Process() {
  Signal(SIGKILL);
  Wait();
}

void Process::Signal(int signal) const {
  if (status_ < 0) ::kill(pid_, signal);
}

int Process::Wait() {
  if (int status = 0; status_ < 0 && ::waitpid(pid_, &status, 0) == pid_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return status_;
}

int Process::WaitFor(double seconds) {
  const auto has_ended = [this] {
    siginfo_t info{};
    ::waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT);
    return status_ >= 0 || info.si_pid != 0;
  };
  return Eventually(has_ended, seconds) ? Wait() : -1;
}

std::string Process::out() const { return pmu::ReadFile(dir_ / "out", 1 << 28).value(); }
std::string Process::err() const { return pmu::ReadFile(dir_ / "err", 1 << 28).value(); }

Finished RunToEnd(const Arguments& arguments, const std::function<void()>& prepare) {
  Process process(arguments, prepare);
  const int status = process.Wait();
  return {status, process.out(), process.err()};
}

void BecomeNobody() {
  constexpr int kNobody = 65534;
  if (::geteuid() != 0) return;
  if (::setgroups(0, nullptr) != 0 || ::setgid(kNobody) != 0 || ::setuid(kNobody) != 0)
    ::_exit(126);
  ::prctl(PR_SET_DUMPABLE, 1);
}

void KeepCapabilities(const std::vector<int>& kept) {
  for (int capability = 0; capability < 64; ++capability) {
    if (!pmu::Contains(kept, capability)) ::prctl(PR_CAPBSET_DROP, capability);
  }
}

void MountTracefs() {
  ::unshare(CLONE_NEWNS);
  ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr);
  ::mount("nodev", "/sys/kernel/tracing", "tracefs", 0, nullptr);
}

std::string BuiltProgram(const std::string& name) {
  if (const char* build = std::getenv("PMU_EXPORTER_BUILD")) return build + ("/" + name);
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
}

bool ProgramsHaveAsan() {
  static const bool kHasAsan =
      RunToEnd({"grep", "-q", "__asan_init", BuiltProgram("pmu_exporter")}).status == 0;
  return kHasAsan;
}

}  // namespace testing_support
