#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "exporter/base/json.h"
#include "exporter/recording/recording.h"

namespace exporter {

// Makes a recording from one status JSON for each sample.
class Recorder {
 public:
  // `command` is empty for slices of a daemon's time.
  explicit Recorder(std::vector<std::string> command);

  // Adds samples to those of an earlier recording.
  explicit Recorder(Recording earlier);

  // For slices: the status at their start, which is no sample.
  void Begin(const Json& status);
  // `elapsed` is the time since the start, in seconds.
  void Add(const Json& status, double elapsed);

  const Recording& recording() const { return recording_; }

 private:
  void AddTarget(const Json& target, double elapsed);
  void AddRow(const Json& table, const Json& row, Recording::Series& series) const;
  void Put(Column& column, const Json& figure) const;
  void FillColumns();

  Recording recording_;
  std::map<std::string, std::size_t> places_of_series_;
  std::map<std::string, std::uint64_t> received_;  // By target, as of the last sample.
};

}  // namespace exporter
