#pragma once

#include <poll.h>

#include "absl/strings/str_cat.h"
#include "exporter/base/unix_socket.h"
#include "tests/support/daemon.h"

namespace testing_support {

// Runs tests/probe/actor.c. Each of its threads waits for its groups when it starts, unless
// `prepare` unsets PMU_PROBE_WAIT_MS.
class Actor {
 public:
  explicit Actor(
      const Daemon& daemon, const std::function<void()>& prepare = [] {},
      const std::string& program = BuiltProgram("actor")) {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      throw std::runtime_error("no socket");
    const pmu::UniqueFd theirs(ends[0]);
    socket_ = pmu::UniqueFd(ends[1]);
    process_.emplace(Arguments{program}, [&] {
      ::dup2(theirs.get(), 0);
      ::dup2(theirs.get(), 1);
      ::setenv("PMU_PROBE_SOCKET", (daemon.dir / "probe.sock").c_str(), 1);
      ::setenv("PMU_PROBE_WAIT_MS", "20000", 1);
      prepare();
    });
    AwaitAnswer();
  }

  // Returns when it is done.
  template <typename Word = const char*>
  void Do(const char* verb, int thread, const Word& word = "") const {
    exporter::SendAll(socket_.get(), absl::StrCat(verb, " ", thread, " ", word, "\n"), Patience());
    AwaitAnswer();
  }

  void Call(int thread, const std::string& region, int faults = 0) const {
    Do("begin", thread, region);
    Do("touch", thread, faults);
    Do("finish", thread, region);
  }

  pid_t pid() const { return process_->pid(); }

 private:
  static exporter::Deadline Patience() { return exporter::In(std::chrono::seconds(60)); }
  void AwaitAnswer() const {
    if (!exporter::ReceiveLine(socket_.get(), 16, Patience()).ok())
      throw std::runtime_error("the actor does not answer: " + process_->err());
  }

  pmu::UniqueFd socket_;
  std::optional<Process> process_;
};

}  // namespace testing_support
