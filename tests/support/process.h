#pragma once

#include <sys/types.h>

#include <ctime>
#include <functional>
#include <string>
#include <vector>

#include "tests/support/temp_dir.h"

namespace testing_support {

using Arguments = std::vector<std::string>;

// Polls until the condition holds, and says whether it did in time.
bool Eventually(const std::function<bool()>& condition, double seconds = 20);

// A child whose output is kept. It is ended with the object, or with the test program.
class Process {
 public:
  // `prepare` runs in the child, before the program.
  explicit Process(const Arguments& arguments, const std::function<void()>& prepare = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  void Signal(int signal) const;

  // The exit status, or 128 plus the signal.
  int Wait();

  // As Wait, but -1 if it is still running after so long.
  int WaitFor(double seconds);

  pid_t pid() const { return pid_; }
  std::string out() const;
  std::string err() const;

 private:
  TempDir dir_;
  pid_t pid_;
  int status_ = -1;
};

struct Finished {
  int status = 0;
  std::string out;
  std::string err;
};

Finished RunToEnd(const Arguments& arguments, const std::function<void()>& prepare = {});

// For `prepare`. It does nothing unless the test runs as root.
void BecomeNobody();

// For `prepare`. The mount is the child's own.
void MountTracefs();

// A program that is built beside the running test, or in the folder PMU_EXPORTER_BUILD.
std::string BuiltProgram(const std::string& name);

// Whether those programs have AddressSanitizer, which takes memory and page faults of its own.
bool ProgramsHaveAsan();

inline double SecondsOf(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

// In user and kernel mode, of all its threads.
inline double CpuSeconds(const Process& process) {
  clockid_t clock = 0;
  ::clock_getcpuclockid(process.pid(), &clock);
  return SecondsOf(clock);
}

// Leaves the calling process, which is root, with only these capabilities after its next exec.
void KeepCapabilities(const std::vector<int>& kept);

}  // namespace testing_support
