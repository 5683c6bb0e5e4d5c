#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

// The file that `record` writes and `compare` reads. Users keep these, so every later release must
// open each version. config/schema/recording.json describes it.
namespace exporter {

// A figure in each of a recording's samples. NaN where it is absent.
using Column = std::vector<double>;

struct Recording {
  struct Series {
    std::string name;  // As tables show its instance.
    std::map<std::string, std::string> labels;
    std::string extent;
    std::string core_type;
    Column seconds;  // Absent where the sample lacks the whole series.
    Column enabled_seconds;
    Column running_seconds;
    Column packets;
    Column calls;
    std::map<std::string, Column> counts;
    std::map<std::string, Column> metrics;  // By FullName.
  };

  struct Bundle {
    std::string name;
    std::string status;  // The first that was not ok, if any.
    std::string message;
    std::map<std::string, std::string> events;  // By counter.
    std::vector<Series> series;
  };

  struct Target {
    std::string name;
    std::string scope;
    Column received_packets;  // Known only for the nodes of a graph.
    std::vector<Bundle> bundles;
  };

  struct Host {
    std::string name;
    std::string cpu_id;
    std::string microarchitecture;
    std::string kernel;
    std::size_t cpus = 0;
    bool smt = false;
    bool has_pmu = false;
  };

  std::string exporter;  // Its version.
  std::string started;   // As in RFC 3339.
  Host host;
  std::vector<std::string> command;  // Empty for slices of a daemon's time.
  std::size_t samples = 0;
  std::vector<Target> targets;  // Of a command: the whole of it, and then its regions.
};

std::string RecordingText(const Recording& recording);
absl::StatusOr<Recording> ParseRecording(const std::string& text);

}  // namespace exporter
