#pragma once

#include <string>
#include <vector>

#include "pmu/files.h"

namespace exporter {

// The command line.
struct Options {
  std::string config_file;  // Empty means the built-in configuration.
  std::string listen_address = ":10180";
  pmu::Roots roots;

  std::string cpu;  // Empty means this machine's.
  std::vector<std::string> event_tables;
  std::vector<std::string> names;  // A subcommand's arguments.
  bool strict = false;
  bool verbose = false;
  bool json = false;
};

}  // namespace exporter
