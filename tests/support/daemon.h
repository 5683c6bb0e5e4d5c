#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <optional>
#include <string>

#include "tests/support/http.h"
#include "tests/support/process.h"
#include "tests/support/scrape.h"

#define SKIP_UNLESS_ROOT() \
  if (::geteuid() != 0) GTEST_SKIP() << "counting CPUs and kernel mode needs root"

namespace testing_support {

// Settings under which each scrape reads, and changes are found at once.
inline constexpr const char* kEager = "min_interval: 0s\ndiscovery_interval: 50ms\n";
// A gap stays in the status for as long as a series lingers.
inline constexpr const char* kBriefGaps = "linger: 3s\n";

// The pmu_exporter that is built beside the tests, unless PMU_EXPORTER_DAEMON names another build.
std::string DaemonProgram();

// The real daemon, with its files in a folder of its own.
class Daemon {
 public:
  Daemon();
  ~Daemon();

  void AddBundle(const std::string& name, const std::string& text) {
    dir.Write("bundles/" + name + ".yaml", text);
  }
  std::string WriteConfig(const std::string& text);

  // Returns once it listens. An empty text means the built-in configuration.
  void Start(const std::string& config, const std::function<void()>& prepare = {},
             const Arguments& more = {});

  // Expects it to exit with 0.
  void Stop();

  // Sends SIGHUP, and waits for the outcome. Returns whether it succeeded. The outcome is read from
  // the log, which lags, so the line of an earlier `reload` command must have arrived.
  bool Reload();
  // Runs a command against it.
  Finished Command(Arguments arguments, const std::function<void()>& prepare = {}) const;

  Scrape Metrics() const;

  // The first scrape for which the condition holds. Otherwise the test fails.
  Scrape Await(const std::function<bool(const Scrape&)>& condition) const;
  Scrape AwaitStatus(const std::string& target, const std::string& bundle,
                     const std::string& status) const;
  Scrape AwaitSeries(const std::string& name, const LabelMap& labels = {}) const;

  // Fails the test unless the log comes to match. The daemon writes a line a moment after the
  // event.
  void AwaitLog(const std::string& pattern) const;

  int PerfDescriptors() const;
  std::string log() const { return process ? process->err() : ""; }

  TempDir dir;
  std::optional<Process> process;
  int port = 0;
};

// Runs `pmu_exporter ARGUMENTS...`.
Finished RunExporter(Arguments arguments, const std::function<void()>& prepare = {});

}  // namespace testing_support
