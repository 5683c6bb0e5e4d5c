#pragma once

#include <unistd.h>

#include <chrono>
#include <iostream>
#include <string>
#include <thread>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "exporter/cli/measure/interruption.h"

namespace exporter {

// Shows on standard error how far a measurement is, if that is a terminal.
class Progress {
 public:
  using Clock = std::chrono::steady_clock;

  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { Redraw(""); }

  // A line of its own, since the command writes to the same terminal.
  static void ShowRun(int run, int runs) {
    if (runs > 1 && IsSeen()) std::cerr << "Run " << run << " of " << runs << "\n";
  }

  // Waits until `end` after the start, an interruption, or the end of `goes_on`. Meanwhile it shows
  // the seconds so far between the two texts. Returns whether the time has passed.
  bool WaitUntil(Clock::duration end, const char* before, const std::string& after,
                 absl::FunctionRef<bool()> goes_on) {
    constexpr Clock::duration kStep = std::chrono::milliseconds(50);
    while (was_interrupted == 0 && goes_on()) {
      const Clock::duration so_far = elapsed();
      if (so_far >= end) return true;
      if (const auto seconds = so_far / std::chrono::seconds(1); seconds > 0)
        Redraw(absl::StrCat(before, seconds, " s", after));
      std::this_thread::sleep_for(std::min(kStep, end - so_far));
    }
    return false;
  }

  Clock::duration elapsed() const { return Clock::now() - start_; }

 private:
  static bool IsSeen() { return ::isatty(STDERR_FILENO) == 1; }

  void Redraw(const std::string& line) {
    if (line != shown_ && IsSeen()) std::cerr << "\r\x1b[K" << line;
    shown_ = line;
  }

  const Clock::time_point start_ = Clock::now();
  std::string shown_;
};

}  // namespace exporter
