#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "pmu/base/files.h"

namespace exporter {

inline constexpr const char* kDefaultControlSocket = "/run/pmu_exporter/control.sock";

// The command line.
struct Options {
  std::string config_file;  // Empty means the built-in configuration.
  std::vector<std::string> listen_addresses = {":10180"};
  std::vector<std::string> allowed_networks;
  std::string web_config_file;
  // None means the default one, or else the user's private one. Empty turns the socket off.
  std::optional<std::string> control_socket;
  pmu::Roots roots;

  std::string cpu;                // From --cpu. Empty means this machine's CPU.
  std::vector<std::string> cpus;  // For `import`, which takes several.
  bool no_smt = false;
  std::vector<std::string> event_tables;
  std::vector<std::string> names;  // A subcommand's arguments.
  std::string target;
  std::string bundle;                // For `eval`.
  std::vector<std::string> command;  // For `stat`, `explain` and `record`, as are the next four.
  std::vector<std::string> events;
  std::vector<pid_t> pids;
  std::optional<int> repeats;
  std::optional<std::chrono::nanoseconds> duration;
  std::string threshold = "3%";  // For `compare`, as is the next.
  std::string metric;
  std::string output_file;
  std::string folder;  // For `own-folder`.
  uid_t owner = 0;
  int health_port = 10180;
  bool asks_readiness = false;
  bool appends = false;
  bool strict = false;
  bool watch = false;
  bool verbose = false;
  bool json = false;
};

// Serves until SIGTERM or SIGINT, and then exits with 0. If it cannot start, it exits with 1.
[[noreturn]] int RunDaemon(const Options& options);

}  // namespace exporter
